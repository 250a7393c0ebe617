/* Lays out the tensors, and decides which cells a frame computes. */
#include "stages/detect/cpu/cpu_network.h"

void cpu_tensors_place(cpu_tensors *placed, const network *net, int width, int height,
                       arena *work) {
    for (int index = 0; index < net->tensor_count; index++) {
        const tensor_shape *shape = &net->tensors[index];
        float_tensor *tensor = &placed->tensors[index];
        *tensor = (float_tensor){NULL, network_cells(net, width, shape->stride),
                                 network_cells(net, height, shape->stride), shape->channels};
        if (shape->stored)
            tensor->data = arena_take(
                work, sizeof(float) * ((size_t)tensor->width * tensor->height + ROW_SLACK) *
                          shape->channels);
    }
}

cpu_chain cpu_chain_of(const network *net, const cpu_tensors *tensors, const network_pass *pass,
                       int chain, instruction_set isa, int threads) {
    const network_chain span = net->chains[chain];
    const float_tensor *input = &tensors->tensors[net->units[span.first].input.fine];
    cpu_chain work = {.net = net,
                      .tensors = tensors,
                      .gray = pass->gray,
                      .isa = isa,
                      .chain = span,
                      .activity = cell_activity_of(net, span, pass),
                      .width = input->width,
                      .height = input->height};
    work.piece_width = round_up(divide_up(work.width, divide_up(work.width, PIECE_MAX_WIDTH)), 2);
    const int across = divide_up(work.width, work.piece_width);
    /* Each cut repeats a halo, so cut only until the threads have even shares. */
    const int wanted = threads > 1 && pass->active.sums ? 3 * threads : threads;
    int down = divide_up(wanted, across);
    while (across * down % threads && across * down < 4 * threads)
        down++;
    work.piece_height = max_int(round_up(divide_up(work.height, down), 2), 4 * span.count);
    work.piece_count = across * divide_up(work.height, work.piece_height);
    return work;
}

cell_box cpu_piece_box(const cpu_chain *work, int piece) {
    const int across = divide_up(work->width, work->piece_width);
    const int left = piece % across * work->piece_width, top = piece / across * work->piece_height;
    return (cell_box){left, top, min_int(left + work->piece_width, work->width),
                      min_int(top + work->piece_height, work->height)};
}

/* Adds the cells of the tensor from `left` to just before `right`, as far as the band has them. */
static void add_pairs(cell_set *cells, cell_box band, int left, int right) {
    const int origin = band.left - PIECE_MARGIN;
    set_add(cells, (cell_run){max_int(left / 2 * 2, band.left) - origin,
                              min_int(round_up(right, 2), band.right) - origin});
}

/* As cells_reach_active would pick them, but asking once for each column of tiles. */
static cell_set cells_within(const cpu_chain *work, cell_box band, int reach) {
    const tile_activity tiles = work->activity.tiles;
    const int stride = work->activity.stride;
    const int top = band.top * stride - reach, bottom = band.bottom * stride - 1 + reach;
    cell_set cells = {0};
    if (!cells_reach_active(work->activity, reach, band.left, band.top, band.right, band.bottom))
        return cells;
    for (int column = 0, x = 0; column < tiles.columns; column++, x += TILE_SIDE) {
        if (!tiles_any_active(tiles, x, top, x, bottom))
            continue;
        /* The padding counts as part of the last tile. */
        const int right =
            column + 1 < tiles.columns ? divide_up(x + TILE_SIDE + reach, stride) : band.right;
        add_pairs(&cells, band, max_int(x - reach, 0) / stride, right);
    }
    return cells;
}

static bool has_warm_cell(const cpu_chain *work, cell_box box) {
    const network_unit *last = &work->net->units[work->chain.first + work->chain.count - 1];
    const float_tensor *predictions = &work->tensors->tensors[last->output];
    const int *channels = work->activity.obj_channels;
    for (int y = box.top; y < box.bottom; y++) {
        const cell_row row = tensor_row(predictions, 0, y);
        for (int x = box.left; x < box.right; x++)
            if (cell_is_warm(work->activity, *row_value(row, x, channels[FINDS_FACES]),
                             *row_value(row, x, channels[FINDS_HEADS])))
                return true;
    }
    return false;
}

cell_set cpu_due_cells(const cpu_chain *work, cell_box piece, int y) {
    const cell_box band = {piece.left, y, piece.right, min_int(y + 2, piece.bottom)};
    cell_set due = {0};
    if (!work->activity.tiles.sums) {
        add_pairs(&due, band, band.left, band.right);
        return due;
    }
    due = cells_within(work, band, work->activity.near_reach);
    if (work->activity.near_reach == work->activity.reach)
        return due;
    const cell_set seeing = cells_within(work, band, work->activity.reach);
    const int origin = band.left - PIECE_MARGIN;
    for (cell_run run = {0}; set_next_run(&seeing, &run);)
        for (int x = origin + run.first; x < origin + run.end; x += 2)
            if (has_warm_cell(work, (cell_box){x, y, min_int(x + 2, band.right), band.bottom}))
                add_pairs(&due, band, x, x + 2);
    return due;
}

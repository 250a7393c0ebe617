/* Lays out the tensors, and decides which boxes of cells a frame computes. */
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

static bool reaches_active(const cpu_chain *work, int reach, cell_box box) {
    return cells_reach_active(work->activity, reach, box.left, box.top, box.right, box.bottom);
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

/* Of the band's two columns from `x`. */
static bool is_due(const cpu_chain *work, cell_box band, int x) {
    const cell_box pair = {x, band.top, min_int(x + 2, band.right), band.bottom};
    return reaches_active(work, work->activity.reach, pair) &&
           (reaches_active(work, work->activity.near_reach, pair) || has_warm_cell(work, pair));
}

/* False if nothing is left. */
static bool trim_sides(const cpu_chain *work, cell_box *band) {
    if (!reaches_active(work, work->activity.reach, *band))
        return false;
    while (band->left < band->right && !is_due(work, *band, band->left))
        band->left += 2;
    int last = (band->right - 1) / 2 * 2;
    while (last > band->left && !is_due(work, *band, last))
        last -= 2;
    band->right = min_int(band->right, last + 2);
    return band->left < band->right;
}

static int cost_with_halo(const cpu_chain *work, cell_box box) {
    const int halo = work->chain.count + 1;
    return (box.right - box.left + halo) * (box.bottom - box.top + halo);
}

void cpu_chain_run_piece(const cpu_chain *work, int piece, void *scratch) {
    const int across = divide_up(work->width, work->piece_width);
    const int left = piece % across * work->piece_width, top = piece / across * work->piece_height;
    const int right = min_int(left + work->piece_width, work->width);
    const int bottom = min_int(top + work->piece_height, work->height);
    /* Bands of two rows join the box above them for as long as that is cheaper than a new one. */
    cell_box open = {0};
    for (int y = top; y < bottom; y += 2) {
        cell_box band = {left, y, right, min_int(y + 2, bottom)};
        if (!trim_sides(work, &band))
            continue;
        const cell_box joined = {min_int(open.left, band.left), open.top,
                                 max_int(open.right, band.right), band.bottom};
        const bool idle_side = 2 * (band.right - band.left) < open.right - open.left;
        if (open.bottom && !idle_side &&
            cost_with_halo(work, joined) <=
                cost_with_halo(work, open) + cost_with_halo(work, band)) {
            open = joined;
            continue;
        }
        if (open.bottom)
            cpu_chain_run_box(work, open, scratch);
        open = band;
    }
    if (open.bottom)
        cpu_chain_run_box(work, open, scratch);
}

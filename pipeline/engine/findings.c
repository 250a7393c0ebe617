#include "pipeline/engine/findings.h"

#include "pipeline/engine/search.h"
#include "platform/base/error.h"

#include <string.h>

static void describe_passes(const level *done, const saccade_result *result, box_pass *passes) {
    const float size[2] = {(float)result->width, (float)result->height};
    for (int index = 0; index < done->pass_count; index++) {
        const network_pass *pass = &done->passes[index].network;
        const int turns = index / done->scale_count;
        passes[index] =
            (box_pass){.items = pass->candidates.items,
                       .count = *pass->candidates.count,
                       .source_per_pixel = {size[turns % 2] / (float)pass->gray.width,
                                            size[1 - turns % 2] / (float)pass->gray.height},
                       .quarter_turns = turns,
                       .source_size = {size[0], size[1]}};
    }
}

/* Leaves every face and head in the frame, best first. */
static saccade_status find_boxes(const stream_plan *plan, const level *done, saccade_frame *frame,
                                 saccade_error *error) {
    const saccade_settings *settings = plan->settings;
    const network *net = plan->shared->net;
    const selection rules = search_selection(settings, net);
    const box_workspace *work = &plan->boxes;
    saccade_result *result = &frame->result;
    box_pass passes[MAX_PASSES] = {0};
    describe_passes(done, result, passes);
    box_limits limits = {.min_score = search_min_score(settings, net),
                         .nms_iou = (float)settings->nms_iou,
                         .vote_iou = net->vote_iou,
                         .max_faces = search_max_faces(settings),
                         .sure_score = rules.face.reported};
    const size_t faces = boxes_select(passes, done->pass_count, net->largest_face_px, limits, work);
    TRY(plan_faces(frame, faces, error));
    result->faces = memcpy(frame->faces.data, work->faces, faces * sizeof *result->faces);
    result->face_count = faces;
    if (!search_finds_heads(settings, net))
        return SACCADE_OK;
    limits.of_heads = true;
    limits.min_score = search_min_head_score(settings, net);
    limits.sure_score = rules.head.reported;
    const size_t count = boxes_select(passes, done->pass_count, net->largest_face_px, limits, work);
    if (!bytes_reserve(&frame->heads, count * sizeof *result->heads))
        return FAIL_MEMORY(error, "the heads");
    saccade_head *heads = (saccade_head *)(void *)frame->heads.data;
    for (size_t index = 0; index < count; index++) {
        const saccade_face *box = &work->faces[index];
        heads[index] = (saccade_head){box->x, box->y, box->width, box->height, box->score, 0};
    }
    result->heads = heads;
    result->head_count = count;
    return SACCADE_OK;
}

static void note_doubts(const stream_plan *plan, level *done, const saccade_result *result) {
    const network *net = plan->shared->net;
    gate_doubts_note(
        &done->schedule.doubts, result->faces, result->face_count,
        (gate_doubt_terms){.from_score = search_doubted_score(plan->settings, net),
                           .to_score = search_selection(plan->settings, net).face.strong,
                           .across = (float)done->width / (float)result->width,
                           .down = (float)done->height / (float)result->height});
}

saccade_status findings_read(const stream_plan *plan, const lane_job *job, saccade_error *error) {
    saccade_frame *frame = job->frame;
    saccade_result *result = &frame->result;
    const level *done = job->level;
    const bool sideways = plan->settings->quarter_turns % 2;
    const float tile_count = (float)(done->binarize.tiles.rows * done->binarize.tiles.columns);
    result->width = sideways ? frame->picture.full_height : frame->picture.full_width;
    result->height = sideways ? frame->picture.full_width : frame->picture.full_height;
    result->decode = frame->picture.decoder;
    if (frame->picture.encoding == ENCODING_JPEG)
        result->decode = job->jpeg ? "gpu" : "cpu";
    result->scale = done->scale;
    result->level = job->index;
    result->active_tiles = (float)done->gate.exchange->changed_tiles / tile_count;
    result->recomputed_tiles =
        done->is_gated ? (float)done->gate.exchange->refreshed_tiles / tile_count : 1;
    TRY(find_boxes(plan, done, frame, error));
    if (done->is_gated)
        note_doubts(plan, job->level, result);
    return SACCADE_OK;
}

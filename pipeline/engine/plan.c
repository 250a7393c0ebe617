#include "pipeline/engine/plan.h"

#include "pipeline/engine/search.h"
#include "platform/base/error.h"

#include <string.h>

enum {
    USUAL_FACES = 64 /* so that one more face seldom allocates */
};

saccade_status plan_open(stream_plan *self, backend *shared, saccade_error *error) {
    self->shared = shared;
    self->jpeg.shared.kind = shared->result_memory;
    for (int index = 0; index < MAX_LEVELS; index++)
        self->levels[index].results.kind = shared->result_memory;
    return shared->calls->open_lane(shared, &self->lane, error);
}

void plan_close(stream_plan *self) {
    if (self->lane)
        self->shared->calls->close_lane(self->lane);
    for (int index = 0; index < MAX_LEVELS; index++)
        shared_buffer_free(&self->levels[index].results);
    shared_buffer_free(&self->box_memory);
    gpu_jpeg_free(&self->jpeg);
}

static lane_job job_on(const saccade_frame *frame) {
    const frame_pixels *pixels = &frame->picture.pixels;
    return (lane_job){.buffer =
                          pixels->where == PIXELS_ENCODED ? &frame->picture.memory : pixels->buffer,
                      .image = pixels->image};
}

static bool is_same_layout(const frame_layout *first, const frame_layout *second) {
    const saccade_image *one = &first->image, *other = &second->image;
    return one->width == other->width && one->height == other->height &&
           one->stride == other->stride && one->format == other->format &&
           one->range == other->range && one->raw.bits == other->raw.bits &&
           one->raw.shift == other->raw.shift && one->raw.black_level == other->raw.black_level &&
           one->raw.gamma == other->raw.gamma && first->full_width == second->full_width &&
           first->full_height == second->full_height && first->is_plane == second->is_plane &&
           first->is_gpu_jpeg == second->is_gpu_jpeg;
}

/* Returns the bytes before the back end's own, which must start as zeros. */
static size_t place_levels(stream_plan *self, const source_frame *picture, const lane_job *like,
                           arena *work, size_t result_bytes[MAX_LEVELS]) {
    for (int index = 0; index < self->use.levels; index++) {
        level *placed = &self->levels[index];
        arena results = {work->base ? placed->results.host : NULL, 0};
        level_place(placed, self->settings, self->shared->net, &like->image, self->use.gate, work,
                    &results);
        result_bytes[index] = results.used;
    }
    const size_t zeroed = work->used;
    if (plan_decodes_on_gpu(self, picture))
        gpu_jpeg_place(&self->jpeg, picture, work);
    self->shared->calls->place(self->lane, self->levels, self->use.levels, like, work);
    return zeroed;
}

static saccade_status place_boxes(stream_plan *self, size_t most_result_bytes,
                                  saccade_error *error) {
    const size_t candidates = most_result_bytes / sizeof(candidate);
    arena memory = {0};
    boxes_place(candidates, search_max_faces(self->settings), &memory);
    TRY(shared_buffer_reserve(&self->box_memory, memory.used, error));
    self->boxes = boxes_place(candidates, search_max_faces(self->settings),
                              &(arena){self->box_memory.host, 0});
    return SACCADE_OK;
}

static saccade_status plan_levels(stream_plan *self, const source_frame *picture,
                                  const lane_job *like, bool is_plane, saccade_error *error) {
    for (int index = 0; index < self->use.levels; index++)
        TRY(level_size(&self->levels[index], self->settings, self->shared->net, picture, is_plane,
                       index, error));
    if (plan_decodes_on_gpu(self, picture))
        TRY(gpu_jpeg_reserve(&self->jpeg, picture, error));
    arena work = {0};
    size_t result_bytes[MAX_LEVELS] = {0}, most_result_bytes = 0;
    const size_t zeroed = place_levels(self, picture, like, &work, result_bytes);
    TRY(self->shared->calls->reserve(self->lane, work.used, zeroed, &work.base, error));
    for (int index = 0; index < self->use.levels; index++) {
        level *placed = &self->levels[index];
        TRY(shared_buffer_reserve(&placed->results, result_bytes[index], error));
        memset(placed->results.host, 0, placed->zeroed_result_bytes);
        most_result_bytes =
            result_bytes[index] > most_result_bytes ? result_bytes[index] : most_result_bytes;
    }
    work.used = 0;
    place_levels(self, picture, like, &work, result_bytes);
    return place_boxes(self, most_result_bytes, error);
}

/* A stream that has met pixels in CUDA memory keeps a gray plane of its own, so that frames from
 * either place share one plan. A JPEG has one plan too, wherever it is decoded. */
static bool reads_in_place(const stream_plan *self, const source_frame *picture,
                           const lane_job *job) {
    const backend *shared = self->shared;
    if (self->met_cuda_frame)
        return false;
    if (plan_decodes_on_gpu(self, picture))
        return !image_is_limited_range(&job->image);
    return image_is_plane(&job->image, job->buffer) &&
           (!shared->calls->caches || shared->calls->caches(shared, job->buffer));
}

/* Points the job at the level `index`, and plans what that needs. */
static saccade_status get_ready(stream_plan *self, const source_frame *picture, lane_job *job,
                                int index, bool *did_work, saccade_error *error) {
    self->met_cuda_frame |= picture->pixels.where == PIXELS_CUDA;
    const frame_layout layout = {.image = job->image,
                                 .full_width = picture->full_width,
                                 .full_height = picture->full_height,
                                 .is_plane = reads_in_place(self, picture, job),
                                 .is_gpu_jpeg = plan_decodes_on_gpu(self, picture)};
    *did_work = !is_same_layout(&self->planned, &layout);
    if (*did_work) {
        self->planned.image.width = 0;
        TRY(plan_levels(self, picture, job, layout.is_plane, error));
        self->planned = layout;
    }
    job->level = &self->levels[index];
    job->index = index;
    job->gpu_parts = self->is_being_timed ? 1 : max_int(self->shared->facts.gpu_parts, 1);
    if (picture->pixels.where == PIXELS_ENCODED) {
        job->jpeg = &self->jpeg.job;
        job->buffer = &self->jpeg.shared;
    }
    const backend_calls *calls = self->shared->calls;
    return calls->prepare ? calls->prepare(self->lane, job, did_work, error) : SACCADE_OK;
}

/* Each has room for the largest level, and is laid out like the planes of `running`. */
static saccade_status place_dumps(const stream_plan *self, const level *running,
                                  saccade_frame *frame, saccade_error *error) {
    for (int stage = 0; stage < DUMP_COUNT; stage++) {
        if (!self->settings->dumps[stage][0])
            continue;
        shared_buffer *memory = &frame->dump_memory[stage];
        arena largest = {0};
        arena_take_plane(&largest, self->levels[0].width, self->levels[0].height);
        memory->kind = self->shared->dump_memory;
        TRY(shared_buffer_reserve(memory, largest.used, error));
        frame->dumps[stage] =
            arena_take_plane(&(arena){memory->host, 0}, running->width, running->height);
    }
    return SACCADE_OK;
}

saccade_status plan_faces(saccade_frame *frame, size_t count, saccade_error *error) {
    if (!bytes_reserve(&frame->faces,
                       (count > USUAL_FACES ? count : USUAL_FACES) * sizeof(saccade_face)))
        return FAIL_MEMORY(error, "the faces");
    return SACCADE_OK;
}

saccade_status plan_ahead(stream_plan *self, const saccade_frame *like, const shared_buffer *buffer,
                          saccade_frame *spare, saccade_error *error) {
    lane_job job = job_on(like);
    if (buffer && like->picture.pixels.where == PIXELS_SHARED) {
        job.image.data = buffer->host + (job.image.data - job.buffer->host);
        job.buffer = buffer;
    }
    bool did_work = false;
    for (int index = 0; index < self->use.levels; index++)
        TRY(get_ready(self, &like->picture, &job, index, &did_work, error));
    if (!spare)
        return SACCADE_OK;
    TRY(place_dumps(self, &self->levels[0], spare, error));
    return plan_faces(spare, 0, error);
}

saccade_status plan_job(stream_plan *self, saccade_frame *frame, int index, lane_job *job,
                        bool *did_work, saccade_error *error) {
    *job = job_on(frame);
    job->frame = frame;
    TRY(get_ready(self, &frame->picture, job, index, did_work, error));
    return place_dumps(self, job->level, frame, error);
}

bool plan_would_lose_gate(const stream_plan *self, const source_frame *picture) {
    const frame_layout *planned = &self->planned;
    return self->use.gate && planned->image.width &&
           (planned->full_width != picture->full_width ||
            planned->full_height != picture->full_height);
}

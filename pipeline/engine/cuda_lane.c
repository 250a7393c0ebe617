#include "pipeline/engine/cuda_lane.h"

#include "pipeline/engine/frame_graph.h"
#include "platform/gpu/memory_cuda.h"
#include "platform/os/clock.h"

#include <stdlib.h>

/* A graph holds its frame's addresses, so each buffer has one for each level. */
enum {
    MAX_GRAPHS = (MAX_HELD_FRAMES + 64) * MAX_LEVELS
};

typedef struct {
    int level, gpu_parts;
    const uint8_t *host, *gpu; /* both NULL for the one that serves all of a caller's memory */
    cudaGraphExec_t graph;
} known_graph;

typedef struct {
    backend_lane base;
    cudaEvent_t marks[MARK_COUNT], finished; /* the last only for waits that sleep */
    uint8_t *work, *upload;
    size_t work_bytes;
    gpu_tensors tensors[MAX_LEVELS][MAX_PASSES];
    known_graph graphs[MAX_GRAPHS];
    int graph_count;
    int64_t submitted_ns;
} cuda_lane;

static const cuda_backend *owner_of(const cuda_lane *lane) {
    return (const cuda_backend *)lane->base.owner;
}

static void forget_graphs(cuda_lane *lane) {
    while (lane->graph_count > 0)
        cudaGraphExecDestroy(lane->graphs[--lane->graph_count].graph);
}

static known_graph key_of(const lane_job *job) {
    return (known_graph){.level = job->index,
                         .gpu_parts = job->gpu_parts,
                         .host = job->buffer ? job->image.data : NULL,
                         .gpu = job->buffer ? job->buffer->gpu : NULL};
}

static cudaGraphExec_t find_graph(const cuda_lane *lane, const lane_job *job) {
    const known_graph key = key_of(job);
    for (const known_graph *known = lane->graphs; known < lane->graphs + lane->graph_count; known++)
        if (known->level == key.level && known->gpu_parts == key.gpu_parts &&
            known->host == key.host && known->gpu == key.gpu)
            return known->graph;
    return NULL;
}

static frame_work work_of(const cuda_lane *lane, const lane_job *job) {
    return (frame_work){.stream = lane->base.stream,
                        .marks = lane->marks,
                        .weights = &owner_of(lane)->weights,
                        .tensors = lane->tensors[job->index],
                        .upload = job->buffer && !job->jpeg ? lane->upload : NULL,
                        .job = job};
}

saccade_status cuda_lane_prepare(backend_lane *base, const lane_job *job, bool *did_work,
                                 saccade_error *error) {
    cuda_lane *lane = (cuda_lane *)base;
    if (find_graph(lane, job))
        return SACCADE_OK;
    *did_work = true;
    if (lane->graph_count == MAX_GRAPHS)
        forget_graphs(lane);
    const frame_work work = work_of(lane, job);
    known_graph built = key_of(job);
    TRY(frame_graph_build(&work, &built.graph, error));
    lane->graphs[lane->graph_count++] = built;
    /* Otherwise its first launch does it, under a deadline. */
    return gpu_check(cudaGraphUpload(built.graph, lane->base.stream), "to load a graph", error);
}

static saccade_status queue_dumps(const cuda_lane *lane, const lane_job *job,
                                  saccade_error *error) {
    const frame_work work = work_of(lane, job);
    level *jobs = job->level;
    if (jobs->reads_source)
        level_bind(jobs, frame_graph_pixels(&work));
    const plane planes[DUMP_COUNT] = {[DUMP_GRAYSCALE] = jobs->binarize.gray,
                                      [DUMP_BINARIZE] = jobs->binarize.binary,
                                      [DUMP_GRADIENT] = jobs->magnitude};
    for (int stage = 0; stage < DUMP_COUNT; stage++) {
        const plane from = planes[stage], to = job->frame->dumps[stage];
        if (to.data)
            TRY_CUDA(cudaMemcpy2DAsync(to.data, to.stride, from.data, from.stride, (size_t)to.width,
                                       (size_t)to.height, cudaMemcpyDeviceToHost,
                                       lane->base.stream),
                     "to copy a plane");
    }
    return SACCADE_OK;
}

static saccade_status lend_and_launch(const cuda_lane *lane, const lane_job *job,
                                      saccade_error *error) {
    const frame_work work = work_of(lane, job);
    if (job->buffer)
        TRY(shared_buffer_lend(job->buffer, lane->base.stream, error));
    TRY(shared_buffer_lend(&job->level->results, lane->base.stream, error));
    TRY(frame_graph_launch(&work, find_graph(lane, job), error));
    return queue_dumps(lane, job, error);
}

/* Attaching to a stream that has drained spares the driver a callback thread. */
static saccade_status take_back(const cuda_lane *lane, const lane_job *job, saccade_error *error) {
    const saccade_status frame =
        job->buffer ? shared_buffer_reclaim(job->buffer, lane->base.stream, error) : SACCADE_OK;
    const saccade_status results =
        shared_buffer_reclaim(&job->level->results, lane->base.stream, error);
    TRY_CUDA(cudaStreamSynchronize(lane->base.stream), "to hand a frame back");
    return frame == SACCADE_OK ? results : frame;
}

saccade_status cuda_lane_submit(backend_lane *base, const lane_job *job, saccade_error *error) {
    cuda_lane *lane = (cuda_lane *)base;
    lane->submitted_ns = clock_now_ns();
    const saccade_status status = lend_and_launch(lane, job, error);
    if (status != SACCADE_OK)
        take_back(lane, job, NULL);
    return status;
}

/* On Tegra, CUDA's own wait may sleep, and the flag against that would bind the whole process. */
static cudaError_t spin_until_done(const cuda_lane *lane) {
    cudaError_t code = cudaErrorNotReady;
    while (code == cudaErrorNotReady)
        code = cudaStreamQuery(lane->base.stream);
    return code;
}

static cudaError_t sleep_until_done(const cuda_lane *lane) {
    const cudaError_t code = cudaEventRecord(lane->finished, lane->base.stream);
    return code == cudaSuccess ? cudaEventSynchronize(lane->finished) : code;
}

/* The stream drains even if the wait fails, since queued copies hold the caller's memory. */
static saccade_status wait_for_gpu(const cuda_lane *lane, saccade_error *error) {
    const cudaError_t waited = lane->finished ? sleep_until_done(lane) : spin_until_done(lane);
    const cudaError_t drained = cudaStreamSynchronize(lane->base.stream);
    return gpu_check(waited == cudaSuccess ? drained : waited, "on a frame", error);
}

static saccade_status look_at_gpu(const cuda_lane *lane, saccade_error *error) {
    const cudaError_t code = cudaStreamQuery(lane->base.stream);
    return code == cudaErrorNotReady ? SACCADE_AGAIN : gpu_check(code, "on a frame", error);
}

saccade_status cuda_lane_collect(backend_lane *base, const lane_job *job, bool to_the_end,
                                 saccade_error *error) {
    const cuda_lane *lane = (cuda_lane *)base;
    saccade_status status = to_the_end ? wait_for_gpu(lane, error) : look_at_gpu(lane, error);
    if (status != SACCADE_OK && status != SACCADE_AGAIN)
        take_back(lane, job, NULL);
    else if (status == SACCADE_OK && base->owner->result_memory == &MEMORY_KIND_MANAGED)
        status = take_back(lane, job, error);
    TRY(status);
    const frame_work work = work_of(lane, job);
    int64_t *stage_ns = job->frame->result.stage_ns, gpu_ns = 0;
    TRY(frame_graph_times(&work, stage_ns, &gpu_ns, error));
    const int64_t host_ns = clock_now_ns() - lane->submitted_ns - gpu_ns;
    stage_ns[SACCADE_STAGE_SYNC] = host_ns > 0 ? host_ns : 0;
    return SACCADE_OK;
}

void cuda_lane_place(backend_lane *base, const level *levels, int level_count, const lane_job *like,
                     arena *work) {
    cuda_lane *lane = (cuda_lane *)base;
    for (int index = 0; index < level_count; index++)
        for (int pass = 0; pass < levels[index].pass_count; pass++) {
            const plane gray = levels[index].passes[pass].network.gray;
            (levels[index].is_gated ? gpu_tensors_place : gpu_tensors_place_reusing)(
                &lane->tensors[index][pass], base->owner->net, gray.width, gray.height, work);
        }
    lane->upload = base->owner->facts.copies
                       ? arena_take(work, like->image.stride * (size_t)like->image.height)
                       : NULL;
}

saccade_status cuda_lane_reserve(backend_lane *base, size_t size, size_t zeroed, uint8_t **work,
                                 saccade_error *error) {
    cuda_lane *lane = (cuda_lane *)base;
    (void)zeroed; /* the tensors hold counters too, and clearing all is quick here */
    forget_graphs(lane);
    if (size > lane->work_bytes) {
        cudaFree(lane->work);
        lane->work = NULL;
        lane->work_bytes = 0;
        TRY_CUDA(cudaMalloc((void **)&lane->work, size),
                 "to allocate device memory for this frame size");
        lane->work_bytes = size;
    }
    *work = lane->work;
    return gpu_check(cudaMemsetAsync(lane->work, 0, size, lane->base.stream), "to clear memory",
                     error);
}

saccade_status cuda_lane_open(backend *owner, backend_lane **opened, saccade_error *error) {
    cuda_lane *lane = calloc(1, sizeof *lane);
    if (!lane)
        return FAIL_MEMORY(error, "the CUDA back end");
    lane->base.owner = owner;
    *opened = &lane->base;
    TRY(gpu_share_add_stream(&owner_of(lane)->share, &lane->base.stream, error));
    for (int mark = 0; mark < MARK_COUNT; mark++)
        TRY_CUDA(cudaEventCreateWithFlags(&lane->marks[mark], cudaEventDefault),
                 "to make an event");
    if (owner_of(lane)->sleeps)
        TRY_CUDA(cudaEventCreateWithFlags(&lane->finished,
                                          cudaEventBlockingSync | cudaEventDisableTiming),
                 "to make an event");
    return SACCADE_OK;
}

void cuda_lane_close(backend_lane *base) {
    cuda_lane *lane = (cuda_lane *)base;
    if (lane->base.stream)
        cudaStreamSynchronize(lane->base.stream);
    forget_graphs(lane);
    for (int mark = 0; mark < MARK_COUNT && lane->marks[mark]; mark++)
        cudaEventDestroy(lane->marks[mark]);
    if (lane->finished)
        cudaEventDestroy(lane->finished);
    if (lane->work)
        cudaFree(lane->work);
    if (lane->base.stream)
        cudaStreamDestroy(lane->base.stream);
    free(lane);
}

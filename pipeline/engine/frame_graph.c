#include "pipeline/engine/frame_graph.h"

#include <math.h>

enum {
    LARGE_STRIDE = 16, /* up to which a chain keeps every SM busy */
    /* With more, the front is quicker than a bus, and reading its halos twice costs time. */
    MOST_SMS_TO_COPY = 32,
    SMS_PER_COARSE_SM = 8
};

/* Where the GPU does not cache a frame that needs no converting, the network's front makes the gray
 * plane as it reads. Its work then hides the slow reads. */
static bool front_copies(const frame_work *work) {
    const lane_job *job = work->job;
    const level *jobs = job->level;
    return work->weights->has_front && work->weights->sm_count <= MOST_SMS_TO_COPY &&
           jobs->pass_count > 0 && job->buffer && !job->jpeg && !jobs->reads_source &&
           !jobs->is_gated && jobs->grayscale.direct && image_is_plane(&job->image, job->buffer);
}

/* A mark that would end a stage with no work is left out, since each costs the GPU time. */
static bool has_mark(const frame_work *work, int mark) {
    if (mark == MARK_UPLOADED)
        return work->upload != NULL;
    return mark != MARK_GRAY || !work->job->level->reads_source || work->job->jpeg;
}

static saccade_status queue_mark(const frame_work *work, int mark, saccade_error *error) {
    if (has_mark(work, mark))
        TRY_CUDA(cudaEventRecordWithFlags(work->marks[mark], work->stream, cudaEventRecordExternal),
                 "to time a stage");
    return SACCADE_OK;
}

typedef struct {
    cudaGraphNode_t nodes[MAX_UNITS];
    size_t count;
} node_list;

static void add_once(node_list *list, cudaGraphNode_t node) {
    for (size_t index = 0; index < list->count; index++)
        if (list->nodes[index] == node)
            return;
    list->nodes[list->count++] = node;
}

static saccade_status follow(const frame_work *work, cudaGraphNode_t *nodes, size_t count,
                             saccade_error *error) {
#if CUDART_VERSION >= 13000
    const cudaError_t code = cudaStreamUpdateCaptureDependencies(work->stream, nodes, NULL, count,
                                                                 cudaStreamSetCaptureDependencies);
#else
    const cudaError_t code = cudaStreamUpdateCaptureDependencies(work->stream, nodes, count,
                                                                 cudaStreamSetCaptureDependencies);
#endif
    return gpu_check(code, "to branch a graph", error);
}

static saccade_status find_last_node(const frame_work *work, cudaGraphNode_t *node,
                                     saccade_error *error) {
    enum cudaStreamCaptureStatus capturing = cudaStreamCaptureStatusNone;
    const cudaGraphNode_t *nodes = NULL;
    size_t count = 0;
    TRY_CUDA(cudaGetLastError(), "to launch a kernel");
#if CUDART_VERSION >= 13000
    TRY_CUDA(cudaStreamGetCaptureInfo(work->stream, &capturing, NULL, NULL, &nodes, NULL, &count),
             "to branch a graph");
#else
    TRY_CUDA(cudaStreamGetCaptureInfo_v2(work->stream, &capturing, NULL, NULL, &nodes, &count),
             "to branch a graph");
#endif
    if (count != 1)
        return FAIL(error, SACCADE_ERROR_GPU, "CUDA ended the capture of a graph early");
    *node = *nodes;
    return SACCADE_OK;
}

/* A coarser pass would leave its SMs idle, and one that waits for the front's copy starts late. */
static bool passes_keep_in_step(const frame_work *work) {
    const level *jobs = work->job->level;
    return jobs->scale_count > 1 && jobs->passes[1].network.zoom == 4 && !front_copies(work);
}

/* Each block must fill its line, so fewer and longer ones waste less, if other work has the rest of
 * the SMs. That is the other frames of a crowd, or after the first chain the other pass. */
static int sms_for(const frame_work *work, int pass, int chain) {
    const int all = work->weights->sm_count, coarse = all / SMS_PER_COARSE_SM;
    const bool is_coarse = work->job->level->passes[pass].network.zoom > 1;
    if (work->job->gpu_parts > 1)
        return max_int(is_coarse ? coarse : all / work->job->gpu_parts, 1);
    if (!coarse || !passes_keep_in_step(work) || chain == gpu_first_chain(work->weights))
        return all;
    return is_coarse ? coarse : all - coarse;
}

static chain_job job_of(const frame_work *work, int pass, int chain) {
    const network_pass *input = &work->job->level->passes[pass].network;
    chain_job job = gpu_chain_job(work->weights, &work->tensors[pass], input, chain,
                                  sms_for(work, pass, chain));
    if (pass == 0 && job.front.taps && front_copies(work)) {
        job.gray_copy = job.gray;
        job.gray.data = (uint8_t *)frame_graph_pixels(work);
        job.gray.stride = work->job->image.stride;
    }
    return job;
}

typedef struct {
    cudaGraphNode_t first;
    cudaGraphNode_t large; /* the last of the chains at its start that keep every SM busy */
    cudaGraphNode_t last;
} network_nodes;

/* Each chain waits only for those that it reads, so small ones run beside large ones. */
static saccade_status queue_network(const frame_work *work, int pass, cudaGraphNode_t plane_ready,
                                    network_nodes *queued, saccade_error *error) {
    const network *net = work->weights->net;
    const int first_chain = gpu_first_chain(work->weights);
    cudaGraphNode_t makers[MAX_TENSORS] = {0};
    makers[net->units[net->chains[first_chain].first].input.fine] = plane_ready;
    bool is_large = true;
    node_list needed;
    for (int chain = first_chain; chain < net->chain_count; chain++) {
        const network_unit *first = &net->units[net->chains[chain].first],
                           *end = first + net->chains[chain].count;
        needed.count = 0;
        add_once(&needed, makers[first->input.fine]);
        if (first->input.coarse != NO_TENSOR)
            add_once(&needed, makers[first->input.coarse]);
        for (const network_unit *unit = first; unit < end; unit++)
            if (unit->residual != NO_TENSOR)
                add_once(&needed, makers[unit->residual]);
        TRY(follow(work, needed.nodes, needed.count, error));
        const chain_job job = job_of(work, pass, chain);
        chain_launch(&job, work->stream);
        TRY(find_last_node(work, &queued->last, error));
        for (const network_unit *unit = first; unit < end; unit++)
            makers[unit->output] = makers[unit->pooled == NO_TENSOR ? unit->output : unit->pooled] =
                queued->last;
        is_large = is_large && net->tensors[first->output].stride <= LARGE_STRIDE;
        queued->first = chain == first_chain ? queued->last : queued->first;
        queued->large = chain == first_chain || is_large ? queued->last : queued->large;
    }
    needed.count = 0;
    for (int tensor = 0; tensor < net->tensor_count; tensor++)
        if (network_predicts_from(net, tensor))
            add_once(&needed, makers[tensor]);
    TRY(follow(work, needed.nodes, needed.count, error));
    const candidates_job job = gpu_candidates_job(work->weights, &work->tensors[pass],
                                                  &work->job->level->passes[pass].network);
    candidates_launch(&job, work->stream);
    return find_last_node(work, &queued->last, error);
}

/* As a leaf beside what follows, which then does not wait for it. */
static saccade_status queue_side_mark(const frame_work *work, int mark, node_list *ends,
                                      saccade_error *error) {
    cudaGraphNode_t before = NULL;
    if (!has_mark(work, mark))
        return SACCADE_OK;
    TRY(find_last_node(work, &before, error));
    TRY(queue_mark(work, mark, error));
    TRY(find_last_node(work, &ends->nodes[ends->count++], error));
    return follow(work, &before, 1, error);
}

/* The passes run side by side. With the gate off they need only the gray plane, so they run beside
 * binarize and gradient too. If the first pass makes that plane, those two run beside its small
 * chains. */
static saccade_status queue_from_gray(const frame_work *work, node_list *ends,
                                      saccade_error *error) {
    const level *jobs = work->job->level;
    cudaGraphNode_t plane_ready = NULL;
    TRY(find_last_node(work, &plane_ready, error));
    network_nodes queued = {0};
    int pass = 0;
    if (front_copies(work)) {
        TRY(queue_network(work, pass++, plane_ready, &queued, error));
        ends->nodes[ends->count++] = queued.last;
        plane_ready = queued.first;
        TRY(follow(work, &queued.large, 1, error));
        TRY(queue_side_mark(work, MARK_GRAY, ends, error));
    }
    binarize_gradient_launch(&jobs->binarize, jobs->magnitude, work->stream);
    TRY(queue_side_mark(work, MARK_MEASURED, ends, error));
    gate_job gate = jobs->gate;
    gate.skips = work->job->jpeg ? &work->job->jpeg->progress->rejected : NULL;
    gate_launch(&gate, work->stream);
    TRY(find_last_node(work, jobs->gate.seen.data ? &plane_ready : &ends->nodes[ends->count++],
                       error));
    for (; pass < jobs->pass_count; pass++) {
        if (pass > 0) {
            TRY(follow(work, &plane_ready, 1, error));
            grayscale_launch(&jobs->passes[pass].shrink, work->stream);
            TRY(find_last_node(work, &plane_ready, error));
        }
        TRY(queue_network(work, pass, plane_ready, &queued, error));
        ends->nodes[ends->count++] = queued.last;
    }
    return SACCADE_OK;
}

const uint8_t *frame_graph_pixels(const frame_work *work) {
    const lane_job *job = work->job;
    if (job->jpeg)
        return job->jpeg->gray.data;
    return work->upload ? work->upload : job->buffer->gpu + (job->image.data - job->buffer->host);
}

static saccade_status queue_to_gray(const frame_work *work, node_list *ends, saccade_error *error) {
    const lane_job *job = work->job;
    level_bind(job->level, frame_graph_pixels(work));
    TRY(queue_mark(work, MARK_START, error));
    if (work->upload)
        TRY_CUDA(cudaMemcpyAsync(work->upload, job->image.data, image_luma_bytes(&job->image),
                                 cudaMemcpyHostToDevice, work->stream),
                 "to upload a frame");
    TRY(queue_mark(work, MARK_UPLOADED, error));
    if (job->jpeg)
        jpeg_luma_launch(job->jpeg, work->stream);
    if (front_copies(work))
        return SACCADE_OK;
    if (!job->level->reads_source)
        grayscale_launch(&job->level->grayscale, work->stream);
    return queue_side_mark(work, MARK_GRAY, ends, error);
}

static saccade_status queue_frame(const frame_work *work, saccade_error *error) {
    node_list ends = {0};
    TRY(work->job->buffer ? queue_to_gray(work, &ends, error) : queue_mark(work, MARK_GRAY, error));
    TRY(queue_from_gray(work, &ends, error));
    TRY(follow(work, ends.nodes, ends.count, error));
    return queue_mark(work, MARK_DETECTED, error);
}

/* Sets `broken` if another thread's cudaDeviceSynchronize spoiled the capture. */
static saccade_status capture_frame(const frame_work *work, cudaGraph_t *captured, bool *broken,
                                    saccade_error *error) {
    *broken = false;
    /* An error that another library left on this thread is not this graph's. */
    (void)cudaGetLastError();
    /* Other threads stay free to allocate meanwhile. */
    TRY_CUDA(cudaStreamBeginCapture(work->stream, cudaStreamCaptureModeThreadLocal),
             "to start a graph");
    const saccade_status queued = queue_frame(work, error);
    const cudaError_t code = cudaStreamEndCapture(work->stream, captured);
    *broken = code == cudaErrorStreamCaptureInvalidated;
    const saccade_status ended =
        gpu_check(code, "to end a graph", queued == SACCADE_OK ? error : NULL);
    return queued == SACCADE_OK ? ended : queued;
}

saccade_status frame_graph_build(const frame_work *work, cudaGraphExec_t *graph,
                                 saccade_error *error) {
    enum {
        CAPTURE_TRIES = 8
    };
    cudaGraph_t captured = NULL;
    saccade_status status = SACCADE_OK;
    bool broken = true;
    for (int tries = 0; broken && tries < CAPTURE_TRIES; tries++)
        status = capture_frame(work, &captured, &broken, error);
    if (status == SACCADE_OK)
#if CUDART_VERSION >= 12000
        status = gpu_check(cudaGraphInstantiate(graph, captured, 0), "to build a graph", error);
#else
        status = gpu_check(cudaGraphInstantiate(graph, captured, NULL, NULL, 0), "to build a graph",
                           error);
#endif
    if (captured)
        cudaGraphDestroy(captured);
    return status;
}

saccade_status frame_graph_launch(const frame_work *work, cudaGraphExec_t graph,
                                  saccade_error *error) {
    const lane_job *job = work->job;
    if (!job->buffer) {
        TRY_CUDA(cudaEventRecord(work->marks[MARK_START], work->stream), "to time a stage");
        level_bind(job->level, job->image.data);
        /* An error that another library left on this thread is not this launch's. */
        (void)cudaGetLastError();
        grayscale_launch(&job->level->grayscale, work->stream);
        TRY_CUDA(cudaGetLastError(), "to launch a kernel");
    }
    return gpu_check(cudaGraphLaunch(graph, work->stream), "to launch a frame", error);
}

saccade_status frame_graph_times(const frame_work *work, int64_t *stage_ns, int64_t *total_ns,
                                 saccade_error *error) {
    static const saccade_stage ENDS[MARK_COUNT] = {[MARK_UPLOADED] = SACCADE_STAGE_UPLOAD,
                                                   [MARK_GRAY] = SACCADE_STAGE_GRAYSCALE,
                                                   [MARK_MEASURED] =
                                                       SACCADE_STAGE_BINARIZE_GRADIENT,
                                                   [MARK_DETECTED] = SACCADE_STAGE_DETECT};
    stage_ns[SACCADE_STAGE_GRAYSCALE] = *total_ns = 0;
    for (int mark = MARK_UPLOADED; mark < MARK_COUNT; mark++) {
        if (!has_mark(work, mark))
            continue;
        float elapsed_ms = 0;
        TRY_CUDA(cudaEventElapsedTime(&elapsed_ms, work->marks[MARK_START], work->marks[mark]),
                 "to time a stage");
        /* Marks on different branches may come out of order. */
        const int64_t took_ns = llround(elapsed_ms * 1e6) - *total_ns;
        *total_ns += stage_ns[ENDS[mark]] = took_ns > 0 ? took_ns : 0;
    }
    /* All that ran before that mark was the network. */
    if (front_copies(work)) {
        stage_ns[SACCADE_STAGE_DETECT] += stage_ns[SACCADE_STAGE_GRAYSCALE];
        stage_ns[SACCADE_STAGE_GRAYSCALE] = 0;
    }
    return SACCADE_OK;
}

#include "pipeline/engine/tuning.h"

#include "platform/gpu/gpu_check.h"

enum {
    ROUNDS = 4,
    /* One wide strip with a front, and enough of it that filling the line is a small part. */
    TRIAL_WIDTH = 160,
    TRIAL_ROWS_PER_SM = 512
};

/* So that a tie, which noise would decide, gives the same choice in every run. */
static const float CLEAR_GAIN = 0.97F;

/* The first job, which is most of a frame's work. It needs no memory: it has no tensors to write,
 * and each row of its picture is the stem's weights. */
static chain_job trial_job(const gpu_network *weights) {
    const plane gray = {(uint8_t *)weights->stem, TRIAL_WIDTH,
                        TRIAL_ROWS_PER_SM * weights->sm_count, 0};
    gpu_tensors none;
    gpu_tensors_place(&none, weights->net, gray.width, gray.height, &(arena){0});
    return gpu_chain_job(weights, &none, &(network_pass){.gray = gray, .zoom = 1},
                         gpu_first_chain(weights), weights->sm_count);
}

static saccade_status time_job(const chain_job *job, gpu_stream stream, const cudaEvent_t *marks,
                               float *took_ms, saccade_error *error) {
    /* An error that another library left on this thread is not this launch's. */
    (void)cudaGetLastError();
    TRY_CUDA(cudaEventRecord(marks[0], stream), "to time a kernel");
    chain_launch(job, stream);
    TRY_CUDA(cudaGetLastError(), "to launch a kernel");
    TRY_CUDA(cudaEventRecord(marks[1], stream), "to time a kernel");
    TRY_CUDA(cudaStreamSynchronize(stream), "to time a kernel");
    return gpu_check(cudaEventElapsedTime(took_ms, marks[0], marks[1]), "to time a kernel", error);
}

/* The places take turns, and half2 must win every round but the first, which loads the kernels. So
 * a clock that is still rising, or another program's work, decides nothing. */
static saccade_status compare_places(gpu_network *weights, gpu_stream stream,
                                     const cudaEvent_t *marks, saccade_error *error) {
    chain_job job = trial_job(weights);
    bool half2_wins = true;
    for (int round = 0; round < ROUNDS; round++) {
        float took_ms[TAP_PLACE_COUNT] = {0};
        for (int turn = 0; turn < TAP_PLACE_COUNT; turn++) {
            job.taps = (tap_place)((round + turn) % TAP_PLACE_COUNT);
            TRY(time_job(&job, stream, marks, &took_ms[job.taps], error));
        }
        half2_wins &=
            round == 0 || took_ms[TAPS_ON_HALF2] < CLEAR_GAIN * took_ms[TAPS_ON_TENSOR_CORES];
    }
    weights->taps = half2_wins ? TAPS_ON_HALF2 : TAPS_ON_TENSOR_CORES;
    return SACCADE_OK;
}

saccade_status tune_taps(gpu_network *weights, gpu_stream stream, saccade_error *error) {
    weights->taps = TAPS_ON_TENSOR_CORES;
    if (weights->method != MATRIX_MMA)
        return SACCADE_OK;
    cudaEvent_t marks[2] = {NULL, NULL};
    saccade_status status = SACCADE_OK;
    for (size_t index = 0; index < COUNT_OF(marks) && status == SACCADE_OK; index++)
        status = gpu_check(cudaEventCreateWithFlags(&marks[index], cudaEventDefault),
                           "to make an event", error);
    if (status == SACCADE_OK)
        status = compare_places(weights, stream, marks, error);
    for (size_t index = 0; index < COUNT_OF(marks) && marks[index]; index++)
        cudaEventDestroy(marks[index]);
    return status;
}

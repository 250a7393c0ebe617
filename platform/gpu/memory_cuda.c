/* Before Thor, a Jetson's CPU faults on managed memory that any GPU work in the process could
 * reach. So each buffer is an allocation of its own, born attached to the host, and attached to
 * one stream only while that stream works on it. Other GPUs accept the same calls. */
#include "platform/gpu/memory_cuda.h"

#include "platform/gpu/checksum.h"
#include "platform/gpu/gpu_check.h"

#include <unistd.h>

/* Small allocations would share a page, which a camera's driver cannot take. */
static size_t whole_pages(size_t size) {
    return round_up_size(size, (size_t)sysconf(_SC_PAGESIZE));
}

static saccade_status allocate_managed(shared_buffer *buffer, size_t size, saccade_error *error) {
    TRY_CUDA(cudaMallocManaged((void **)&buffer->host, whole_pages(size), cudaMemAttachHost),
             "to allocate managed memory");
    buffer->gpu = buffer->host;
    return SACCADE_OK;
}

static saccade_status reach_from_gpu(shared_buffer *buffer, saccade_error *error) {
    return gpu_check(cudaHostGetDevicePointer((void **)&buffer->gpu, buffer->host, 0),
                     "to map host memory", error);
}

static saccade_status allocate_pinned(shared_buffer *buffer, size_t size, saccade_error *error) {
    TRY_CUDA(cudaHostAlloc((void **)&buffer->host, whole_pages(size), cudaHostAllocMapped),
             "to allocate pinned memory");
    return reach_from_gpu(buffer, error);
}

static saccade_status adopt(shared_buffer *buffer, void *host, size_t size, saccade_error *error) {
    TRY_CUDA(cudaHostRegister(host, size, cudaHostRegisterMapped),
             "to register the driver's memory");
    buffer->host = host;
    const saccade_status status = reach_from_gpu(buffer, error);
    if (status != SACCADE_OK) {
        cudaHostUnregister(host);
        buffer->host = NULL;
    }
    return status;
}

static bool is_managed(const shared_buffer *buffer) {
    return buffer->kind == &MEMORY_KIND_MANAGED && !buffer->adopted;
}

static void release(shared_buffer *buffer) {
    if (!buffer->host)
        return;
    if (buffer->adopted)
        cudaHostUnregister(buffer->host);
    else if (is_managed(buffer))
        cudaFree(buffer->host);
    else
        cudaFreeHost(buffer->host);
}

static bool agrees(const shared_buffer *buffer, size_t size) {
    return shared_buffer_verify(buffer, size, NULL) == SACCADE_OK;
}

const memory_kind MEMORY_KIND_MANAGED = {
    .allocate = allocate_managed, .release = release, .adopt = adopt, .agrees = agrees};
const memory_kind MEMORY_KIND_PINNED = {
    .allocate = allocate_pinned, .release = release, .adopt = adopt, .agrees = agrees};
const memory_kind MEMORY_KIND_DEVICE = {
    .allocate = allocate_pinned, .release = release, .adopt = adopt, .agrees = agrees};

static saccade_status attach(const shared_buffer *buffer, unsigned owner, gpu_stream stream,
                             saccade_error *error) {
    if (is_managed(buffer))
        TRY_CUDA(cudaStreamAttachMemAsync(stream, buffer->host, 0, owner),
                 "to hand managed memory over");
    return SACCADE_OK;
}

saccade_status shared_buffer_lend(const shared_buffer *buffer, gpu_stream stream,
                                  saccade_error *error) {
    return attach(buffer, cudaMemAttachSingle, stream, error);
}

saccade_status shared_buffer_reclaim(const shared_buffer *buffer, gpu_stream stream,
                                     saccade_error *error) {
    return attach(buffer, cudaMemAttachHost, stream, error);
}

static saccade_status queue_checksum(const shared_buffer *buffer, size_t size, uint32_t *sum,
                                     gpu_stream stream, saccade_error *error) {
    TRY_CUDA(cudaMemsetAsync(sum, 0, sizeof *sum, stream), "to clear memory");
    TRY(shared_buffer_lend(buffer, stream, error));
    /* An error that another library left on this thread is not this launch's. */
    (void)cudaGetLastError();
    checksum_launch(buffer->gpu, size, sum, stream);
    return gpu_check(cudaGetLastError(), "to run a kernel", error);
}

/* The host may touch the buffer only if this succeeds. */
static saccade_status take_back(const shared_buffer *buffer, gpu_stream stream,
                                saccade_error *error) {
    const saccade_status reclaimed = shared_buffer_reclaim(buffer, stream, error);
    TRY_CUDA(cudaStreamSynchronize(stream), "to hand memory back");
    return reclaimed;
}

static saccade_status checksum_on_gpu(const shared_buffer *buffer, size_t size, gpu_stream stream,
                                      uint32_t *result, saccade_error *error) {
    uint32_t *sum = NULL;
    TRY_CUDA(cudaMalloc((void **)&sum, sizeof *sum), "to allocate device memory");
    saccade_status status = queue_checksum(buffer, size, sum, stream, error);
    if (status == SACCADE_OK)
        status =
            gpu_check(cudaMemcpyAsync(result, sum, sizeof *sum, cudaMemcpyDeviceToHost, stream),
                      "to run a kernel", error);
    if (status == SACCADE_OK)
        status = gpu_check(cudaStreamSynchronize(stream), "to run a kernel", error);
    const saccade_status reclaimed = take_back(buffer, stream, status == SACCADE_OK ? error : NULL);
    cudaFree(sum);
    return status == SACCADE_OK ? reclaimed : status;
}

saccade_status shared_buffer_verify(const shared_buffer *buffer, size_t size,
                                    saccade_error *error) {
    gpu_stream stream = NULL;
    uint32_t sum = 0;
    TRY_CUDA(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, 0), "to make a stream");
    const saccade_status status = checksum_on_gpu(buffer, size, stream, &sum, error);
    cudaStreamDestroy(stream);
    TRY(status);
    if (sum != checksum_of(buffer->host, size, 0, 1))
        return FAIL(error, SACCADE_ERROR_GPU, "the GPU does not see the bytes that the CPU sees");
    return SACCADE_OK;
}

/* Allocations. An address that is not the CPU's to touch is a mapping with no access, and the bytes
 * lie elsewhere. */
#include "tests/tegra/stand_in/device.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    STALE_BYTE = 0xfe /* CUDA clears nothing. As FP16, two of these are not a number. */
};

static bool holds(const uint8_t *start, size_t length, const void *address, size_t size) {
    const size_t offset = (uintptr_t)address - (uintptr_t)start;
    return start && offset < length && size <= length - offset;
}

region *region_at_gpu(const void *address, size_t size) {
    for (region *known = device.regions; known < device.regions + MAX_REGIONS; known++)
        if (holds(known->gpu, known->size, address, size))
            return known;
    return NULL;
}

region *region_at_host(const void *address, size_t size) {
    for (region *known = device.regions; known < device.regions + MAX_REGIONS; known++)
        if (holds(known->host, known->size, address, size))
            return known;
    return NULL;
}

static uint8_t *map(size_t size, int descriptor) {
    void *pages = descriptor < 0
                      ? mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                      : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (pages == MAP_FAILED)
        abort();
    return pages;
}

static void map_twice(region *made) {
    const int descriptor = memfd_create("managed", MFD_CLOEXEC);
    if (descriptor < 0 || ftruncate(descriptor, (off_t)made->size) != 0)
        abort();
    made->host = made->gpu = map(made->size, descriptor);
    made->bytes = map(made->size, descriptor);
    close(descriptor);
}

static void obtain(region *made) {
    if (made->kind == REGION_REGISTERED) {
        /* CUDA does not promise that kernels can use the host's own address for it. */
        made->gpu = map(made->size, -1);
        made->bytes = made->host;
        device.tally.registrations++;
        return;
    }
    if (made->kind == REGION_MANAGED) {
        map_twice(made);
        device.tally.managed_allocations++;
    } else if (made->kind == REGION_PINNED) {
        made->host = made->gpu = made->bytes = stand_in_allocate(made->size);
    } else {
        made->gpu = map(made->size, -1);
        made->bytes = stand_in_allocate(made->size);
    }
    memset(made->bytes, STALE_BYTE, made->size);
}

void region_release(region *gone) {
    if (gone->kind != REGION_NONE && gone->kind != REGION_PINNED)
        munmap(gone->gpu, gone->size);
    if (gone->kind == REGION_MANAGED)
        munmap(gone->bytes, gone->size);
    else if (gone->kind != REGION_REGISTERED)
        free(gone->bytes);
    *gone = (region){0};
}

static cudaError_t add_region(region wanted, void **address) {
    if (capture_allows_allocation())
        return cudaErrorStreamCaptureUnsupported;
    if (!wanted.size)
        return breach(cudaErrorInvalidValue, "an allocation is empty");
    for (region *made = device.regions; made < device.regions + MAX_REGIONS; made++)
        if (made->kind == REGION_NONE) {
            *made = wanted;
            obtain(made);
            *address = made->gpu;
            return count_creation();
        }
    return breach(cudaErrorMemoryAllocation, "too many allocations");
}

cudaError_t cudaMalloc(void **address, size_t size) {
    CALL(add_region((region){.kind = REGION_DEVICE, .size = size}, address));
}

cudaError_t cudaHostAlloc(void **address, size_t size, unsigned flags) {
    (void)flags;
    CALL(add_region((region){.kind = REGION_PINNED, .size = size}, address));
}

cudaError_t cudaMallocManaged(void **address, size_t size, unsigned flags) {
    const region wanted = {
        .kind = REGION_MANAGED, .size = size, .attachment = flags, .first_attachment = flags};
    CALL(flags == cudaMemAttachHost || flags == cudaMemAttachGlobal
             ? add_region(wanted, address)
             : breach(cudaErrorInvalidValue, "managed memory starts as the host's or as global"));
}

static cudaError_t register_pages(void *host, size_t size) {
    void *gpu = NULL;
    if (!device.board.host_register)
        return cudaErrorNotSupported;
    if (region_at_host(host, 1))
        return breach(cudaErrorHostMemoryAlreadyRegistered, "CUDA has these pages already");
    return add_region((region){.kind = REGION_REGISTERED, .size = size, .host = host}, &gpu);
}

cudaError_t cudaHostRegister(void *host, size_t size, unsigned flags) {
    (void)flags;
    CALL(register_pages(host, size));
}

static cudaError_t find_gpu_address(void **gpu, const uint8_t *host) {
    const region *found = region_at_host(host, 1);
    if (!found || found->kind == REGION_MANAGED)
        return breach(cudaErrorInvalidValue, "only pinned or registered memory is mapped");
    *gpu = found->gpu + (host - found->host);
    return cudaSuccess;
}

cudaError_t cudaHostGetDevicePointer(void **gpu, void *host, unsigned flags) {
    (void)flags;
    CALL(find_gpu_address(gpu, host));
}

static cudaError_t describe_pointer(struct cudaPointerAttributes *found, const uint8_t *address) {
    static const enum cudaMemoryType TYPES[] = {[REGION_DEVICE] = cudaMemoryTypeDevice,
                                                [REGION_PINNED] = cudaMemoryTypeHost,
                                                [REGION_REGISTERED] = cudaMemoryTypeHost,
                                                [REGION_MANAGED] = cudaMemoryTypeManaged};
    const region *on_gpu = region_at_gpu(address, 1), *on_host = region_at_host(address, 1);
    *found = (struct cudaPointerAttributes){.type = cudaMemoryTypeUnregistered};
    if (on_gpu || on_host) {
        found->type = TYPES[(on_gpu ? on_gpu : on_host)->kind];
        found->devicePointer = on_gpu ? on_gpu->gpu + (address - on_gpu->gpu)
                                      : on_host->gpu + (address - on_host->host);
    }
    return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes,
                                     const void *address) {
    CALL(describe_pointer(attributes, address));
}

/* The GPU's work ends first, but CUDA does not count that as the host's wait for it. */
static cudaError_t remove_region(const void *address, region_kind kind, region_kind other_kind) {
    if (!address)
        return cudaSuccess;
    if (capture_allows_allocation())
        return cudaErrorStreamCaptureUnsupported;
    work_run_all();
    for (region *known = device.regions; known < device.regions + MAX_REGIONS; known++)
        if ((known->kind == kind || known->kind == other_kind) &&
            address == (known->host ? known->host : known->gpu)) {
            region_release(known);
            return count_release();
        }
    return breach(cudaErrorInvalidValue, "memory was freed twice, or by the wrong call");
}

cudaError_t cudaFree(void *address) {
    CALL_REGARDLESS(remove_region(address, REGION_DEVICE, REGION_MANAGED));
}

cudaError_t cudaFreeHost(void *address) {
    CALL_REGARDLESS(remove_region(address, REGION_PINNED, REGION_PINNED));
}

cudaError_t cudaHostUnregister(void *address) {
    CALL_REGARDLESS(remove_region(address, REGION_REGISTERED, REGION_REGISTERED));
}

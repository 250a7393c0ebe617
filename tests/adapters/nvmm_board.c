#include "tests/adapters/nvmm_board.h"

#include "platform/base/inline.h"

#pragma GCC visibility push(default)
#include <cudaEGL.h>
#pragma GCC visibility pop
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Offsets in nvbufsurface.h, kept apart from the product's structs so that they check those. */
enum {
    BATCH_SIZE = 4,
    FILLED = 8,
    MEMORY_TYPE = 16,
    ENTRIES = 24,
    WIDTH = 0,
    HEIGHT = 4,
    COLOUR_FORMAT = 12,
    LAYOUT = 16,
    DESCRIPTOR = 24,
    PLANE_COUNT = 48,
    PLANE_PITCHES = 84,
    PLANE_OFFSETS = 100,
    PLANE_PIXEL_BYTES = 132,
    MAPPED_PLANES = 280,
    EGL_IMAGE = 312,
    ENTRY_BYTES = 384,
    SURFACE_ARRAY = 4,
    NV12_FULL_RANGE = 7,
    MOST_SURFACES = 64,
    PITCH_ALIGNMENT = 256,
    ROW_ALIGNMENT = 64
};

struct surface {
    uint8_t *header, *entry;
    int descriptor, width, height;
    size_t pitch, plane_bytes;
    bool block_linear, was_filled;
    uint8_t *memory; /* as the engine wrote it, but linear */
    uint8_t *on_gpu;
};

static struct {
    board_fault fault;
    surface all[MOST_SURFACES];
    atomic_int count, registrations, cpu_maps, untilings, alive, own_copies, breaches;
} board;
static _Thread_local int context_depth;
static atomic_bool has_display;

#define FIELD(type, bytes, offset) (*(type *)((uint8_t *)(bytes) + (offset)))

static int breach(void) {
    board.breaches++;
    return -1;
}

void board_begin(board_fault fault) {
    memset(&board, 0, sizeof board);
    board.fault = fault;
}

board_tally board_count(void) {
    return (board_tally){.registrations = board.registrations,
                         .cpu_maps = board.cpu_maps,
                         .untilings = board.untilings,
                         .alive = board.alive,
                         .own_copies = board.own_copies,
                         .breaches = board.breaches};
}

static CUresult copy_rows(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                          size_t width, size_t height, enum cudaMemcpyKind kind) {
    cudaStream_t stream;
    board.own_copies++;
    cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, 0);
    const bool failed =
        cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, stream) ||
        cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
    return failed ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

surface *surface_create(int width, int height, bool block_linear) {
    surface *self = &board.all[board.count];
    const size_t pitch = round_up_size((size_t)width, PITCH_ALIGNMENT);
    const size_t plane_bytes = pitch * round_up_size((size_t)height, ROW_ALIGNMENT);
    *self = (surface){.header = calloc(1, SURFACE_BYTES),
                      .entry = calloc(1, ENTRY_BYTES),
                      .descriptor = memfd_create("surface", MFD_CLOEXEC),
                      .width = width,
                      .height = height,
                      .pitch = pitch,
                      .plane_bytes = plane_bytes,
                      .block_linear = block_linear,
                      .memory = malloc(2 * plane_bytes)};
    if (!self->header || !self->entry || !self->memory ||
        cudaMalloc((void **)&self->on_gpu, 2 * plane_bytes))
        abort();
    memset(self->memory, 128, 2 * plane_bytes);
    FIELD(uint32_t, self->header, BATCH_SIZE) = FIELD(uint32_t, self->header, FILLED) = 1;
    FIELD(uint32_t, self->header, MEMORY_TYPE) = SURFACE_ARRAY;
    FIELD(uint8_t *, self->header, ENTRIES) = self->entry;
    const uint32_t words[][2] = {{WIDTH, (uint32_t)width},
                                 {HEIGHT, (uint32_t)height},
                                 {COLOUR_FORMAT, NV12_FULL_RANGE},
                                 {LAYOUT, block_linear},
                                 {DESCRIPTOR, (uint32_t)self->descriptor},
                                 {PLANE_COUNT, 2},
                                 {PLANE_PITCHES, (uint32_t)pitch},
                                 {PLANE_PITCHES + 4, (uint32_t)pitch},
                                 {PLANE_OFFSETS + 4, (uint32_t)plane_bytes},
                                 {PLANE_PIXEL_BYTES, 1},
                                 {PLANE_PIXEL_BYTES + 4, 2}};
    for (size_t index = 0; index < sizeof words / sizeof *words; index++)
        FIELD(uint32_t, self->entry, words[index][0]) = words[index][1];
    /* Another element's, which the reader must neither use nor change. */
    FIELD(void *, self->entry, EGL_IMAGE) = FIELD(void *, self->entry, MAPPED_PLANES) = &board;
    board.count++;
    return self;
}

void *surface_header(surface *self) {
    return self->header;
}

void surface_fill(surface *self, const uint8_t *gray) {
    for (size_t y = 0; y < (size_t)self->height; y++)
        memcpy(self->memory + y * self->pitch, gray + y * (size_t)self->width, (size_t)self->width);
    const size_t bytes = 2 * self->plane_bytes;
    if (!self->was_filled || board.fault != BOARD_GPU_KEEPS_FIRST_PICTURE)
        copy_rows(self->on_gpu, bytes, self->memory, bytes, bytes, 1, cudaMemcpyHostToDevice);
    self->was_filled = true;
}

void surface_destroy(surface *self) {
    if (FIELD(void *, self->entry, EGL_IMAGE) != &board)
        breach();
    close(self->descriptor);
    self->descriptor = -1;
    free(self->header);
    free(self->entry);
}

void board_end(void) {
    for (surface *self = board.all; self < board.all + board.count; self++) {
        cudaFree(self->on_gpu);
        free(self->memory);
    }
}

static uint8_t *entry_of(void *header) {
    return FIELD(uint8_t *, header, ENTRIES);
}

/* The library knows a surface by its descriptor. */
static surface *find(void *header) {
    for (surface *self = board.all; self < board.all + board.count; self++)
        if (self->descriptor == FIELD(int, entry_of(header), DESCRIPTOR))
            return self;
    abort();
}

static uint8_t *plane_of(const surface *self, size_t plane) {
    return self->memory + plane * self->plane_bytes;
}

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC visibility push(default)

int NvBufSurfaceMap(void *header, int index, int plane, int access) {
    uint8_t **mapped = &FIELD(uint8_t *, entry_of(header), MAPPED_PLANES);
    if (index != 0 || plane != -1 || access != 0 || mapped[0] || find(header)->block_linear)
        return breach();
    mapped[0] = calloc(1, find(header)->plane_bytes);
    mapped[1] = calloc(1, find(header)->plane_bytes);
    board.cpu_maps++;
    board.alive++;
    return 0;
}

int NvBufSurfaceSyncForCpu(void *header, int index, int plane) {
    uint8_t **mapped = &FIELD(uint8_t *, entry_of(header), MAPPED_PLANES);
    if (index != 0 || plane != -1 || !mapped[0])
        return breach();
    for (size_t each = 0; each < 2; each++)
        memcpy(mapped[each], plane_of(find(header), each), find(header)->plane_bytes);
    return 0;
}

int NvBufSurfaceUnMap(void *header, int index, int plane) {
    uint8_t **mapped = &FIELD(uint8_t *, entry_of(header), MAPPED_PLANES);
    if (index != 0 || plane != -1 || !find(header))
        return breach();
    free(mapped[0]);
    free(mapped[1]);
    board.alive--;
    return 0;
}

int NvBufSurface2Raw(void *header, unsigned index, unsigned plane, unsigned width, unsigned height,
                     uint8_t *to) {
    const surface *self = find(header);
    if (index != 0 || plane > 1 || (int)width != self->width >> plane ||
        (int)height != self->height >> plane)
        return breach();
    for (size_t y = 0; y < height; y++)
        memcpy(to + y * (size_t)self->width, plane_of(self, plane) + y * self->pitch,
               (size_t)self->width);
    board.cpu_maps += plane == 0;
    return 0;
}

int NvBufSurfaceMapEglImage(void *header, int index) {
    if (index != 0 || !has_display || FIELD(void *, entry_of(header), EGL_IMAGE))
        return breach();
    if (board.fault == BOARD_REFUSES_IMAGES)
        return -1;
    FIELD(surface *, entry_of(header), EGL_IMAGE) = find(header);
    board.alive++;
    return 0;
}

int NvBufSurfaceUnMapEglImage(void *header, int index) {
    board.alive--;
    return index == 0 && FIELD(void *, entry_of(header), EGL_IMAGE) != &board ? 0 : breach();
}

EGLDisplay eglGetDisplay(EGLNativeDisplayType display_id) {
    return display_id == EGL_DEFAULT_DISPLAY ? &board : EGL_NO_DISPLAY;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
EGLBoolean eglInitialize(EGLDisplay dpy, EGLint *major, EGLint *minor) {
    (void)major, (void)minor;
    has_display = dpy == &board;
    return dpy == &board;
}

CUresult cuInit(unsigned Flags) {
    return Flags ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    *pctx = (CUcontext)&board;
    return dev ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
    context_depth++;
    board.alive++;
    return ctx == (CUcontext)&board ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
    *pctx = (CUcontext)&board;
    context_depth--;
    board.alive--;
    return CUDA_SUCCESS;
}

static CUresult check_context(void) {
    return context_depth > 0 || !breach() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuGraphicsEGLRegisterImage(CUgraphicsResource *pCudaResource, EGLImageKHR image,
                                    unsigned flags) {
    if (flags != CU_GRAPHICS_MAP_RESOURCE_FLAGS_READ_ONLY ||
        board.fault == BOARD_REFUSES_REGISTRATION)
        return CUDA_ERROR_NOT_SUPPORTED;
    *pCudaResource = image;
    board.registrations++;
    board.alive++;
    return check_context();
}

CUresult cuGraphicsUnregisterResource(CUgraphicsResource resource) {
    board.alive -= resource != NULL;
    return check_context();
}

/* An array's handle is the address of a plane's bytes, which no kernel can reach. */
CUresult cuGraphicsResourceGetMappedEglFrame(CUeglFrame *eglFrame, CUgraphicsResource resource,
                                             unsigned index, unsigned mipLevel) {
    const surface *self = (surface *)resource;
    uint8_t *first = self->block_linear ? self->memory : self->on_gpu;
    *eglFrame = (CUeglFrame){.frame.pPitch = {first, first + self->plane_bytes},
                             .width = (unsigned)self->width,
                             .height = (unsigned)self->height,
                             .pitch = self->block_linear ? 0 : (unsigned)self->pitch,
                             .planeCount = 2,
                             .numChannels = 1,
                             .frameType = self->block_linear ? CU_EGL_FRAME_TYPE_ARRAY
                                                             : CU_EGL_FRAME_TYPE_PITCH};
    return index || mipLevel ? CUDA_ERROR_INVALID_VALUE : check_context();
}

static void *address_of(CUdeviceptr pointer) {
    return (void *)(uintptr_t)pointer; /* NOLINT(performance-no-int-to-ptr) */
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    void *memory;
    if (cudaMalloc(&memory, bytesize))
        return CUDA_ERROR_OUT_OF_MEMORY;
    *dptr = (uintptr_t)memory;
    board.alive++;
    return check_context();
}

CUresult cuMemFree(CUdeviceptr dptr) {
    board.alive -= cudaFree(address_of(dptr)) == cudaSuccess;
    return check_context();
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *pCopy) {
    if (check_context() != CUDA_SUCCESS)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (pCopy->srcMemoryType == CU_MEMORYTYPE_DEVICE && pCopy->dstMemoryType == CU_MEMORYTYPE_HOST)
        return copy_rows(pCopy->dstHost, pCopy->dstPitch, address_of(pCopy->srcDevice),
                         pCopy->srcPitch, pCopy->WidthInBytes, pCopy->Height,
                         cudaMemcpyDeviceToHost);
    if (pCopy->srcMemoryType != CU_MEMORYTYPE_ARRAY || pCopy->dstMemoryType != CU_MEMORYTYPE_DEVICE)
        return CUDA_ERROR_INVALID_VALUE;
    board.untilings++;
    return copy_rows(address_of(pCopy->dstDevice), pCopy->dstPitch, pCopy->srcArray,
                     round_up_size(pCopy->WidthInBytes, PITCH_ALIGNMENT), pCopy->WidthInBytes,
                     pCopy->Height, cudaMemcpyHostToDevice);
}

#pragma GCC visibility pop

void *__real_dlopen(const char *file, int flags);

/* The board's libraries are this program. */
void *__wrap_dlopen(const char *file, int flags) {
    const bool is_ours =
        file && (strcmp(file, "libnvbufsurface.so.1.0.0") == 0 ||
                 strcmp(file, "libEGL.so.1") == 0 || strcmp(file, "libcuda.so.1") == 0);
    return __real_dlopen(is_ours ? NULL : file, flags);
}

#include "stages/capture/nvmm/surface.h"

#include "platform/base/error.h"

#include <string.h>
#include <sys/stat.h>

enum {
    GPU_ROW_ALIGNMENT = 256
};

/* By the values of NvBufSurfaceColorFormat. Those with _ER in their names are full range. */
static const struct {
    uint32_t value;
    char name[5];
    bool full_range;
} FORMATS[] = {
    {1, "GREY", true},   {2, "I420", false},  {3, "YV12", false},  {4, "I420", true},
    {5, "YV12", true},   {6, "NV12", false},  {7, "NV12", true},   {10, "UYVY", false},
    {11, "UYVY", true},  {14, "YUYV", false}, {15, "YUYV", true},  {19, "AB24", true},
    {20, "AR24", true},  {23, "RGBx", true},  {24, "BGRx", true},  {27, "RGB", true},
    {28, "BGR", true},   {31, "I420", false}, {32, "I420", true},  {33, "NV12", false},
    {34, "NV12", true},  {35, "I420", false}, {36, "NV12", false}, {88, "GREY", true},
    {89, "UYVY", false}, {90, "UYVY", true},  {91, "UYVY", false},
};

static saccade_status choose_layout(nvmm_surface *surface, saccade_error *error) {
    for (size_t index = 0; index < COUNT_OF(FORMATS); index++)
        if (FORMATS[index].value == surface->entry.colour_format) {
            surface->layout = layout_from_name(FORMATS[index].name, &surface->range);
            surface->range = FORMATS[index].full_range ? SACCADE_RANGE_FULL : SACCADE_RANGE_LIMITED;
            return SACCADE_OK;
        }
    return FAIL(error, SACCADE_ERROR_INPUT,
                "cannot read NVMM's colour format %u; end the pipeline with "
                "nvvidconv ! video/x-raw(memory:NVMM),format=NV12",
                surface->entry.colour_format);
}

/* With the sizes of its planes, but not yet their addresses. */
static frame_pixels shape_of(const nvmm_surface *surface) {
    const nvbuf_entry *entry = &surface->entry;
    frame_pixels planes = pixels_shape(surface->layout, (int)entry->width, (int)entry->height, 0);
    planes.image.range = surface->range;
    for (int index = 0; index < pixels_plane_count(&planes); index++)
        pixels_set_plane(&planes, index, NULL, entry->planes.pitch[index]);
    return planes;
}

saccade_status nvmm_surface_describe(const void *data, size_t size, nvmm_surface *surface,
                                     saccade_error *error) {
    *surface = (nvmm_surface){0};
    nvbuf_surface *batch = &surface->batch;
    nvbuf_entry *entry = &surface->entry;
    /* JetPack 4's buffers are larger, and are something else. */
    if (data && size >= NVBUF_SURFACE_BYTES && size <= 2 * sizeof *batch)
        memcpy(batch, data, NVBUF_SURFACE_BYTES);
    if (!batch->entries || !batch->batch_size || batch->memory > NVBUF_CUDA_ARRAY)
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "an NVMM buffer of %zu bytes holds no NvBufSurface that can be read", size);
    if (batch->filled > 1)
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "an NVMM buffer is a batch of %u pictures; detect before nvstreammux",
                    batch->filled);
    memcpy(entry, batch->entries, NVBUF_ENTRY_BYTES);
    /* These are other elements' mappings. */
    memset(entry->mapped, 0, sizeof entry->mapped);
    entry->egl_image = NULL;
    batch->batch_size = batch->filled = 1;
    batch->entries = NULL;

    TRY(choose_layout(surface, error));
    if (image_check_size(entry->width, entry->height, error) != SACCADE_OK)
        return FAIL(error, SACCADE_ERROR_INPUT, "NVMM: %s", error ? error->message : "");
    const frame_pixels shape = shape_of(surface);
    struct stat file = {0};
    const bool has_memory = nvmm_surface_is_dma_buf(surface)
                                ? fstat((int)entry->dma_buf, &file) == 0
                                : entry->data || batch->memory == NVBUF_CUDA_ARRAY;
    if (!has_memory || entry->planes.count != (uint32_t)pixels_plane_count(&shape) ||
        !pixels_fit_strides(&shape))
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "an NVMM surface lacks the memory or the planes of its format");
    surface->identity = file.st_ino;
    return SACCADE_OK;
}

bool nvmm_surface_is_same(const nvmm_surface *first, const nvmm_surface *second) {
    const nvbuf_entry *one = &first->entry, *other = &second->entry;
    return first->identity == second->identity && one->dma_buf == other->dma_buf &&
           one->data == other->data && one->colour_format == other->colour_format &&
           one->layout == other->layout && one->width == other->width &&
           one->height == other->height &&
           memcmp(&one->planes, &other->planes, sizeof one->planes) == 0;
}

bool nvmm_surface_is_dma_buf(const nvmm_surface *surface) {
    const uint32_t memory = surface->batch.memory;
    return memory == NVBUF_SURFACE_ARRAY || memory == NVBUF_HANDLE ||
           (memory == NVBUF_DEFAULT && !surface->entry.data);
}

static nvbuf_surface *for_library(nvmm_surface *surface) {
    surface->batch.entries = &surface->entry;
    return &surface->batch;
}

static void point_into_data(const nvmm_surface *surface, frame_pixels *planes) {
    for (int index = 0; index < pixels_plane_count(planes); index++)
        pixels_set_plane(planes, index, surface->entry.data + surface->entry.planes.offset[index],
                         surface->entry.planes.pitch[index]);
}

/* For memory that is tiled, or that only the GPU reaches. */
static saccade_status copy_to_cpu(nvmm_surface *surface, frame_pixels *planes,
                                  saccade_error *error) {
    const size_t stride = (size_t)pixels_plane(planes, 0).width;
    if (!bytes_reserve(&surface->untiled_on_cpu,
                       layout_frame_bytes(planes->layout, stride, planes->image.height)))
        return FAIL_MEMORY(error, "an NVMM frame");
    pixels_lay_out(planes, PIXELS_HOST, surface->untiled_on_cpu.data, stride);
    for (int index = 0; index < pixels_plane_count(planes); index++) {
        const plane target = pixels_plane(planes, index);
        const unsigned pixel_bytes =
            (unsigned)max_int((int)surface->entry.planes.pixel_bytes[index], 1);
        if (nvmm_board.NvBufSurface2Raw(for_library(surface), 0, (unsigned)index,
                                        (unsigned)target.width / pixel_bytes,
                                        (unsigned)target.height, target.data) != 0)
            return FAIL(error, SACCADE_ERROR_INPUT,
                        "cannot copy an NVMM surface; try nvvidconv bl-output=false before it");
    }
    return SACCADE_OK;
}

saccade_status nvmm_surface_map_on_cpu(nvmm_surface *surface, frame_pixels *planes,
                                       saccade_error *error) {
    *planes = shape_of(surface);
    planes->where = PIXELS_HOST;
    if (surface->batch.memory == NVBUF_SYSTEM || surface->batch.memory == NVBUF_CUDA_PINNED) {
        point_into_data(surface, planes);
        return SACCADE_OK;
    }
    const char *missing = nvmm_load_surfaces();
    if (missing)
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "NVMM buffers need the board's nvidia-l4t-multimedia-utils (%s)", missing);
    if (!nvmm_surface_is_dma_buf(surface) || surface->entry.layout != NVBUF_PITCH_LINEAR)
        return copy_to_cpu(surface, planes, error);
    nvbuf_surface *batch = for_library(surface);
    if ((!surface->entry.mapped[0] &&
         nvmm_board.NvBufSurfaceMap(batch, 0, NVBUF_EVERY_PLANE, NVBUF_MAP_FOR_READING) != 0) ||
        nvmm_board.NvBufSurfaceSyncForCpu(batch, 0, NVBUF_EVERY_PLANE) != 0)
        return FAIL(error, SACCADE_ERROR_INPUT, "cannot map an NVMM surface for the CPU");
    for (int index = 0; index < pixels_plane_count(planes); index++)
        pixels_set_plane(planes, index, surface->entry.mapped[index],
                         surface->entry.planes.pitch[index]);
    return SACCADE_OK;
}

void nvmm_surface_unmap_on_cpu(nvmm_surface *surface) {
    if (surface->entry.mapped[0])
        nvmm_board.NvBufSurfaceUnMap(for_library(surface), 0, NVBUF_EVERY_PLANE);
    memset(surface->entry.mapped, 0, sizeof surface->entry.mapped);
}

#define TRY_DRIVER(call, doing)                                                                    \
    do {                                                                                           \
        const int code = nvmm_board.call;                                                          \
        if (code != 0)                                                                             \
            return FAIL(error, SACCADE_ERROR_GPU, "error %d %s", code, (doing));                   \
    } while (0)

static saccade_status register_with_cuda(nvmm_surface *surface, saccade_error *error) {
    if (!surface->entry.egl_image)
        TRY_DRIVER(NvBufSurfaceMapEglImage(for_library(surface), 0), "making an EGL image");
    if (!surface->registration)
        TRY_DRIVER(cuGraphicsEGLRegisterImage(&surface->registration, surface->entry.egl_image,
                                              DRIVER_READ_ONLY),
                   "registering an EGL image");
    TRY_DRIVER(cuGraphicsResourceGetMappedEglFrame(&surface->on_gpu, surface->registration, 0, 0),
               "mapping an EGL image");
    if (surface->on_gpu.plane_count != surface->entry.planes.count)
        return FAIL(error, SACCADE_ERROR_GPU, "CUDA sees %u of a surface's %u planes",
                    surface->on_gpu.plane_count, surface->entry.planes.count);
    return SACCADE_OK;
}

/* Block-linear planes are CUDA arrays, which have no address for a kernel to read. */
static saccade_status untile_on_gpu(nvmm_surface *surface, frame_pixels *planes,
                                    saccade_error *error) {
    const size_t stride = round_up_size((size_t)pixels_plane(planes, 0).width, GPU_ROW_ALIGNMENT);
    if (!surface->untiled_on_gpu)
        TRY_DRIVER(cuMemAlloc_v2(&surface->untiled_on_gpu,
                                 layout_frame_bytes(planes->layout, stride, planes->image.height)),
                   "allocating device memory");
    pixels_lay_out(planes, PIXELS_CUDA, surface->untiled_on_gpu, stride);
    for (int index = 0; index < pixels_plane_count(planes); index++) {
        const plane target = pixels_plane(planes, index);
        const driver_copy copy = {
            .from = {.memory = DRIVER_ARRAY_MEMORY, .array = surface->on_gpu.planes[index]},
            .to = {.memory = DRIVER_DEVICE_MEMORY, .device = target.data, .pitch = target.stride},
            .row_bytes = (size_t)target.width,
            .rows = (size_t)target.height};
        TRY_DRIVER(cuMemcpy2D_v2(&copy), "untiling a surface");
    }
    return SACCADE_OK;
}

static saccade_status map_through_egl(nvmm_surface *surface, frame_pixels *planes,
                                      saccade_error *error) {
    TRY(register_with_cuda(surface, error));
    if (surface->on_gpu.kind == DRIVER_FRAME_OF_ARRAYS)
        return untile_on_gpu(surface, planes, error);
    for (int index = 0; index < pixels_plane_count(planes); index++)
        pixels_set_plane(planes, index, surface->on_gpu.planes[index],
                         surface->entry.planes.pitch[index]);
    return SACCADE_OK;
}

static void leave_context(void) {
    void *context;
    nvmm_board.cuCtxPopCurrent_v2(&context);
}

saccade_status nvmm_surface_map_on_gpu(nvmm_surface *surface, frame_pixels *planes,
                                       saccade_error *error) {
    *planes = shape_of(surface);
    planes->where = PIXELS_CUDA;
    if (surface->batch.memory == NVBUF_CUDA_ARRAY)
        return FAIL(error, SACCADE_ERROR_GPU, "they lie in CUDA arrays");
    if (!nvmm_surface_is_dma_buf(surface)) {
        point_into_data(surface, planes);
        return SACCADE_OK;
    }
    const char *missing = nvmm_load_surfaces();
    if (missing || (missing = nvmm_load_driver()) != NULL)
        return FAIL(error, SACCADE_ERROR_GPU, "%s", missing);
    TRY_DRIVER(cuCtxPushCurrent_v2(nvmm_board.context), "entering CUDA's context");
    const saccade_status status = map_through_egl(surface, planes, error);
    leave_context();
    return status;
}

saccade_status nvmm_surface_check(nvmm_surface *surface, const frame_pixels *on_gpu,
                                  byte_buffer *scratch, saccade_error *error) {
    const plane seen = pixels_plane(on_gpu, 0);
    const size_t row_bytes = (size_t)seen.width;
    if (!bytes_reserve(scratch, row_bytes * (size_t)seen.height))
        return FAIL_MEMORY(error, "an NVMM frame");
    const driver_copy copy = {
        .from = {.memory = DRIVER_DEVICE_MEMORY, .device = seen.data, .pitch = seen.stride},
        .to = {.memory = DRIVER_HOST_MEMORY, .host = scratch->data, .pitch = row_bytes},
        .row_bytes = row_bytes,
        .rows = (size_t)seen.height};
    TRY_DRIVER(cuCtxPushCurrent_v2(nvmm_board.context), "entering CUDA's context");
    const int code = nvmm_board.cuMemcpy2D_v2(&copy);
    leave_context();
    if (code != 0)
        return FAIL(error, SACCADE_ERROR_GPU, "error %d reading a surface back", code);

    frame_pixels on_cpu;
    TRY(nvmm_surface_map_on_cpu(surface, &on_cpu, error));
    for (int y = 0; y < seen.height; y++)
        if (memcmp(plane_row(pixels_plane(&on_cpu, 0), y), scratch->data + (size_t)y * row_bytes,
                   row_bytes) != 0)
            return FAIL(error, SACCADE_ERROR_GPU,
                        "the GPU does not see the pixels that the CPU sees");
    return SACCADE_OK;
}

void nvmm_surface_close(nvmm_surface *surface) {
    nvmm_surface_unmap_on_cpu(surface);
    if (surface->registration && nvmm_board.cuCtxPushCurrent_v2(nvmm_board.context) == 0) {
        if (surface->untiled_on_gpu)
            nvmm_board.cuMemFree_v2(surface->untiled_on_gpu);
        nvmm_board.cuGraphicsUnregisterResource(surface->registration);
        leave_context();
    }
    if (surface->entry.egl_image)
        nvmm_board.NvBufSurfaceUnMapEglImage(for_library(surface), 0);
    bytes_free(&surface->untiled_on_cpu);
    *surface = (nvmm_surface){0};
}

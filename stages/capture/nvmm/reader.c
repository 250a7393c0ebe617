#include "stages/capture/nvmm/reader.h"

#include "platform/base/error.h"
#include "platform/os/thread.h"
#include "stages/capture/nvmm/surface.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_SURFACES = 64,
    CHECKED_FRAMES = 4,
    /* A stale cache on the GPU shows only when a surface comes round again. */
    CHECKED_REUSES = 4
};

struct saccade_nvmm_mapping {
    nvmm_surface surface;
    uint64_t last_use; /* 0 for an empty place */
    int users;
    bool forgotten; /* to be closed after its last user */
};

struct saccade_nvmm {
    monitor guard;
    bool on_gpu;
    uint64_t uses;
    int checked_frames, checked_reuses;
    byte_buffer scratch;
    bool has_notice;
    char notice[sizeof(saccade_error) + 100];
    nvmm_mapping known[MOST_SURFACES];
};

nvmm_reader *nvmm_reader_create(bool for_gpu) {
    nvmm_reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return NULL;
    monitor_init(&reader->guard);
    reader->on_gpu = for_gpu;
    return reader;
}

static void vacate(nvmm_mapping *place) {
    nvmm_surface_close(&place->surface);
    *place = (nvmm_mapping){0};
}

/* The surface's own place, else an empty or the longest unused one; NULL if all are in use. */
static nvmm_mapping *find_place(nvmm_reader *reader, const nvmm_surface *surface) {
    nvmm_mapping *oldest = NULL;
    for (nvmm_mapping *place = reader->known; place < reader->known + MOST_SURFACES; place++) {
        if (place->last_use && !place->forgotten && nvmm_surface_is_same(&place->surface, surface))
            return place;
        if (!place->users && (!oldest || place->last_use < oldest->last_use))
            oldest = place;
    }
    if (oldest) {
        vacate(oldest);
        oldest->surface = *surface;
    }
    return oldest;
}

static saccade_status map_on_gpu(nvmm_reader *reader, nvmm_mapping *place, frame_pixels *planes,
                                 saccade_error *error) {
    TRY(nvmm_surface_map_on_gpu(&place->surface, planes, error));
    const bool is_reuse = place->last_use != 0;
    int *checked = is_reuse ? &reader->checked_reuses : &reader->checked_frames;
    if (!nvmm_surface_is_dma_buf(&place->surface) ||
        *checked == (is_reuse ? CHECKED_REUSES : CHECKED_FRAMES))
        return SACCADE_OK;
    ++*checked;
    return nvmm_surface_check(&place->surface, planes, &reader->scratch, error);
}

static saccade_status map_either_way(nvmm_reader *reader, nvmm_mapping *place, frame_pixels *planes,
                                     saccade_error *error) {
    if (reader->on_gpu && place->surface.batch.memory != NVBUF_SYSTEM) {
        saccade_error why;
        if (map_on_gpu(reader, place, planes, &why) == SACCADE_OK)
            return SACCADE_OK;
        reader->on_gpu = false;
        reader->has_notice = true;
        snprintf(reader->notice, sizeof reader->notice,
                 "NVMM frames are copied through a CPU mapping, not read in place: %s",
                 why.message);
    }
    return nvmm_surface_map_on_cpu(&place->surface, planes, error);
}

static void leave(nvmm_mapping *place) {
    if (--place->users > 0)
        return;
    nvmm_surface_unmap_on_cpu(&place->surface);
    if (place->forgotten)
        vacate(place);
}

saccade_status nvmm_reader_map(nvmm_reader *reader, const void *data, size_t size,
                               frame_pixels *planes, nvmm_mapping **mapping, saccade_error *error) {
    *mapping = NULL;
    nvmm_surface surface;
    TRY(nvmm_surface_describe(data, size, &surface, error));
    monitor_enter(&reader->guard);
    nvmm_mapping *place = find_place(reader, &surface);
    const saccade_status status = place
                                      ? map_either_way(reader, place, planes, error)
                                      : FAIL(error, SACCADE_ERROR_USAGE,
                                             "%d NVMM surfaces are mapped already", MOST_SURFACES);
    if (place) {
        place->last_use = ++reader->uses;
        place->users++;
        if (status == SACCADE_OK)
            *mapping = place;
        else
            leave(place);
    }
    monitor_leave(&reader->guard);
    return status;
}

bool nvmm_mapping_is_untiled(const nvmm_mapping *mapping, const frame_pixels *planes) {
    return planes->image.data == mapping->surface.untiled_on_gpu ||
           planes->image.data == mapping->surface.untiled_on_cpu.data;
}

void nvmm_reader_unmap(nvmm_reader *reader, nvmm_mapping *mapping) {
    monitor_enter(&reader->guard);
    leave(mapping);
    monitor_leave(&reader->guard);
}

void nvmm_reader_forget(nvmm_reader *reader) {
    monitor_enter(&reader->guard);
    for (nvmm_mapping *place = reader->known; place < reader->known + MOST_SURFACES; place++) {
        place->forgotten = true;
        if (!place->users)
            vacate(place);
    }
    reader->checked_frames = reader->checked_reuses = 0;
    monitor_leave(&reader->guard);
}

const char *nvmm_reader_take_notice(nvmm_reader *reader) {
    const bool had_notice = reader->has_notice;
    reader->has_notice = false;
    return had_notice ? reader->notice : NULL;
}

void nvmm_reader_free(nvmm_reader *reader) {
    if (!reader)
        return;
    nvmm_reader_forget(reader);
    bytes_free(&reader->scratch);
    monitor_destroy(&reader->guard);
    free(reader);
}

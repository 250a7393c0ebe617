/* A video file, MP4 or Matroska, with the timing and the sound of its source. */
#ifndef SACCADE_OUTPUT_VIDEO_H
#define SACCADE_OUTPUT_VIDEO_H

#include "stages/output/picture.h"

#include <string.h>
#include <strings.h>

typedef struct video_writer video_writer;

typedef struct {
    const char *original;        /* the video file that the pictures come from, or NULL */
    const char **sound_left_out; /* with `original`: the open names here a codec that it drops */
    bool live;                   /* encode quickly, and end at once */
    double fps;                  /* 0 if unknown */
} video_options;

/* FFmpeg's name for the container that `path` asks for, or NULL if it asks for none of ours. */
static inline const char *video_container(const char *path) {
    static const char *const CONTAINERS[][2] = {
        {".mp4", "mp4"}, {".m4v", "mp4"}, {".mov", "mov"}, {".mkv", "matroska"}};
    const char *extension = strrchr(path, '.');
    for (size_t index = 0; extension && index < COUNT_OF(CONTAINERS); index++)
        if (strcasecmp(extension, CONTAINERS[index][0]) == 0)
            return CONTAINERS[index][1];
    return NULL;
}

/* The file stays as it was until the first picture, and then plays wherever it breaks off. Close
 * what this gives even if it fails. */
saccade_status video_writer_open(const char *path, const video_options *options,
                                 video_writer **opened, saccade_error *error);

/* `time_ns` counts from the source's first frame. The first picture sets the video's size, and
 * others are scaled to it. */
saccade_status video_writer_add(video_writer *writer, const picture *shown, int64_t time_ns,
                                saccade_error *error);

/* Completes the file, and frees `writer`. */
saccade_status video_writer_close(video_writer *writer, saccade_error *error);

#endif

/* Where an output's pictures go: a video, an MJPEG stream, a folder, or one picture file. */
#ifndef SACCADE_OUTPUT_PICTURE_WRITER_H
#define SACCADE_OUTPUT_PICTURE_WRITER_H

#include "stages/output/encode/video/video.h"

typedef enum {
    TARGET_FOLDER = 0, /* 000000.jpg, ... by frame number */
    TARGET_PICTURE,    /* .jpg or .png: it holds the latest frame */
    TARGET_STREAM,     /* .mjpeg, a pipe, or "-" */
    TARGET_VIDEO,
    TARGET_UNSUPPORTED
} picture_target;

picture_target picture_target_of(const char *path);

/* The name that a still's picture takes in a folder. */
void picture_name_for_still(const char *still, char *name, size_t size);

typedef struct picture_writer picture_writer;

/* Which frame a picture shows. */
typedef struct {
    uint64_t frame;
    int64_t time_ns;
    const char *file; /* a still whose name it takes in a folder, or NULL for its number */
} picture_label;

/* It changes no file before its first picture. Close what it gives even if it fails. */
saccade_status picture_writer_open(const char *path, const video_options *options,
                                   picture_writer **opened, saccade_error *error);
picture_target picture_writer_target(const picture_writer *writer);

/* Only a video takes pictures that are not RGB. */
saccade_status picture_writer_add(picture_writer *writer, const picture *shown, picture_label label,
                                  saccade_error *error);
saccade_status picture_writer_close(picture_writer *writer, saccade_error *error);

#endif

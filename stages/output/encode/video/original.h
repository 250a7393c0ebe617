/* The video file that an output's pictures come from, read a second time for what frames do not
 * carry: its sound, and where its pictures start and end. */
#ifndef SACCADE_OUTPUT_ORIGINAL_H
#define SACCADE_OUTPUT_ORIGINAL_H

#include "stages/output/encode/video/sound.h"

#include <limits.h>
#include <saccade/types.h>

#define TIME_BASE_NS ((AVRational){1, 1000000000})

/* Times are the output's. All zeros is no original, for which the calls do nothing. */
typedef struct {
    char path[PATH_MAX];
    AVFormatContext *format;
    const AVStream *video;
    int64_t origin_ns;                        /* the original's own time when the output's is 0 */
    int64_t first_picture_ns;                 /* sound may start before it */
    int64_t last_picture_ns, pictures_end_ns; /* as far as it has been read */
    sound_track *tracks;                      /* one for each stream that it had at first */
    unsigned track_count;
    AVPacket *packet;
    bool packet_waits;
} original_file;

/* Adds the sound's streams to `output`, and names in `left_out` a codec that it cannot add. */
saccade_status original_open(original_file *original, const char *path, const char **left_out,
                             AVFormatContext *output, saccade_error *error);

/* Copies the sound that comes before `time_ns`. */
saccade_status original_copy_sound(original_file *original, int64_t time_ns, saccade_error *error);

/* After the output's last picture, at `last_ns`, which is expected to last until `*end_ns`. If that
 * was the original's last too, it copies all the remaining sound and corrects `*end_ns`. */
saccade_status original_finish(original_file *original, int64_t last_ns, int64_t *end_ns,
                               saccade_error *error);
void original_close(original_file *original);

#endif

/* Visits: someone arrives, stays in view, may cross lines, and leaves. docs/visits.md describes
 * them. */
#ifndef SACCADE_VISIT_H
#define SACCADE_VISIT_H

#include <saccade/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SACCADE_MAX_ZONES 16     /* of one source */
#define SACCADE_MAX_ZONE_NAME 63 /* bytes */
#define SACCADE_MAX_LINES 16     /* of one source; named like zones */
#define SACCADE_CROP_SIDE 112

typedef enum saccade_visit_event {
    SACCADE_VISIT_ARRIVED = 0,
    SACCADE_VISIT_LEFT
} saccade_visit_event;

/* A frame in which someone was seen. */
typedef struct saccade_sighting {
    uint64_t frame;
    int64_t utc_ns;   /* since 1970 */
    int64_t media_ns; /* the source's own timestamp */
} saccade_sighting;

/* One event, with what is known of its visit so far. It may be copied by assignment: the strings
 * that it points to last as long as the pipeline. */
typedef struct saccade_visit {
    saccade_visit_event event;
    uint32_t id; /* its head's and face's; those of stills have none, and are numbered from 1 */
    const char *source;
    size_t source_index;
    const char *file; /* a still's path, else NULL */
    saccade_sighting first, last, best;
    int64_t duration_ns;    /* from `first` to `last`, by the source's timestamps */
    saccade_face best_face; /* if `is_faceless`, its head's box, score and id, and zeros */
    const char *zones[SACCADE_MAX_ZONES]; /* those that it has been in, as it entered them */
    size_t zone_count;
    const char *crop_folder;         /* on leaving, with the setting "crops"; else NULL */
    char crop_name[128];             /* the picture's name in that folder */
    uint64_t run;                    /* random, and the same for all events of one pipeline */
    uint32_t is_faceless;            /* nonzero if no face was seen yet */
    uint32_t best_index;             /* among the faces of the frame `best`, or its heads */
    struct saccade_text_ring *notes; /* these two are for saccade_visit_notes */
    uint64_t notes_serial;
    uint64_t reserved[4]; /* so that visits can grow without moving in an array */
} saccade_visit;

/* Looking from a line's first point to its second, `in` is from left to right. */
typedef enum saccade_direction {
    SACCADE_DIRECTION_IN = 0,
    SACCADE_DIRECTION_OUT
} saccade_direction;

/* Someone crossed a line. Its strings last as long as the pipeline. */
typedef struct saccade_crossing {
    uint32_t id; /* their visit's */
    saccade_direction direction;
    const char *source;
    size_t source_index;
    const char *line;
    saccade_sighting at;
    uint64_t run;
    uint64_t in, out; /* the line's counts, with this crossing */
    uint64_t reserved[4];
} saccade_crossing;

typedef struct saccade_line_count {
    const char *line;
    uint64_t in, out; /* since the run began */
} saccade_line_count;

/* Writes the event as one line of JSON, with no newline. Like snprintf, it returns the whole
 * length even if `size` cuts it short; 0 if memory ran out. */
SACCADE_API size_t saccade_visit_json(const saccade_visit *visit, char *text, size_t size);
SACCADE_API size_t saccade_crossing_json(const saccade_crossing *crossing, char *text, size_t size);

/* Likewise writes what the user's stages answered for the frame `best`, as an object with their
 * names as keys. 0 if they gave nothing, or if the source has had 1,024 such events since. */
SACCADE_API size_t saccade_visit_notes(const saccade_visit *visit, char *text, size_t size);

#ifdef __cplusplus
}
#endif

#endif

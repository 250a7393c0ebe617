/* Visits: a face arrives, stays in view, and leaves. docs/visits.md describes them. */
#ifndef SACCADE_VISIT_H
#define SACCADE_VISIT_H

#include <saccade/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SACCADE_MAX_ZONES 16     /* of one source */
#define SACCADE_MAX_ZONE_NAME 63 /* bytes */
#define SACCADE_CROP_SIDE 112

typedef enum saccade_visit_event {
    SACCADE_VISIT_ARRIVED = 0,
    SACCADE_VISIT_LEFT
} saccade_visit_event;

/* A frame in which a visit's face was seen. */
typedef struct saccade_sighting {
    uint64_t frame;
    int64_t utc_ns;   /* since 1970 */
    int64_t media_ns; /* the source's own timestamp */
} saccade_sighting;

/* One event, with what is known of its visit so far. It may be copied by assignment: the strings
 * that it points to last as long as the pipeline. */
typedef struct saccade_visit {
    saccade_visit_event event;
    uint32_t id; /* its face's; the faces of stills have none, and are numbered from 1 */
    const char *source;
    size_t source_index;
    const char *file; /* a still's path, else NULL */
    saccade_sighting first, last, best;
    int64_t duration_ns; /* from `first` to `last`, by the source's timestamps */
    saccade_face best_face;
    const char *zones[SACCADE_MAX_ZONES]; /* those that it has been in, as it entered them */
    size_t zone_count;
    const char *crop_folder; /* on leaving, with the setting "crops"; else NULL */
    char crop_name[128];     /* the picture's name in that folder */
    uint64_t reserved[8];    /* so that visits can grow without moving in an array */
} saccade_visit;

/* Writes the event as one line of JSON, with no newline. Like snprintf, it returns the whole
 * length even if `size` cuts it short; 0 if memory ran out. */
SACCADE_API size_t saccade_visit_json(const saccade_visit *visit, char *text, size_t size);

#ifdef __cplusplus
}
#endif

#endif

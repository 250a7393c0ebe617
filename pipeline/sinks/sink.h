/* What a sink is: open, take a frame, flush, close. To add one, write a file in kinds/ that defines
 * its sink_kind, and give it a row in kinds.c. The runner does the queue, the thread and the
 * losses. */
#ifndef SACCADE_SINKS_SINK_H
#define SACCADE_SINKS_SINK_H

#include "pipeline/frame.h"

/* One of the run's sources, as sinks see it. */
typedef struct {
    const char *name;
    const saccade_settings *settings; /* its own; `source` there is fit for showing */
    const source *input;              /* NULL if its frames are pushed, or it did not open */
    const source_facts *facts;        /* NULL likewise */
    const char *location;             /* as the user gave it, with any password; or NULL */
    event_queue *events;              /* any thread may add to it */
    bool waits; /* it is unpaced, so a full queue holds it up instead of losing anything */
} sink_source;

/* A kind opens once for each distinct target that the sources' settings name. */
typedef struct {
    const char *target;               /* the setting's value, with {source} filled in */
    int target_index;                 /* which of the kind's targets that is */
    const saccade_settings *settings; /* of the first source that it serves */
    const saccade_settings *for_all;  /* those that no source has changed */
    const sink_source *sources;       /* all of the run's, by a result's source_index */
    size_t source_count, first_source;
    uint64_t served; /* a bit for each source whose frames it gets */
    bool is_shared;  /* the run has several sources, and this target is not one source's own */
    const saccade_report *report; /* of the whole run so far; any thread may read it */
    event_queue *notices;         /* for what the user should hear of no one source */

    void *state;      /* the kind's own */
    byte_buffer text; /* with SINK_TEXT, what open, take and close append for the file */
    /* With SINK_TEXT, during `take`: the file has no text of the frame's source yet, and the text
     * of that source's last frame was lost. */
    bool begins_source, follows_loss;
    bool ends_in_loss; /* with SINK_CAPTURED, at the close: the last frame was lost; this one */
    frame_timing last_lost;
} sink;

typedef enum {
    /* `take` runs on the sink's own thread, and the frame is its to read until it returns. */
    SINK_FRAMES = 0,
    /* `take` runs at once on the detector's thread, must not block, and appends to `text`. The
     * runner writes that to the target. If the file was moved away, a flush closes and opens. */
    SINK_TEXT,
    /* Like SINK_FRAMES, but it gets a copy of every frame that was read, before detection. */
    SINK_CAPTURED,
    /* It takes no frames, and writes at a flush and at the close. */
    SINK_SUMMARY
} sink_feed;

/* What a sink writes at its path. That decides what it may replace, and whether it can run beside
 * redaction. */
typedef enum {
    WRITES_TEXT = 0,
    WRITES_PICTURES, /* in any form of picture_writer.h, with the frames' masks */
    WRITES_PLANES,
    WRITES_CROPS,
    WRITES_RECORDING
} sink_writes;

/* Calls other than `take` may be NULL. An error from any of them ends the run. */
typedef struct {
    const char *setting;
    size_t offset;    /* of its setting_text in saccade_settings; an empty one is off */
    int more_targets; /* setting_texts that follow that one */
    bool is_address;  /* its target is not a path */
    bool can_share;   /* one target can serve several sources; else each needs {source} */
    sink_writes writes;
    bool keeps_names; /* in a folder, a still's picture takes its name and not its number */
    bool appends;     /* with SINK_TEXT, to the lines of earlier runs */

    sink_feed feed;
    int queue_frames; /* of each source, that may wait for `take`, the one being taken included */
    int kept_frames;  /* of each source, that it keeps by frame_retain after `take` */
    const char *loss_event; /* counts the frames that found the queue full; a literal, or NULL */

    /* Refuses a target before any sink has opened or any folder is made. */
    saccade_status (*check)(const sink *self, saccade_error *error);
    /* Before the run is sure to start, so it must leave earlier outputs as they are until the first
     * frame. It is closed even if this fails. */
    saccade_status (*open)(sink *self, saccade_error *error);
    /* On an unpaced source's thread, before each read: waits for a queue of the kind's own. */
    void (*wait_for_room)(sink *self);
    /* With SINK_FRAMES: sees every frame, dropped ones too, on the detector's thread, and must not
     * block. NULL wants those that have pixels. */
    bool (*wants)(sink *self, const saccade_frame *frame);
    saccade_status (*take)(sink *self, const saccade_frame *frame, saccade_error *error);
    /* When a source ends: the leavings of its open visits, which no frame carries. It runs on the
     * detector's thread, must not block, and with SINK_TEXT appends to `text`. */
    void (*take_last_visits)(sink *self, const saccade_visit *visits, size_t count);
    /* On the sink's own thread, when the user asks. */
    saccade_status (*flush)(sink *self, saccade_error *error);
    /* After the last `take`. It releases the frames that it kept, and frees `state`. */
    saccade_status (*close)(sink *self, saccade_error *error);
} sink_kind;

/* In the order in which they are opened and closed, up to a NULL. */
extern const sink_kind *const SINK_KINDS[];

/* Puts a source's name for each {source} in a setting's value. */
saccade_status sink_fill_in_name(const char *pattern, const char *name, setting_text target,
                                 saccade_error *error);

/* A `close` for a kind whose state is one allocation. */
saccade_status sink_free_state(sink *self, saccade_error *error);

static inline bool sink_serves(const sink *self, size_t source_index) {
    return self->served >> source_index & 1;
}

#endif

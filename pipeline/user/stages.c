#include "pipeline/user/stages.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "platform/os/library.h"
#include "platform/os/profile_range.h"
#include "stages/output/crop/align.h"

enum {
    STACK_BYTES = 8 << 20 /* a main thread's, which interpreters and inference engines count on */
};

static saccade_status load_plugin(const named_stage *named, saccade_user_stage *stage,
                                  saccade_error *error) {
    /* It stays loaded, since CUDA and C++ leave handlers behind. A symbol that it lacks is to show
     * now, and not end the process in the middle of a run. */
    void *library = dlopen(named->path, RTLD_NOW | RTLD_LOCAL);
    const saccade_user_stage *plugin = library ? dlsym(library, "saccade_plugin") : NULL;
    if (!plugin)
        return FAIL(error, SACCADE_ERROR_USAGE, "cannot load the stage %s: %s", named->name,
                    dlerror());
    *stage = *plugin;
    return SACCADE_OK;
}

static saccade_status open_stage(user_stages *self, const named_stage *named,
                                 saccade_user_stage stage, const char *source_name,
                                 saccade_error *error) {
    saccade_error cause = {.message = "it gives no reason"};
    if (stage.open && stage.open(&stage.state, named->argument, source_name, &cause) != SACCADE_OK)
        return FAIL(error, SACCADE_ERROR_USAGE, "cannot open the stage %s: %.900s", named->name,
                    cause.message);
    self->blank_notes[self->count] =
        (saccade_note){.stage = named->name, .time_ns = SACCADE_NOT_MEASURED};
    self->stages[self->count++] = stage;
    self->open_count = self->count;
    self->box_count += stage.place == SACCADE_BEFORE_TRACKING;
    return SACCADE_OK;
}

static saccade_status open_stages(user_stages *self, const saccade_settings *settings,
                                  saccade_error *error) {
    static const saccade_stage_place PLACES[] = {SACCADE_BEFORE_TRACKING, SACCADE_AFTER_TRACKING};
    const user_stage_list *list = &settings->stages;
    saccade_user_stage found[SACCADE_MAX_STAGES] = {0};
    for (int index = 0; index < list->count; index++) {
        const named_stage *named = &list->stages[index];
        found[index] = named->calls;
        if (named->path[0])
            TRY(load_plugin(named, &found[index], error));
        if (!found[index].run || (unsigned)found[index].place > SACCADE_BEFORE_TRACKING)
            return FAIL(error, SACCADE_ERROR_USAGE,
                        "the stage %s has no function to run, or a place that is unknown",
                        named->name);
    }
    for (const saccade_stage_place *place = PLACES; place < PLACES + COUNT_OF(PLACES); place++)
        for (int index = 0; index < list->count; index++)
            if (found[index].place == *place)
                TRY(open_stage(self, &list->stages[index], found[index], settings->name, error));
    return SACCADE_OK;
}

saccade_status user_stages_open(user_stages *self, const saccade_settings *settings,
                                gpu_stream stream, const frame_pool *pool, event_fd *finished,
                                saccade_error *error) {
    const int count = settings->stages.count;
    if (!count)
        return SACCADE_OK;
    self->finished = finished;
    views_init(&self->work.views, stream, settings->quarter_turns);
    self->trial.memory.kind = pool->frames[0].picture.memory.kind;
    TRY(work_open(&self->work, count, error));
    for (saccade_frame *frame = pool->frames; frame < pool->frames + pool->count; frame++)
        if (!bytes_reserve(&frame->note_text, (size_t)count * (SACCADE_MAX_NOTE_BYTES + 1)))
            return FAIL_MEMORY(error, "the stages' notes");
    return open_stages(self, settings, error);
}

static void close_stages(user_stages *self) {
    while (self->open_count > 0) {
        const saccade_user_stage *stage = &self->stages[--self->open_count];
        if (stage->close)
            stage->close(stage->state);
    }
}

/* A face in the middle, so that a recogniser has something to load its kernels for. */
static void make_up_face(stage_work *work) {
    saccade_result result = work->result;
    const float side = (float)min_int(result.width, result.height) / 4;
    saccade_face face = {.x = ((float)result.width - side) / 2,
                         .y = ((float)result.height - side) / 2,
                         .width = side,
                         .height = side};
    for (int point = 0; point < SACCADE_LANDMARKS; point++) {
        face.landmarks[point][0] = face.x + ALIGNED_LANDMARKS[point][0] * side / SACCADE_CROP_SIDE;
        face.landmarks[point][1] = face.y + ALIGNED_LANDMARKS[point][1] * side / SACCADE_CROP_SIDE;
    }
    result.faces = &face;
    result.face_count = 1;
    result.head_count = 0;
    work_take_result(work, &result, NULL);
}

/* A stage's time runs from the end of the one before, so that waking the thread counts too. */
static void run_stages(user_stages *self) {
    stage_work *work = &self->work;
    saccade_error cause;
    for (int index = self->first; index < self->end && self->failure.status == SACCADE_OK;
         index++) {
        saccade_note *note = &work->notes[index];
        const int64_t since_ns = self->ended_ns;
        self->current = index;
        if (!work->frame)
            make_up_face(work);
        profile_range_begin(note->stage);
        const saccade_status status = work_call_stage(work, index, &self->stages[index], &cause);
        profile_range_end();
        self->ended_ns = clock_now_ns();
        note->time_ns = self->ended_ns - since_ns;
        if (work->frame && (status != SACCADE_OK || work->is_abandoned))
            error_write(&self->failure, SACCADE_ERROR_FRAME, "stage %s: %s", note->stage,
                        cause.message);
    }
}

static void run_job(user_stages *self) {
    const bool is_warm_up = !self->work.frame;
    for (int run = 0; run < self->runs && !self->work.is_abandoned; run++) {
        const int64_t cpu_ns = is_warm_up ? clock_thread_cpu_ns() : 0;
        if (is_warm_up)
            views_begin_frame(&self->work.views, &self->trial);
        run_stages(self);
        if (is_warm_up)
            self->cpu_ns = clock_thread_cpu_ns() - cpu_ns;
    }
}

static bool change_state(user_stages *self, stages_state from, stages_state to) {
    return atomic_compare_exchange_strong(&self->state, &from, to);
}

static void *work_until_ended(void *argument) {
    user_stages *self = argument;
    for (;;) {
        const bool was_ending = self->is_ending;
        const stages_state state = self->state;
        if (state == STAGES_IDLE || state == STAGES_DONE) {
            if (was_ending)
                break;
            if (self->spins)
                spin_pause();
            else
                event_fd_wait(&self->wake, FOR_EVER);
            continue;
        }
        run_job(self);
        if (!change_state(self, STAGES_WORKING, STAGES_DONE)) {
            frame_release(self->work.frame);
            if (!change_state(self, STAGES_STUCK, STAGES_IDLE))
                break;
        }
        event_fd_signal(self->finished);
    }
    close_stages(self);
    if (self->state == STAGES_ORPHANED) {
        pthread_detach(pthread_self());
        self->release(self->owner);
    }
    return NULL;
}

saccade_status user_stages_start_thread(user_stages *self, saccade_error *error) {
    if (!self->count)
        return SACCADE_OK;
    TRY(event_fd_open(&self->wake, error));
    self->worker.stack_bytes = STACK_BYTES;
    return thread_start(&self->worker, "saccade-stages", work_until_ended, self, error);
}

void user_stages_end(user_stages *self, void (*release)(void *owner), void *owner) {
    self->release = release;
    self->owner = owner;
    user_stages_abandon(self);
    if (change_state(self, STAGES_STUCK, STAGES_ORPHANED))
        return;
    self->is_ending = true;
    event_fd_signal(&self->wake);
    thread_join(&self->worker);
    close_stages(self);
    release(owner);
}

void user_stages_close(user_stages *self) {
    work_close(&self->work);
    source_frame_free(&self->trial);
    event_fd_close(&self->wake);
}

void user_stages_spin(user_stages *self, bool spins) {
    self->spins = spins && self->worker.started;
    if (self->spins)
        event_fd_signal(&self->wake);
}

static void begin_job(user_stages *self, saccade_frame *frame, int first, int end, int runs) {
    stage_work *work = &self->work;
    for (int index = first; index < self->count; index++)
        work->notes[index] = self->blank_notes[index];
    work->frame = frame;
    work->given.is_warm_up = !frame;
    work->is_abandoned = false;
    self->current = self->first = first;
    self->end = end;
    self->runs = runs;
    self->failure.status = SACCADE_OK;
    self->began_ns = self->ended_ns = clock_now_ns();
    if (!self->worker.started)
        run_job(self);
    self->state = self->worker.started ? STAGES_WORKING : STAGES_DONE;
    if (!self->spins)
        event_fd_signal(&self->wake);
}

saccade_status user_stages_begin(user_stages *self, saccade_frame *frame, saccade_stage_place place,
                                 saccade_error *error) {
    const bool before = place == SACCADE_BEFORE_TRACKING;
    const int first = before ? 0 : self->box_count;
    TRY(work_take_result(&self->work, &frame->result, error));
    if (first == 0)
        views_begin_frame(&self->work.views, &frame->picture);
    begin_job(self, frame_retain(frame), first, before ? self->box_count : self->count, 1);
    return SACCADE_OK;
}

/* The source goes on with its own frame, also if the warm-up outlasts the start. */
static saccade_status copy_picture(source_frame *copy, const source_frame *like,
                                   saccade_error *error) {
    const frame_pixels *pixels = &like->pixels;
    copy->encoding = like->encoding;
    copy->levels = like->levels;
    if (like->encoding != ENCODING_NONE) {
        bytes_clear(&copy->encoded);
        bytes_append(&copy->encoded, like->encoded.data, like->encoded.size);
        return copy->encoded.failed ? FAIL_MEMORY(error, "a frame to warm up on") : SACCADE_OK;
    }
    if (pixels_are_on_host(pixels))
        return pixels_copy(&copy->pixels, pixels, &copy->memory, pixels->image.stride, error);
    TRY(pixels_reserve(&copy->pixels, pixels, &copy->memory, pixels->image.stride, error));
    memset(copy->memory.host, 0, copy->memory.capacity);
    return SACCADE_OK;
}

saccade_status user_stages_begin_warm_up(user_stages *self, const source_frame *like,
                                         saccade_result named, int runs, saccade_error *error) {
    const bool sideways = self->work.views.quarter_turns % 2;
    named.width = sideways ? like->full_height : like->full_width;
    named.height = sideways ? like->full_width : like->full_height;
    TRY(copy_picture(&self->trial, like, error));
    TRY(work_take_result(&self->work, &named, error));
    begin_job(self, NULL, 0, self->count, runs);
    return SACCADE_OK;
}

saccade_status user_stages_collect(user_stages *self, saccade_error *error) {
    if (!change_state(self, STAGES_DONE, STAGES_IDLE))
        return SACCADE_AGAIN;
    frame_release(self->work.frame);
    const saccade_error *failure = &self->failure;
    return failure->status == SACCADE_OK ? SACCADE_OK
                                         : FAIL(error, failure->status, "%s", failure->message);
}

void user_stages_give_notes(const user_stages *self, saccade_frame *frame) {
    char *text = (char *)frame->note_text.data;
    for (int index = 0; index < self->count; index++) {
        saccade_note *note = &frame->notes[index];
        *note = self->work.notes[index];
        if (!note->json)
            continue;
        const size_t size = self->work.note_texts[index].size + 1;
        note->json = memcpy(text, note->json, size);
        text += size;
    }
    frame->result.notes = frame->notes;
}

int64_t user_stages_time_ns(const user_stages *self) {
    int64_t sum_ns = 0;
    for (int index = 0; index < self->count; index++)
        sum_ns += later_ns(self->work.notes[index].time_ns, 0);
    return sum_ns;
}

bool user_stages_abandon(user_stages *self) {
    if (!change_state(self, STAGES_WORKING, STAGES_STUCK))
        return false;
    self->work.is_abandoned = true;
    event_fd_signal(&self->wake);
    return true;
}

#include "pipeline/engine/backend.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "stages/detect/cpu/cpu_network.h"
#include "stages/gradient/gradient.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_DEFAULT_THREADS = 8
};

typedef struct {
    backend base;
    instruction_set isa;
    shared_buffer scratch;
    size_t scratch_bytes; /* for each thread */
} cpu_backend;

/* Between two of a frame's steps, the workers may turn to another lane. */
typedef struct {
    backend_lane base;
    shared_buffer work;
    cpu_tensors tensors[MAX_LEVELS][MAX_PASSES];
    saccade_stage stage; /* of the next step, and in the last stage its place: */
    int pass, chain;
} cpu_lane;

/* One step of a frame, which the threads take in pieces. */
typedef struct {
    const cpu_backend *self;
    const void *job;
} step;

static void grayscale_piece(void *context, int piece, int worker) {
    const step *work = context;
    const grayscale_job *job = work->job;
    (void)worker;
    grayscale_rows(work->self->isa, job, piece * TILE_SIDE,
                   min_int((piece + 1) * TILE_SIDE, job->gray.height));
}

static void binarize_piece(void *context, int piece, int worker) {
    const step *work = context;
    (void)worker;
    binarize_tile_rows(work->self->isa, work->job, piece, piece + 1);
}

static void gradient_piece(void *context, int piece, int worker) {
    const step *work = context;
    (void)worker;
    gradient_tile_rows(work->self->isa, work->job, piece, piece + 1);
}

static void chain_piece(void *context, int piece, int worker) {
    const step *work = context;
    cpu_chain_run_piece(work->job, piece,
                        work->self->scratch.host + work->self->scratch_bytes * (size_t)worker);
}

static void run_step(const cpu_backend *self, worker_task task, const void *job, int pieces) {
    workers_run(self->base.facts.workers, task, &(step){self, job}, pieces);
}

static void run_grayscale(const cpu_backend *self, const grayscale_job *job) {
    run_step(self, grayscale_piece, job, divide_up(job->gray.height, TILE_SIDE));
}

static void run_measures(const cpu_backend *self, const level *running, saccade_stage stage) {
    binarize_job binarize = running->binarize;
    const gradient_job gradient = {
        .gray = binarize.gray, .tiles = binarize.tiles, .magnitude = running->magnitude};
    if (stage == SACCADE_STAGE_BINARIZE) {
        binarize_begin(&binarize);
        run_step(self, binarize_piece, &binarize, binarize.tiles.rows);
    } else {
        run_step(self, gradient_piece, &gradient, binarize.tiles.rows);
    }
}

/* One chain of one pass, with what goes before the first and after the last. True at the end. */
static bool run_next_chain(const cpu_backend *self, cpu_lane *lane, const lane_job *job) {
    const network *net = self->base.net;
    const level *running = job->level;
    const level_pass *pass = &running->passes[lane->pass];
    const cpu_tensors *tensors = &lane->tensors[job->index][lane->pass];
    if (lane->chain == 0 && lane->pass > 0) {
        run_grayscale(self, &pass->shrink);
    } else if (lane->chain == 0) {
        gate_run(&running->gate);
        if (!running->pass_count ||
            (running->gate.seen.data && !running->gate.exchange->refreshed_tiles))
            return true;
    }
    const cpu_chain work = cpu_chain_of(net, tensors, &pass->network, lane->chain, self->isa,
                                        self->base.facts.threads);
    run_step(self, chain_piece, &work, work.piece_count);
    if (++lane->chain < net->chain_count)
        return false;
    cpu_find_candidates(net, tensors, &pass->network);
    lane->chain = 0;
    return ++lane->pass == running->pass_count;
}

/* True after the frame's last step. */
static bool run_next_step(cpu_lane *lane, const lane_job *job) {
    const cpu_backend *self = (cpu_backend *)lane->base.owner;
    const saccade_stage stage = lane->stage;
    const int64_t start_ns = clock_now_ns();
    bool done = false;
    if (stage == SACCADE_STAGE_DETECT)
        done = run_next_chain(self, lane, job);
    else if (stage != SACCADE_STAGE_GRAYSCALE)
        run_measures(self, job->level, stage);
    else if (!job->level->reads_source)
        run_grayscale(self, &job->level->grayscale);
    lane->stage = stage < SACCADE_STAGE_GRADIENT ? stage + 1 : SACCADE_STAGE_DETECT;
    int64_t *took_ns = &job->frame->result.stage_ns[stage];
    *took_ns = (*took_ns > 0 ? *took_ns : 0) + clock_now_ns() - start_ns;
    return done;
}

static saccade_status submit(backend_lane *base, const lane_job *job, saccade_error *error) {
    cpu_lane *lane = (cpu_lane *)base;
    (void)error;
    level_bind(job->level, job->image.data);
    level_bind_dumps(job->level, job->frame->dumps);
    lane->stage = SACCADE_STAGE_GRAYSCALE;
    lane->pass = lane->chain = 0;
    return SACCADE_OK;
}

static saccade_status collect(backend_lane *base, const lane_job *job, bool to_the_end,
                              saccade_error *error) {
    (void)error;
    while (!run_next_step((cpu_lane *)base, job))
        if (!to_the_end)
            return SACCADE_AGAIN;
    return SACCADE_OK;
}

static void place(backend_lane *base, const level *levels, int level_count, const lane_job *like,
                  arena *work) {
    cpu_lane *lane = (cpu_lane *)base;
    (void)like;
    for (int index = 0; index < level_count; index++)
        for (int pass = 0; pass < levels[index].pass_count; pass++) {
            const plane gray = levels[index].passes[pass].network.gray;
            cpu_tensors_place(&lane->tensors[index][pass], base->owner->net, gray.width,
                              gray.height, work);
        }
}

static saccade_status reserve(backend_lane *base, size_t size, size_t zeroed, uint8_t **work,
                              saccade_error *error) {
    cpu_lane *lane = (cpu_lane *)base;
    TRY(shared_buffer_reserve(&lane->work, size, error));
    *work = memset(lane->work.host, 0, zeroed);
    return SACCADE_OK;
}

static saccade_status open_lane(backend *base, backend_lane **opened, saccade_error *error) {
    cpu_lane *lane = calloc(1, sizeof *lane);
    if (!lane)
        return FAIL_MEMORY(error, "the CPU back end");
    lane->base.owner = base;
    *opened = &lane->base;
    return SACCADE_OK;
}

static void close_lane(backend_lane *base) {
    shared_buffer_free(&((cpu_lane *)base)->work);
    free(base);
}

static void close_backend(backend *base) {
    cpu_backend *self = (cpu_backend *)base;
    workers_close(base->facts.workers);
    shared_buffer_free(&self->scratch);
    free(self);
}

/* One core is left for capture and the sinks. */
static int default_threads(const saccade_settings *settings) {
    const int chosen = CPU_COUNT(&settings->cpus), usable = cpu_usable_cores();
    return clamp_int((chosen ? min_int(chosen, usable) : usable) - 1, 1, MOST_DEFAULT_THREADS);
}

saccade_status backend_open_cpu(const saccade_settings *settings, const network *net,
                                backend **opened, saccade_error *error) {
    static const backend_calls calls = {.open_lane = open_lane,
                                        .close_lane = close_lane,
                                        .place = place,
                                        .reserve = reserve,
                                        .submit = submit,
                                        .collect = collect,
                                        .close = close_backend};
    cpu_backend *self = calloc(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error, "the CPU back end");
    *opened = &self->base;
    self->isa = settings->kernels == KERNELS_PORTABLE ? ISA_SCALAR : cpu_best_isa();
    const int threads = settings->threads ? settings->threads : default_threads(settings);
    self->base = (backend){.calls = &calls,
                           .net = net,
                           .facts = {.backend = "cpu",
                                     .kernels = isa_name(self->isa),
                                     .memory = "host",
                                     .threads = threads}};
    self->scratch_bytes = cpu_scratch_bytes(net);
    TRY(shared_buffer_reserve(&self->scratch, self->scratch_bytes * (size_t)threads, error));
    if (self->scratch.host) /* no network needs none */
        memset(self->scratch.host, 0, self->scratch.capacity);
    return workers_open(threads, &self->base.facts.workers, error);
}

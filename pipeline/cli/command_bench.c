/* saccade bench: latency by back end, memory mode, size and pace, as a table and one JSON file. */
#include "commands.h"
#include "flags.h"

#include <errno.h>
#include <saccade/bench.h>
#include <saccade/saccade.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char USAGE[] =
    "Usage: saccade bench [options]\n"
    "       saccade bench --baseline OLD.json NEW.json\n"
    "\n"
    "Measures the time from a gray or MJPEG frame in host memory to its faces, on a drawn scene\n"
    "with the gate off, and saves the figures with a description of this machine. With h264, "
    "hevc,\n"
    "--sources or --video, it finds how many cameras hold their deadlines. A LIST has commas.\n\n";
static const char STATUSES[] = "\nExit status: 0 done, 1 a case could not run or the file could "
                               "not be written, 2 wrong usage.\n";

enum {
    MAX_CHOICES = 16,
    CHOICE_BYTES = 24
};

typedef struct {
    char items[MAX_CHOICES][CHOICE_BYTES];
    int count;
    bool (*is_choice)(const char *item);
} choices;

typedef struct {
    choices inputs, backends, memories, sizes, paces;
    int64_t frames;  /* 0: by the clock */
    int64_t sources; /* 0: not asked */
    const char *jpeg, *video, *model, *output, *baseline, *compared;
    FILE *table;
    saccade_bench *results;
    int failures;
} bench;

static bool parse_size(const char *text, int *width, int *height) {
    char spare;
    return sscanf(text, "%5dx%5d%c", width, height, &spare) == 2 && *width > 0 && *height > 0 &&
           *width <= SACCADE_MAX_SIDE && *height <= SACCADE_MAX_SIDE &&
           *width * *height <= SACCADE_MAX_PIXELS;
}

static bool parse_pace(const char *text, double *fps) {
    char *end;
    *fps = strtod(text, &end);
    return strcmp(text, "none") == 0 || (!*end && *fps >= 0.1 && *fps <= 1e6);
}

static bool read_choices(const char *text, void *target) {
    choices *list = target;
    for (;; text++) {
        const size_t length = strcspn(text, ",");
        if (list->count == MAX_CHOICES || length >= CHOICE_BYTES)
            return false;
        if (!list->is_choice(memcpy(list->items[list->count++], text, length)))
            return false;
        text += length;
        if (!*text)
            return true;
    }
}

static bool is_input(const char *item) {
    return !strcmp(item, "gray") || !strcmp(item, "mjpeg") || !strcmp(item, "h264") ||
           !strcmp(item, "hevc");
}

static bool is_backend(const char *item) {
    return !strcmp(item, "cuda") || !strcmp(item, "cpu");
}

static bool is_memory(const char *item) {
    return !strcmp(item, "managed") || !strcmp(item, "pinned") || !strcmp(item, "device");
}

static bool is_size(const char *item) {
    return parse_size(item, &(int){0}, &(int){0});
}

static bool is_pace(const char *item) {
    return parse_pace(item, &(double){0});
}

static bool read_frames(const char *text, void *count) {
    return flag_read_count(text, count) && *(int64_t *)count > 0;
}

static bool read_sources(const char *text, void *count) {
    return read_frames(text, count) && *(int64_t *)count <= SACCADE_MAX_SOURCES;
}

/* The last one given counts. */
static bool read_path(const char *text, void *path) {
    *(const char **)path = text;
    return true;
}

/* SACCADE_END once it has printed the help. */
static saccade_status parse_arguments(int argc, char **argv, bench *run, saccade_error *error) {
    const flag flags[] = {
        {.name = "input",
         .value = "LIST",
         .meaning = "any of gray, mjpeg, h264 and hevc (gray,mjpeg)",
         .takes = "gray, mjpeg, h264 or hevc",
         .read = read_choices,
         .target = &run->inputs},
        {.name = "backend",
         .value = "LIST",
         .meaning = "any of cuda and cpu (those that work here)",
         .takes = "cuda or cpu",
         .read = read_choices,
         .target = &run->backends},
        {.name = "memory",
         .value = "LIST",
         .meaning = "any of managed, pinned and device (all, but managed only if integrated)",
         .takes = "managed, pinned or device",
         .read = read_choices,
         .target = &run->memories},
        {.name = "size",
         .value = "LIST",
         .meaning = "frame sizes (640x480,1280x720,1920x1080)",
         .takes = "sizes such as 640x480, within a frame's limits",
         .read = read_choices,
         .target = &run->sizes},
        {.name = "pace",
         .value = "LIST",
         .meaning = "frames a second, or none for flat out (none,30)",
         .takes = "rates from 0.1, or none",
         .read = read_choices,
         .target = &run->paces},
        {.name = "frames",
         .value = "N",
         .meaning = "how many in each case (what fits in 2 s, from 10 to 2000)",
         .takes = "a count from 1",
         .read = read_frames,
         .target = &run->frames},
        {.name = "jpeg",
         .value = "FILE",
         .meaning = "the MJPEG frame, in place of the drawn ones",
         .takes = "a file",
         .read = read_path,
         .target = &run->jpeg},
        {.name = "sources",
         .value = "N",
         .meaning = "whether so many cameras hold (of h264 at 1920x1080 and 30 fps)",
         .takes = "a count from 1 to 64",
         .read = read_sources,
         .target = &run->sources},
        {.name = "video",
         .value = "FILE",
         .meaning = "a clip of your camera, in place of the drawn ones",
         .takes = "a file",
         .read = read_path,
         .target = &run->video},
        {.name = "baseline",
         .value = "OLD.json",
         .meaning = "compare each case with an earlier bench file",
         .takes = "a file",
         .read = read_path,
         .target = &run->baseline},
        {.name = "model",
         .value = "FILE.onnx",
         .meaning = "another model than the built-in one",
         .takes = "a file",
         .read = read_path,
         .target = &run->model},
        {.name = "output",
         .value = "FILE",
         .meaning = "the JSON file; - for standard output (saccade-bench.json)",
         .takes = "a file",
         .read = read_path,
         .target = &run->output}};
    const size_t count = sizeof flags / sizeof *flags;
    if (flags_want_help(argc, argv)) {
        fputs(USAGE, stdout);
        flags_print_help(flags, count);
        fputs(STATUSES, stdout);
        return SACCADE_END;
    }
    const flag_reader reader = {
        .command = "bench", .flags = flags, .count = count, .next = argv + 1, .end = argv + argc};
    const saccade_status status =
        flags_parse(reader, &(word_list){.items = &run->compared, .capacity = 1}, error);
    if (run->compared && !run->baseline)
        return usage_error(error, "bench takes no source, so not %s; --video gives it a clip",
                           flags_is_url(run->compared) ? "a URL" : run->compared);
    return status;
}

static void choose_defaults(bench *run) {
    const saccade_gpu_kind gpu = saccade_doctor_gpu_kind();
    if (!run->inputs.count)
        read_choices(run->sources || run->video ? "h264" : "gray,mjpeg", &run->inputs);
    if (!run->backends.count) /* asking for a memory mode is asking for the GPU */
        read_choices(gpu != SACCADE_GPU_NONE || run->memories.count ? "cuda,cpu" : "cpu",
                     &run->backends);
    if (!run->memories.count)
        read_choices(gpu == SACCADE_GPU_INTEGRATED ? "managed,pinned,device" : "pinned,device",
                     &run->memories);
    if (!run->sizes.count)
        read_choices("640x480,1280x720,1920x1080", &run->sizes);
    if (!run->paces.count)
        read_choices("none,30", &run->paces);
}

static void print_finding(const saccade_finding *finding, void *table) {
    if (finding->health != SACCADE_HEALTHY)
        fprintf(table, "Note, %s: %s\n", finding->topic, finding->text);
}

static void run_case(bench *run, const saccade_bench_case *test, const char *pace) {
    saccade_bench_figures figures;
    saccade_error error;
    const bool ran = saccade_bench_run(run->results, test, &figures, &error) == SACCADE_OK;
    if (test->decode)
        fprintf(run->table, "on the %-4s ", test->decode);
    fprintf(run->table, "%-8s %-8s %5dx%-5d %5s", test->backend, test->memory ? test->memory : "-",
            figures.width, figures.height, pace);
    if (ran) {
        fprintf(run->table, " %7llu %9.3f %9.3f %9.3f\n", (unsigned long long)figures.frames,
                (double)figures.p50_ns / 1e6, (double)figures.p99_ns / 1e6,
                (double)figures.max_ns / 1e6);
    } else {
        saccade_text_make_printable(error.message);
        fprintf(run->table, "  %s\n", error.message);
        run->failures++;
    }
    fflush(run->table);
}

static void run_paces(bench *run, saccade_bench_case test) {
    for (int pace = 0; pace < run->paces.count; pace++) {
        parse_pace(run->paces.items[pace], &test.fps);
        run_case(run, &test, run->paces.items[pace]);
    }
}

/* On the GPU, gray frames take each memory mode. MJPEG ones take the first, and each decoder. */
static void run_backend(bench *run, saccade_bench_case test, bool mjpeg) {
    const bool on_gpu = strcmp(test.backend, "cuda") == 0;
    const int variants = !on_gpu ? 1 : mjpeg ? 2 : run->memories.count;
    for (int variant = 0; variant < variants; variant++) {
        test.memory = on_gpu ? run->memories.items[mjpeg ? 0 : variant] : NULL;
        test.decode = !mjpeg ? NULL : on_gpu && variant == 0 ? "gpu" : "cpu";
        run_paces(run, test);
    }
}

static void run_input(bench *run, bool mjpeg) {
    fprintf(run->table, "%s%-8s %-8s %-11s %5s %7s %9s %9s %9s\n", mjpeg ? "\nMJPEG       " : "",
            "back end", "memory", "   size", "pace", "frames", "p50 ms", "p99 ms", "max ms");
    saccade_bench_case test = {.frames = (uint64_t)run->frames,
                               .jpeg_path = mjpeg ? run->jpeg : NULL};
    for (int size = 0; size < (test.jpeg_path ? 1 : run->sizes.count); size++) {
        if (!test.jpeg_path)
            parse_size(run->sizes.items[size], &test.width, &test.height);
        for (int backend = 0; backend < run->backends.count; backend++) {
            test.backend = run->backends.items[backend];
            run_backend(run, test, mjpeg);
        }
    }
}

static void run_capacity(bench *run, const saccade_bench_streams *test) {
    saccade_bench_capacity found;
    saccade_error error;
    const char *name = test->video ? "the clip" : test->codec;
    if (saccade_bench_find_capacity(run->results, test, &found, &error) != SACCADE_OK) {
        saccade_text_make_printable(error.message);
        fprintf(run->table, "Sources of %s could not run: %s\n", name, error.message);
        run->failures++;
        return;
    }
    const char *decoder = !found.decode || !strcmp(found.decode, "cpu") ? "on the CPU"
                          : !strcmp(found.decode, "gpu")                ? "on the GPU"
                                                                        : "partly on the CPU";
    fprintf(run->table,
            "%s: %d source%s of %s %dx%d at %.4g fps, decoded %s, missed %llu of %llu frames; %s "
            "holds %s %d.\n",
            found.missed ? "No" : "Yes", test->sources, test->sources > 1 ? "s" : "", name,
            found.width, found.height, found.fps, decoder, (unsigned long long)found.missed,
            (unsigned long long)found.frames,
            strcmp(found.backend, "cuda") == 0 ? "the GPU" : "the CPU back end",
            found.most_sources < SACCADE_MAX_SOURCES ? "at most" : "the limit of",
            found.most_sources);
    fflush(run->table);
}

/* A search takes half a minute, so what was not asked for has one default: a camera's. */
static void run_capacities(bench *run, const bench *asked, const char *codec) {
    saccade_bench_streams test = {.codec = codec,
                                  .width = 1920,
                                  .height = 1080,
                                  .video = run->video,
                                  .sources = run->sources ? (int)run->sources : 1};
    /* A Jetson's decoder prints there. */
    saccade_reserve_standard_output();
    for (int backend = 0; !backend || backend < asked->backends.count; backend++)
        for (int memory = 0; !memory || memory < asked->memories.count; memory++)
            for (int size = 0; !size || (size < asked->sizes.count && !run->video); size++)
                for (int pace = 0; !pace || pace < asked->paces.count; pace++) {
                    test.backend = asked->backends.count ? asked->backends.items[backend] : NULL;
                    test.memory = asked->memories.count ? asked->memories.items[memory] : NULL;
                    if (asked->sizes.count)
                        parse_size(asked->sizes.items[size], &test.width, &test.height);
                    parse_pace(asked->paces.count ? asked->paces.items[pace] : "30", &test.fps);
                    test.seconds = test.fps > 0 ? (double)run->frames / test.fps : 0;
                    run_capacity(run, &test);
                }
}

/* Returns the bench file, or NULL if memory ran out. */
static char *run_all(bench *run) {
    run->results = saccade_bench_create(run->model, print_finding, run->table);
    if (!run->results)
        return NULL;
    const bench asked = *run;
    choose_defaults(run);
    bool ran_video = false;
    for (int index = 0; index < run->inputs.count; index++) {
        const char *input = run->inputs.items[index];
        const bool mjpeg = strcmp(input, "mjpeg") == 0;
        if (strcmp(input, "gray") == 0 || (mjpeg && !run->sources && !run->video)) {
            run_input(run, mjpeg);
        } else if (!ran_video) {
            run_capacities(run, &asked, input);
            ran_video = run->video != NULL;
        }
    }
    char *text = saccade_bench_render(run->results);
    saccade_bench_free(run->results);
    return text;
}

static saccade_status cannot_write(const bench *run, saccade_error *error) {
    snprintf(error->message, sizeof error->message, "cannot write %s: %s", run->output,
             strerror(errno));
    return error->status = SACCADE_ERROR_OUTPUT;
}

static saccade_status compare(const bench *run, const char *path, const char *text, FILE *shown,
                              saccade_error *error) {
    char *table;
    const saccade_status status = saccade_bench_compare(run->baseline, path, text, &table, error);
    if (status == SACCADE_OK && shown)
        fprintf(shown, "%s%s", text ? "\nAgainst the baseline:\n" : "", table);
    free(table);
    return status;
}

static bool is_same_file(const char *first, const char *second) {
    struct stat one, other;
    return first && stat(first, &one) == 0 && stat(second, &other) == 0 &&
           one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

static saccade_status measure(bench *run, FILE *standard_output, saccade_error *error) {
    const bool to_stdout = strcmp(run->output, "-") == 0;
    /* A baseline that cannot be read is refused before the wait. */
    if (run->baseline && compare(run, run->baseline, NULL, NULL, error) != SACCADE_OK)
        return error->status;
    if (is_same_file(run->baseline, run->output) || is_same_file(run->video, run->output))
        return usage_error(error, "bench would replace %s, which it reads; give another --output",
                           run->output);
    run->table = to_stdout ? stderr : standard_output;
    FILE *file = to_stdout ? standard_output : fopen(run->output, "w");
    if (!file)
        return cannot_write(run, error);
    char *text = run_all(run);
    const bool intact = text && fputs(text, file) != EOF;
    if (text && run->baseline && compare(run, run->output, text, run->table, error) != SACCADE_OK)
        run->failures++;
    free(text);
    if ((to_stdout ? fflush(file) : fclose(file)) != 0 || !intact)
        return cannot_write(run, error);
    if (!to_stdout)
        fprintf(run->table, "\nSaved in %s, the one file to send with a report on this machine.\n",
                run->output);
    snprintf(error->message, sizeof error->message, "cases that could not run: %d", run->failures);
    return error->status = run->failures ? SACCADE_ERROR_SYSTEM : SACCADE_OK;
}

int command_bench(int argc, char **argv) {
    bench run = {.inputs.is_choice = is_input,
                 .backends.is_choice = is_backend,
                 .memories.is_choice = is_memory,
                 .sizes.is_choice = is_size,
                 .paces.is_choice = is_pace,
                 .output = "saccade-bench.json"};
    saccade_error error;
    saccade_status status = parse_arguments(argc, argv, &run, &error);
    if (status == SACCADE_OK && run.compared) {
        status = compare(&run, run.compared, NULL, stdout, &error);
    } else if (status == SACCADE_OK) {
        FILE *own = fdopen(dup(STDOUT_FILENO), "w");
        status = measure(&run, own ? own : stdout, &error);
        if (own)
            fclose(own);
    }
    return status == SACCADE_OK || status == SACCADE_END ? EXIT_DONE : exit_status_for(&error);
}

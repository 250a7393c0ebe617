/* saccade bench: latency by back end, memory mode, size and pace, as a table and one JSON file. */
#include "commands.h"

#include <errno.h>
#include <getopt.h>
#include <saccade/bench.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char HELP[] =
    "Usage: saccade bench [options]\n"
    "\n"
    "Measures the time from a gray frame in host memory to its faces, on a drawn scene with the\n"
    "gate off, and saves the figures with a description of this machine. A LIST has commas.\n"
    "\n"
    "  --backend LIST     any of cuda and cpu (those that work here)\n"
    "  --memory LIST      any of managed, pinned and device (all, but managed only if integrated)\n"
    "  --size LIST        frame sizes (640x480,1280x720,1920x1080)\n"
    "  --pace LIST        frames a second, or none for flat out (none,30)\n"
    "  --frames N         how many in each case (what fits in 2 s, from 10 to 2000)\n"
    "  --model FILE.onnx  another model than the built-in one\n"
    "  --output FILE      the JSON file; - for standard output (saccade-bench.json)\n"
    "\n"
    "Exit status: 0 done, 1 a case could not run or the file could not be written, 2 wrong "
    "usage.\n";

enum {
    MAX_CHOICES = 16
};

typedef struct {
    const char *items[MAX_CHOICES];
    int count;
} choices;

typedef struct {
    bool wants_help;
    choices backends, memories, sizes, paces;
    long frames; /* 0: by the clock */
    const char *model, *output;
    FILE *table;
} bench;

__attribute__((format(printf, 3, 4))) static bool fail(saccade_error *error, saccade_status status,
                                                       const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error->status = status;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return false;
}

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

static bool is_choice(int key, const char *item) {
    saccade_bench_case scratch;
    switch (key) {
    case 'b':
        return !strcmp(item, "cuda") || !strcmp(item, "cpu");
    case 'm':
        return !strcmp(item, "managed") || !strcmp(item, "pinned") || !strcmp(item, "device");
    case 's':
        return parse_size(item, &scratch.width, &scratch.height);
    default:
        return parse_pace(item, &scratch.fps);
    }
}

/* Splits `text` in place. On failure `*wrong` is the item at fault. */
static bool add_choices(choices *list, int key, char *text, const char **wrong) {
    while (text) {
        *wrong = strsep(&text, ",");
        if (list->count == MAX_CHOICES || !is_choice(key, *wrong))
            return false;
        list->items[list->count++] = *wrong;
    }
    return true;
}

static bool set_option(bench *run, int key, char *value, const char **wrong) {
    char *end;
    *wrong = value;
    switch (key) {
    case 'b':
        return add_choices(&run->backends, key, value, wrong);
    case 'm':
        return add_choices(&run->memories, key, value, wrong);
    case 's':
        return add_choices(&run->sizes, key, value, wrong);
    case 'p':
        return add_choices(&run->paces, key, value, wrong);
    case 'f':
        run->frames = strtol(value, &end, 10);
        return !*end && run->frames > 0;
    case 'M':
        run->model = value;
        return *value;
    default:
        run->output = value;
        return *value;
    }
}

static bool parse_arguments(int argc, char **argv, bench *run, saccade_error *error) {
    static const struct option options[] = {{"backend", required_argument, NULL, 'b'},
                                            {"memory", required_argument, NULL, 'm'},
                                            {"size", required_argument, NULL, 's'},
                                            {"pace", required_argument, NULL, 'p'},
                                            {"frames", required_argument, NULL, 'f'},
                                            {"model", required_argument, NULL, 'M'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    const char *wrong;
    for (int key, index = 0; (key = getopt_long(argc, argv, ":h", options, &index)) != -1;) {
        if (key == 'h')
            run->wants_help = true;
        else if (key == ':' || key == '?')
            return fail(error, SACCADE_ERROR_USAGE, "%s %s; see saccade bench --help",
                        key == ':' ? "a value must follow" : "unknown option", argv[optind - 1]);
        else if (!set_option(run, key, optarg, &wrong))
            return fail(error, SACCADE_ERROR_USAGE,
                        "--%s cannot take \"%s\"; see saccade bench --help", options[index].name,
                        wrong);
    }
    return optind == argc ||
           fail(error, SACCADE_ERROR_USAGE, "bench takes no source, such as %s", argv[optind]);
}

static void choose_defaults(bench *run) {
    const saccade_gpu_kind gpu = saccade_doctor_gpu_kind();
    if (!run->backends.count) /* asking for a memory mode is asking for the GPU */
        run->backends = gpu != SACCADE_GPU_NONE || run->memories.count
                            ? (choices){{"cuda", "cpu"}, 2}
                            : (choices){{"cpu"}, 1};
    if (!run->memories.count)
        run->memories = gpu == SACCADE_GPU_INTEGRATED
                            ? (choices){{"managed", "pinned", "device"}, 3}
                            : (choices){{"pinned", "device"}, 2};
    if (!run->sizes.count)
        run->sizes = (choices){{"640x480", "1280x720", "1920x1080"}, 3};
    if (!run->paces.count)
        run->paces = (choices){{"none", "30"}, 2};
}

static void print_finding(const saccade_finding *finding, void *table) {
    if (finding->health != SACCADE_HEALTHY)
        fprintf(table, "Note, %s: %s\n", finding->topic, finding->text);
}

static bool run_case(saccade_bench *results, const saccade_bench_case *test, FILE *table) {
    saccade_bench_figures figures;
    saccade_error error;
    const bool ran = saccade_bench_run(results, test, &figures, &error) == SACCADE_OK;
    char pace[32] = "none";
    if (test->fps > 0)
        snprintf(pace, sizeof pace, "%g", test->fps);
    fprintf(table, "%-8s %-8s %5dx%-5d %5s", test->backend, test->memory ? test->memory : "-",
            test->width, test->height, pace);
    if (ran)
        fprintf(table, " %7llu %9.3f %9.3f %9.3f\n", (unsigned long long)figures.frames,
                (double)figures.p50_ns / 1e6, (double)figures.p99_ns / 1e6,
                (double)figures.max_ns / 1e6);
    else
        fprintf(table, "  %s\n", error.message);
    fflush(table);
    return ran;
}

/* Returns how many cases could not run. */
static int run_size(const bench *run, saccade_bench *results, const char *size) {
    saccade_bench_case test = {.frames = (uint64_t)run->frames};
    parse_size(size, &test.width, &test.height);
    int failures = 0;
    for (int backend = 0; backend < run->backends.count; backend++) {
        test.backend = run->backends.items[backend];
        const bool on_gpu = strcmp(test.backend, "cuda") == 0;
        for (int memory = 0; memory < (on_gpu ? run->memories.count : 1); memory++) {
            test.memory = on_gpu ? run->memories.items[memory] : NULL;
            for (int pace = 0; pace < run->paces.count; pace++) {
                parse_pace(run->paces.items[pace], &test.fps);
                failures += !run_case(results, &test, run->table);
            }
        }
    }
    return failures;
}

/* Returns the bench file, or NULL if memory ran out. */
static char *run_all(const bench *run, int *failures) {
    saccade_bench *results = saccade_bench_create(run->model, print_finding, run->table);
    if (!results)
        return NULL;
    fprintf(run->table, "%-8s %-8s %-11s %5s %7s %9s %9s %9s\n", "back end", "memory", "   size",
            "pace", "frames", "p50 ms", "p99 ms", "max ms");
    for (int size = 0; size < run->sizes.count; size++)
        *failures += run_size(run, results, run->sizes.items[size]);
    char *text = saccade_bench_render(results);
    saccade_bench_free(results);
    return text;
}

static bool measure(bench *run, saccade_error *error) {
    const bool to_stdout = strcmp(run->output, "-") == 0;
    run->table = to_stdout ? stderr : stdout;
    FILE *file = to_stdout ? stdout : fopen(run->output, "w");
    if (!file)
        return fail(error, SACCADE_ERROR_OUTPUT, "cannot write %s: %s", run->output,
                    strerror(errno));
    choose_defaults(run);
    int failures = 0;
    char *text = run_all(run, &failures);
    const bool intact = text && fputs(text, file) != EOF;
    free(text);
    if ((to_stdout ? fflush(stdout) : fclose(file)) != 0 || !intact)
        return fail(error, SACCADE_ERROR_OUTPUT, "cannot write %s: %s", run->output,
                    strerror(errno));
    if (!to_stdout)
        printf("\nSaved in %s, the one file to send with a report on this machine.\n", run->output);
    return !failures || fail(error, SACCADE_ERROR_SYSTEM, "cases that could not run: %d", failures);
}

int command_bench(int argc, char **argv) {
    bench run = {.output = "saccade-bench.json"};
    saccade_error error;
    bool done = parse_arguments(argc, argv, &run, &error);
    if (done && run.wants_help)
        fputs(HELP, stdout);
    else if (done)
        done = measure(&run, &error);
    return done ? EXIT_DONE : exit_status_for(&error);
}

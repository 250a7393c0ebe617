/* Every setting's values, and the INI files that hold them. */
#include "pipeline/settings/values.h"

#include "platform/base/inline.h"
#include "platform/os/clock.h"
#include "platform/os/realtime.h"
#include "stages/capture/source.h"
#include "tests/support/check.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static saccade_settings settings;
static saccade_error error;

static const saccade_settings *with(const char *name, const char *value) {
    settings = DEFAULT_SETTINGS;
    assert_ok(saccade_settings_set(&settings, name, value, &error));
    return &settings;
}

TEST(each_setting_of_the_source_reaches_its_field) {
    assert_string_equal(with("source", "a b.y4m")->source, "a b.y4m");
    assert_memory_equal(with("size", "1280 X 720")->size, ((int[]){1280, 720}), 2 * sizeof(int));
    assert_string_equal(with("format", "YUYV")->format, "YUYV");
    assert_true(with("fps", "25/2")->fps == 12.5);
    assert_int_equal(with("stride", "2048")->stride, 2048);
    assert_int_equal(with("range", "limited")->range, SACCADE_RANGE_LIMITED);
    assert_int_equal(with("rotate", "270")->quarter_turns, 3);
    assert_int_equal(with("raw-shift", "6")->raw_shift, 6);
    assert_int_equal(with("black-level", "0")->black_level, 0);
    assert_true(with("gamma", "2.5")->gamma == 2.5);
    assert_string_equal(with("control", "gain=3")->controls, "gain=3");
    assert_false(with("auto-exposure", "No")->auto_exposure);
    assert_int_equal(with("capture-io", "mmap")->capture_io, CAPTURE_IO_MMAP);
    assert_int_equal(with("capture-clock", "dequeue")->capture_clock, CAPTURE_CLOCK_DEQUEUE);
    assert_int_equal(with("camera-timeout", "2min")->camera_timeout_ns, 120 * NS_PER_S);
}

TEST(each_setting_of_detection_and_time_reaches_its_field) {
    assert_string_equal(with("model", "m.onnx")->model, "m.onnx");
    assert_true(with("Min_Score", ".25")->min_score == 0.25);
    assert_true(with("nms-iou", "50%")->nms_iou == 0.5);
    assert_int_equal(with("max-faces", "1e4")->max_faces, 10000);
    assert_true(with("scale", "1/4")->scale.number == 0.25 && settings.scale.word == 1);
    assert_true(with("binarize", "128")->binarize.number == 128 && settings.binarize.word == 2);
    assert_int_equal(with("gate", "false")->gate, CHOICE_OFF);
    assert_int_equal(with("gate-refresh", "0.5 s")->gate_refresh_ns, 500 * NS_PER_MS);
    assert_true(with("smooth", "1")->smooth);
    assert_int_equal(with("pace", "live")->pace.word, PACE_LIVE);
    assert_true(with("pace", "60")->pace.number == 60 && settings.pace.word == PACE_FIXED);
    assert_int_equal(with("frames", "5000000000")->frames, 5000000000);
    assert_int_equal(with("duration", "1h")->duration_ns, 3600 * NS_PER_S);
    assert_int_equal(with("loop", "0")->loops, 0);
    assert_int_equal(with("deadline", "500\xc2\xb5s")->deadline_ns, 500 * NS_PER_US);
    assert_int_equal(with("on-overload", "QUEUE")->on_overload, OVERLOAD_QUEUE);
    assert_true(with("max-miss-rate", "0")->max_miss_rate == 0);
    assert_int_equal(with("max-consecutive-misses", "0")->max_consecutive_misses, 0);
}

TEST(each_setting_of_machine_and_output_reaches_its_field) {
    assert_int_equal(with("backend", "cpu")->backend, BACKEND_CPU);
    assert_int_equal(with("memory", "pinned")->memory, MEMORY_PINNED);
    assert_int_equal(with("kernels", "wmma")->kernels, KERNELS_WMMA);
    assert_int_equal(with("threads", "64")->threads, 64);
    assert_int_equal(with("gpu-sms", "8")->gpu_sms, 8);
    assert_true(with("gpu-priority", "high")->gpu_high_priority);
    assert_int_equal(with("realtime", "98")->realtime_priority, 98);
    assert_int_equal(CPU_COUNT(&with("cpus", "2, 4-5")->cpus), 3);
    assert_true(with("lock-memory", "on")->lock_memory);
    assert_int_equal(with("wait", "sleep")->wait, WAIT_SLEEP);
    assert_string_equal(with("output", "-")->output, "-");
    assert_string_equal(with("report", "r.HTML")->reports[0], "r.HTML");
    assert_string_equal(with("trace", "t.json")->trace, "t.json");
    assert_string_equal(with("record", "r.nut")->record, "r.nut");
    assert_true(with("overwrite", "yes")->overwrite);
    assert_string_equal(with("annotate", "a.jpg")->annotate, "a.jpg");
    assert_string_equal(with("dump", "gradient=a=b")->dumps[DUMP_GRADIENT], "a=b");
}

static void assert_refused(const char *name, const char *value) {
    memcpy(&settings, &DEFAULT_SETTINGS, sizeof settings);
    if (saccade_settings_set(&settings, name, value, &error) != SACCADE_ERROR_USAGE)
        fail_msg("%s took \"%s\"", name, value);
    assert_contains(error.message, name);
    assert_memory_equal(&settings, &DEFAULT_SETTINGS, sizeof settings);
}

TEST(a_wrong_value_is_named_and_changes_nothing) {
    static const char *const WRONG[][2] = {
        {"size", "1280"},      {"size", "0x10"},   {"size", "8193x8192"},    {"size", "4x4x4"},
        {"fps", "0"},          {"fps", "nan"},     {"fps", "0x10"},          {"fps", "1/0"},
        {"fps", "29,97"},      {"rotate", "45"},   {"min-score", "60"},      {"min-score", "-0.1"},
        {"min-score", "0,6"},  {"max-faces", "0"}, {"max-faces", "1.5"},     {"max-faces", "5,000"},
        {"scale", "X"},        {"scale", "5"},     {"binarize", "256"},      {"binarize", "1.5"},
        {"pace", "FPS"},       {"deadline", "33"}, {"deadline", "0ms"},      {"deadline", "-1s"},
        {"deadline", "1e30h"}, {"frames", "0"},    {"loop", "-1"},           {"loop", "3e9"},
        {"realtime", "99"},    {"threads", "65"},  {"smooth", "maybe"},      {"backend", "yes"},
        {"control", "gain"},   {"control", "=1"},  {"report", "r.pdf"},      {"dump", "detect=d"},
        {"dump", "gradient="}, {"cpus", "3-1"},    {"no-such-setting", "1"},
    };
    for (size_t index = 0; index < COUNT_OF(WRONG); index++)
        assert_refused(WRONG[index][0], WRONG[index][1]);
    static char too_long[PATH_MAX + 1];
    memset(too_long, 'a', PATH_MAX);
    const saccade_setting_help *help;
    for (size_t index = 0; (help = saccade_settings_describe(index)); index++) {
        assert_refused(help->name, "");
        assert_refused(help->name, too_long);
    }
}

TEST(cpu_lists_are_read_and_written) {
    static const char *const LISTS[][2] = {
        {"0", "0"},     {"5,2, 3-4", "2-5"}, {"1,3-4,1023", "1,3-4,1023"},
        {"1024", NULL}, {"1,", NULL},        {"1-", NULL},
        {"-1", NULL},   {"1 2", NULL},       {"99999999999999999999", NULL}};
    for (size_t index = 0; index < COUNT_OF(LISTS); index++) {
        cpu_set_t cpus;
        char text[32], cut[4];
        assert_int_equal(cpu_list_parse(LISTS[index][0], &cpus), LISTS[index][1] != NULL);
        if (!LISTS[index][1])
            continue;
        cpu_list_format(&cpus, text, sizeof text);
        assert_string_equal(text, LISTS[index][1]);
        cpu_list_format(&cpus, cut, sizeof cut);
        text[sizeof cut - 1] = '\0';
        assert_string_equal(cut, text);
    }
}

static saccade_status load_bytes(const char *text, size_t size) {
    const int descriptor = memfd_create("settings", 0);
    require(write(descriptor, text, size) == (ssize_t)size);
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    settings = DEFAULT_SETTINGS;
    const saccade_status status = saccade_settings_load(&settings, path, &error);
    close(descriptor);
    return status;
}

static saccade_status load(const char *text) {
    return load_bytes(text, strlen(text));
}

TEST(files_as_editors_save_them) {
    static const char *const FILES[] = {
        "deadline=20ms\noutput=a#1;b c",
        "\xef\xbb\xbfversion = 1\r\n[time]\r\ndeadline = 20ms\r\n\r\noutput = a#1;b c \r\n",
        "; note\r# note = 1\r[a: b] ; c=d\r\tDeadline\t:\t20 ms ; why\r  output = a#1;b c # why\r",
        "\xc2\xa0\xc2\xa0loop=2\ndeadline\xc2\xa0=\xc2\xa0\x32\x30ms\xc2\xa0\noutput=a#1;b c",
        "deadline = 5s\ndeadline = '20ms'\noutput = \"a#1;b c\" ; why\n",
    };
    for (size_t index = 0; index < COUNT_OF(FILES); index++) {
        assert_ok(load(FILES[index]));
        assert_int_equal(settings.deadline_ns, 20 * NS_PER_MS);
        assert_string_equal(settings.output, "a#1;b c");
    }
    assert_ok(load(""));
}

TEST(long_lines_are_read_whole) {
    char text[3000];
    snprintf(text, sizeof text, "; %0900d\noutput = %0900d\nloop = 2", 0, 7);
    assert_ok(load(text));
    assert_int_equal(strlen(settings.output), 900);
    assert_int_equal(settings.loops, 2);
}

TEST(a_bad_file_names_its_first_bad_line_and_changes_nothing) {
    static const char *const FILES[][2] = {
        {"loop = 2\r\n\r\ndedline = 1s\r\noops\r\n", "line 3: unknown setting \"dedline\""},
        {"loop = 2\nsmooth\nloop = x\n", "line 2: expected name = value"},
        {"loop = 2\n[time\n", "line 2: expected"},
        {"loop = 2\ndeadline = 33\n", "line 2: deadline takes a time"},
        {"loop = 2\nversion = 2\n", "version 1 of the format"},
    };
    for (size_t index = 0; index < COUNT_OF(FILES); index++) {
        assert_int_equal(load(FILES[index][0]), SACCADE_ERROR_USAGE);
        assert_contains(error.message, FILES[index][1]);
        assert_int_equal(settings.loops, 1);
    }
    assert_int_equal(load_bytes("\xff\xfel\0o\0", 6), SACCADE_ERROR_USAGE);
    assert_contains(error.message, "UTF-16");
}

TEST(reports_set_later_replace_a_files_and_controls_add_to_its) {
    assert_ok(load("report = a.json\nreport = b.html\ncontrol = gain=1\n"));
    assert_int_equal(settings.report_count, 2);
    assert_ok(saccade_settings_set(&settings, "control", "gain=2", &error));
    assert_string_equal(settings.controls, "gain=1,gain=2");
    for (int count = 1; count <= MAX_REPORTS; count++) {
        assert_ok(saccade_settings_set(&settings, "report", "c.txt", &error));
        assert_int_equal(settings.report_count, count);
    }
    assert_int_equal(saccade_settings_set(&settings, "report", "d.txt", NULL), SACCADE_ERROR_USAGE);
}

static const saccade_settings *source_named(const char *name) {
    const saccade_settings *own = settings_find_source(&settings, name);
    require(own);
    return own;
}

TEST(a_source_takes_what_stands_before_it_and_then_its_own) {
    static const char *const FILES[] = {
        "version = 2\ndeadline = 40ms\n[source door]\nsource = a\ndeadline = 20ms\n[source back "
        "yard]\nsource=b",
        "\xef\xbb\xbf; two\r\nVersion=2\r\n[time]\r\ndeadline=40ms\r\n  [ Source  \"door\" ] ; "
        "why\r\n"
        "deadline=20ms\r\nsource=a\r\n[source:back yard]\r\nsource=b\r\n"};
    for (size_t index = 0; index < COUNT_OF(FILES); index++) {
        assert_ok(load(FILES[index]));
        assert_int_equal(source_named("door")->deadline_ns, 20 * NS_PER_MS);
        assert_int_equal(source_named("back yard")->deadline_ns, 40 * NS_PER_MS);
        const char *location;
        assert_string_equal(saccade_settings_added_source(&settings, 1, &location), "back yard");
        assert_string_equal(location, "b");
        assert_null(saccade_settings_added_source(&settings, 2, &location));
        settings_remove_sources(&settings);
    }
}

TEST(a_file_of_sources_that_could_mean_two_things_is_refused) {
    static const char *const FILES[][2] = {
        {"version=3", "versions 1 and 2"},
        {"[source a]\nversion=2", "line 2: the version goes first"},
        {"version=2\n[source a]\n[source a]", "line 3: two sources are named a"},
        {"version=2\n[source a]\n[sorce b]\nsource=b", "line 3: only [source NAME] can follow"},
        {"version=2\nsource=a\n[source b]", "line 3: a source is named outside"},
        {"version=2\n[source a]\nthreads=2", "line 3: threads is for the whole run"},
        {"version=2\n[source a]\nmodel=m", "line 3: model is for the whole run"},
        {"version=2\n[source ../a]", "line 2: a source's name is"},
        {"version=2\n[source a\033b]", "line 2: a source's name is"},
        {"version=2\n[source t\xfcr]", "line 2: a source's name is"},
    };
    for (size_t index = 0; index < COUNT_OF(FILES); index++) {
        assert_int_equal(load(FILES[index][0]), SACCADE_ERROR_USAGE);
        assert_contains(error.message, FILES[index][1]);
        assert_int_equal(settings.source_count, 0);
    }
}

TEST(sections_that_each_have_a_source_are_sources_in_any_version) {
    static const char *const FILES[] = {
        "[source door]\nsource=a\nfps=5\n[source yard]\nsource=b\n[time]\nframes=3",
        "frames=3\n[door]\nthreads=1\nfps=5\nsource=a\n[ yard ]\nsource=b",
        "version=2\n[time]\nframes=3\n[door]\nsource=a\nfps=5\n[source yard]\nsource=b"};
    for (size_t index = 0; index < COUNT_OF(FILES); index++) {
        assert_ok(load(FILES[index]));
        assert_int_equal(settings.source_count, 2);
        const saccade_settings *door = settings.sources[0], *yard = settings.sources[1];
        assert_string_equal(door->name, "door");
        assert_string_equal(yard->name, "yard");
        assert_string_equal(door->source, "a");
        assert_string_equal(yard->source, "b");
        assert_true(door->fps == 5 && yard->fps == 0 && door->frames == 3 && yard->frames == 3);
        assert_int_equal(settings.notice_count, 0);
        settings_remove_sources(&settings);
    }
    assert_ok(load("[source a]\nsource=a"));
    assert_int_equal(settings.source_count, 0);
    assert_contains(settings.notices[0], "version = 2");
}

TEST(a_setting_that_another_replaces_is_told_of) {
    static const char *const FILES[][2] = {
        {"source=a\nsource=b", "source is given twice"},
        {"deadline=1s\n[time]\ndeadline=2s", "deadline is given twice"},
        {"stage=a=one.so\nstage=a=two.so", "a stage replaces"},
        {"line=a=0,0,1,1\nline=a=0,1,1,0", "a line replaces"},
        {"zone=a=0,0,1,1,0,1\nzone=a=0,1,1,0,0,0", "a zone replaces"}};
    for (size_t index = 0; index < COUNT_OF(FILES); index++) {
        assert_ok(load(FILES[index][0]));
        assert_int_equal(settings.notice_count, 1);
        assert_contains(settings.notices[0], FILES[index][1]);
    }
    assert_ok(load("fps=5\nfps=5\nline=a=0,0,1,1\nline=b=0,0,1,1\nreport=a.json\nreport=b.json"));
    assert_int_equal(settings.notice_count, 0);
    assert_ok(load("stage=a=one.so\nstage=b=two.so\nstage=a=off\nstage=c=off"));
    assert_int_equal(settings.notice_count, 0);
    assert_ok(load("mqtt-ca=ca.pem"));
    settings_note_unused(&settings);
    assert_string_equal(settings.notices[0], "--mqtt-ca is not used without --mqtt");
}

TEST(no_setting_takes_a_switchs_word_for_a_path) {
    static saccade_settings before;
    static const char *const OFF[] = {"off", "No", "FALSE", "None"};
    const saccade_setting_help *help;
    for (size_t row = 0; (help = saccade_settings_describe(row)); row++) {
        if (!help->value || strcmp(help->name, "model") == 0 ||
            !(strstr(help->value, "FILE") || strstr(help->value, "PATH") ||
              strstr(help->value, "DIR")))
            continue;
        before = settings = DEFAULT_SETTINGS;
        assert_int_equal(saccade_settings_set(&settings, help->name, "yes", &error),
                         SACCADE_ERROR_USAGE);
        assert_ok(saccade_settings_set(&settings, help->name, OFF[row % COUNT_OF(OFF)], &error));
        assert_memory_equal(&settings, &before, offsetof(saccade_settings, config));
    }
    assert_ok(load("crops = faces\nrecord = ./off\nmodel = off\nmqtt-discovery = no"));
    assert_ok(saccade_settings_set(&settings, "crops", "off", &error));
    assert_string_equal(settings.crops, "");
    assert_string_equal(settings.record, "./off");
    assert_string_equal(settings.model, "none");
    assert_string_equal(settings.mqtt_discovery, "off");
}

TEST(an_output_that_is_given_twice_is_told_of_but_a_flag_may_replace_a_files) {
    assert_ok(load("output = a\ndump = gradient=g\ndump = binarize=b\n"));
    assert_ok(saccade_settings_set(&settings, "output", "b", &error));
    assert_ok(saccade_settings_set(&settings, "output", "b", &error));
    assert_int_equal(settings.notice_count, 0);
    assert_ok(saccade_settings_set(&settings, "output", "c", &error));
    assert_string_equal(settings.notices[0],
                        "output is given twice and takes one, so b is not written");
    assert_ok(load("dump = gradient=g\ndump = gradient=h\n"));
    assert_contains(settings.notices[0], "so g is not written");
}

TEST(a_tilde_is_the_home_folder_or_an_error) {
    setenv("HOME", "/home/robot", 1);
    assert_ok(
        load("output = ~/log\nreport = ~/r.json\ndump = gradient=~\nsource = ~/clip\ntrace = ~t"));
    assert_string_equal(settings.output, "/home/robot/log");
    assert_string_equal(settings.reports[0], "/home/robot/r.json");
    assert_string_equal(settings.dumps[DUMP_GRADIENT], "/home/robot");
    assert_string_equal(settings.source, "/home/robot/clip");
    assert_string_equal(settings.trace, "~t");
    assert_int_equal(load("output = ~robot/log"), SACCADE_ERROR_USAGE);
    unsetenv("HOME");
    assert_int_equal(load("output = ~/log"), SACCADE_ERROR_USAGE);
    assert_contains(error.message, "HOME is not set");
}

TEST(no_error_repeats_a_url_and_no_path_is_one) {
    static const char URL[] = "gradient=http://robot:secret@camera/secret.json?secret";
    const saccade_setting_help *help;
    for (size_t index = 0; (help = saccade_settings_describe(index)); index++) {
        settings = DEFAULT_SETTINGS;
        if (saccade_settings_set(&settings, help->name, URL, &error) != SACCADE_OK)
            assert_null(strstr(error.message, "secret"));
    }
    static const char *const PATHS[] = {"output",   "report", "trace", "record",
                                        "annotate", "dump",   "model"};
    for (size_t index = 0; index < COUNT_OF(PATHS); index++) {
        assert_int_equal(saccade_settings_set(&settings, PATHS[index], URL, &error),
                         SACCADE_ERROR_USAGE);
        assert_contains(error.message, "not a URL");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_source_takes_what_stands_before_it_and_then_its_own),
        cmocka_unit_test(a_file_of_sources_that_could_mean_two_things_is_refused),
        cmocka_unit_test(sections_that_each_have_a_source_are_sources_in_any_version),
        cmocka_unit_test(a_setting_that_another_replaces_is_told_of),
        cmocka_unit_test(no_setting_takes_a_switchs_word_for_a_path),
        cmocka_unit_test(an_output_that_is_given_twice_is_told_of_but_a_flag_may_replace_a_files),
        cmocka_unit_test(a_tilde_is_the_home_folder_or_an_error),
        cmocka_unit_test(no_error_repeats_a_url_and_no_path_is_one),
        cmocka_unit_test(each_setting_of_the_source_reaches_its_field),
        cmocka_unit_test(each_setting_of_detection_and_time_reaches_its_field),
        cmocka_unit_test(each_setting_of_machine_and_output_reaches_its_field),
        cmocka_unit_test(a_wrong_value_is_named_and_changes_nothing),
        cmocka_unit_test(cpu_lists_are_read_and_written),
        cmocka_unit_test(files_as_editors_save_them),
        cmocka_unit_test(long_lines_are_read_whole),
        cmocka_unit_test(a_bad_file_names_its_first_bad_line_and_changes_nothing),
        cmocka_unit_test(reports_set_later_replace_a_files_and_controls_add_to_its),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

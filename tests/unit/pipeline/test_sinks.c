/* The queues between the detector and its outputs. */
#include "pipeline/sinks/runner.h"
#include "pipeline/sinks/sensors.h"

#include "platform/base/file.h"
#include "tests/support/check.h"
#include "tests/unit/board/board_trees.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    QUEUE_BYTES = 4096,
    LINE_BYTES = 8
};

static saccade_error error;
static atomic_bool interrupted;
static byte_buffer added;
static int reader;

static sink_source only_source;

static saccade_status number_the_frame(sink *self, const saccade_frame *frame,
                                       saccade_error *failure) {
    (void)frame, (void)failure;
    bytes_printf(&self->text, "%07zu\n", added.size / LINE_BYTES);
    bytes_append(&added, self->text.data, self->text.size);
    return SACCADE_OK;
}

static sink_runner *open_on_a_pipe(void) {
    static const sink_kind NUMBERS = {.feed = SINK_TEXT, .take = number_the_frame};
    static char path[64];
    static sink_runner runner;
    int ends[2];
    require(pipe(ends) == 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", ends[1]);
    interrupted = false;
    bytes_clear(&added);
    runner = (sink_runner){.kind = &NUMBERS,
                           .self = {.target = path, .sources = &only_source, .source_count = 1},
                           .interrupted = &interrupted};
    assert_ok(sink_runner_open(&runner, QUEUE_BYTES / 2, &error));
    close(ends[1]);
    reader = ends[0];
    return &runner;
}

static void add_line(sink_runner *runner, bool waits) {
    static saccade_frame frame;
    only_source.waits = waits;
    sink_runner_prepare(runner, &frame);
    sink_runner_deliver(runner, &frame);
}

static void *read_to_end(void *text) {
    char block[100];
    for (ssize_t size; (size = read(reader, block, sizeof block)) > 0;)
        bytes_append(text, block, (size_t)size);
    close(reader);
    return NULL;
}

TEST(a_full_text_sink_says_so_and_loses_nothing_that_it_took) {
    sink_runner *runner = open_on_a_pipe();
    const size_t most_bytes = (size_t)fcntl(reader, F_GETPIPE_SZ) + QUEUE_BYTES;
    while (queue_has_room(&runner->queue) && added.size <= most_bytes)
        add_line(runner, false);
    assert_in_range(added.size, QUEUE_BYTES / 2, most_bytes);

    thread draining = {0};
    byte_buffer text = {0};
    assert_ok(thread_start(&draining, "reader", read_to_end, &text, &error));
    while (added.size < 3 * most_bytes) {
        add_line(runner, true);
        assert_int_equal(runner->shares[0].kept.size, 0);
    }
    assert_ok(sink_runner_close(runner, &error));
    sink_runner_free(runner);
    thread_join(&draining);
    assert_string_equal((char *)text.data, (char *)added.data);
    bytes_free(&text);
}

TEST(a_closed_pipe_fails_the_sink_and_holds_nobody_up) {
    sink_runner *runner = open_on_a_pipe();
    close(reader);
    while (added.size < (size_t)4 * QUEUE_BYTES)
        add_line(runner, true);
    assert_true(runner->failed);
    assert_int_equal(sink_runner_close(runner, &error), SACCADE_ERROR_OUTPUT);
    sink_runner_free(runner);
    assert_contains(error.message, "Broken pipe");
}

TEST(counts_add_up_and_messages_cannot_crowd_them_out) {
    static event_queue events;
    static event_batch taken;
    event_queue_init(&events);
    for (int index = 0; index < 100; index++)
        event_queue_add(&events, "outage", 0, "gone");
    event_queue_add(&events, "record_gap", 2, NULL);
    event_queue_add(&events, "record_gap", 3, NULL);
    event_queue_take_unlogged(&events, &taken);
    assert_int_equal(taken.count, 14);
    assert_string_equal(taken.events[11].message, "gone");
    assert_string_equal(taken.events[12].kind, "event_gap");
    assert_int_equal(taken.events[12].count, 88);
    assert_int_equal(taken.events[13].count, 5);
    event_queue_take_unlogged(&events, &taken);
    assert_int_equal(taken.count, 0);
    event_queue_destroy(&events);
}

TEST(events_after_the_last_frame_are_told) {
    static event_queue events;
    event_queue_init(&events);
    event_queue_add(&events, "outage", 0, "capture resumed");
    event_queue_add(&events, "record_gap", 3, NULL);
    event_queue_tell_unlogged(&events);
    assert_string_equal(event_queue_take_untold(&events), "capture resumed");
    const char *notice = event_queue_take_untold(&events);
    assert_contains(notice, "after the last frame: outage");
    notice = event_queue_take_untold(&events);
    assert_contains(notice, "record_gap, 3 in all");
    assert_null(event_queue_take_untold(&events));
    event_queue_destroy(&events);
}

static void a_machine_with_no_sensors_gives_no_readings(void **state) {
    sensor_watch watch = {0};
    board_telemetry reading;
    assert_ok(sensors_start(&watch, *state, &error));
    assert_false(sensors_take(&watch, &reading));
    sensors_stop(&watch);
}

static void sensors_are_read_at_the_start_and_again(void **state) {
    sensor_watch watch = {0};
    board_telemetry reading;
    tree_lay_orin_nano(*state);
    assert_ok(sensors_start(&watch, *state, &error));
    assert_true(sensors_take(&watch, &reading));
    assert_string_equal(reading.power_mode, "15W");
    tree_write(*state, "/sys/class/thermal/thermal_zone0/temp", "91500\n");
    while (!sensors_take(&watch, &reading) || reading.temperature_c != 91.5)
        usleep(10000);
    sensors_stop(&watch);
}

static void paths_are_compared_as_they_will_be(void **state) {
    static const struct {
        const char *first, *second;
        bool same;
    } CASES[] = {{"file", "new/deeper/../../file", true},
                 {"file", "hard", true},
                 {"later", "dangling", true},
                 {"later", ".//new/../later", true},
                 {"a/file", "deep/../file", true},
                 {"file", "deep/../file", false},
                 {"later", "later2", false},
                 {"file", "loop", false},
                 {"/dev/null", "/dev/null", false},
                 {"/../later", "/later", true}};
    tree_write(*state, "/file", "1");
    tree_write(*state, "/a/b/file", "2");
    require(chdir(*state) == 0 && link("file", "hard") == 0 && symlink("later", "dangling") == 0 &&
            symlink("a/b", "deep") == 0 && symlink("loop", "loop") == 0);
    for (size_t index = 0; index < sizeof CASES / sizeof *CASES; index++)
        if (file_is_same(CASES[index].first, CASES[index].second) != CASES[index].same)
            fail_msg("%s and %s", CASES[index].first, CASES[index].second);
    require(chdir("/") == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_text_sink_says_so_and_loses_nothing_that_it_took),
        cmocka_unit_test(a_closed_pipe_fails_the_sink_and_holds_nobody_up),
        cmocka_unit_test(counts_add_up_and_messages_cannot_crowd_them_out),
        cmocka_unit_test(events_after_the_last_frame_are_told),
        TREE_TEST(a_machine_with_no_sensors_gives_no_readings),
        TREE_TEST(sensors_are_read_at_the_start_and_again),
        TREE_TEST(paths_are_compared_as_they_will_be),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

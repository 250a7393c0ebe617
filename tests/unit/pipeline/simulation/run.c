/* The caller of a simulated run. */
#include "world.h"

#include <stdio.h>

simulated_world world;

static const char *const NAMES[MOST_SOURCES] = {"0",  "1",  "2",  "3",  "4",  "5",  "6",  "7",
                                                "8",  "9",  "10", "11", "12", "13", "14", "15",
                                                "16", "17", "18", "19", "20", "21", "22", "23"};

static void set_number(saccade_settings *settings, int index, const char *name, const char *format,
                       int value) {
    char text[32];
    saccade_error error;
    snprintf(text, sizeof text, format, value);
    assert_ok(saccade_settings_set_for(settings, NAMES[index], name, text, &error));
}

static saccade_status run_stage(void *place, saccade_work *work, saccade_error *error) {
    const scenario *script = &world.scripts[work->result->source_index];
    const bool is_last = !place || !script->results_stage_ms;
    const frame_fate fate =
        is_last && !work->is_warm_up ? script->fates[work->result->frame] : (frame_fate){0};
    const int usual_ms = place ? script->boxes_stage_ms : script->results_stage_ms;
    virtual_sleep_until(clock_now_ns() + NS_PER_MS * (usual_ms + fate.stage_stalled_ms));
    return saccade_work_note(work, fate.stage_fails ? "{" : "{}", error);
}

static void add_stages(saccade_settings *settings, int index) {
    const saccade_user_stage early = {.place = SACCADE_BEFORE_TRACKING,
                                      .run = run_stage,
                                      .state = &world},
                             late = {.run = run_stage};
    saccade_error error;
    if (world.scripts[index].results_stage_ms)
        assert_ok(saccade_settings_add_stage(settings, NAMES[index], "late", &late, &error));
    if (world.scripts[index].boxes_stage_ms)
        assert_ok(saccade_settings_add_stage(settings, NAMES[index], "early", &early, &error));
}

static void open_pipeline(int count) {
    static const char *const POLICIES[] = {"drop", "degrade", "queue"};
    saccade_settings *settings = saccade_settings_create();
    saccade_error error;
    assert_ok(saccade_settings_set(settings, "backend", "cpu", &error));
    assert_ok(saccade_settings_set(settings, "wait", "sleep", &error));
    for (int index = 0; index < count; index++) {
        const scenario *script = &world.scripts[index];
        const char *name = NAMES[index];
        require(script->frames < MOST_FRAMES);
        assert_ok(saccade_settings_add_source(settings, name, name, &error));
        add_stages(settings, index);
        set_number(settings, index, "frames", "%d", script->frames);
        set_number(settings, index, "deadline", "%dms", script->deadline_ms);
        assert_ok(saccade_settings_set_for(settings, name, "on-overload", POLICIES[script->policy],
                                           &error));
        assert_ok(saccade_settings_set_for(settings, name, "pace",
                                           script->unpaced ? "none" : "auto", &error));
    }
    assert_ok(saccade_pipeline_open_sources(settings, &world.pipeline, &error));
    saccade_settings_free(settings);
}

static void take_result(simulated_run *run, const saccade_result *result) {
    const size_t index = result->source_index;
    const scenario *script = &world.scripts[index];
    require(result->frame == (uint64_t)run->counts[index] && run->counts[index] < script->frames);
    saccade_result *kept = &run->results[index][run->counts[index]++];
    *kept = *result;
    if (result->cause == SACCADE_CAUSE_USER_STAGE)
        kept->waited_for = strcmp(result->waited_for, "early") == 0 ? "early" : "late";
    else if (result->waited_for)
        kept->waited_for = NAMES[strtol(result->waited_for, NULL, 10)];
    run->user_ns[index][result->frame] = 0;
    for (size_t note = 0; note < result->note_count; note++)
        run->user_ns[index][result->frame] += later_ns(result->notes[note].time_ns, 0);
    if (frame_has_result(result))
        virtual_sleep_until(clock_now_ns() + NS_PER_MS * (script->caller_ms +
                                                          script->fates[result->frame].caller_ms));
}

static void look_back(simulated_run *run, int count) {
    dispatcher_take_back(&world.pipeline->dispatch);
    for (int index = 0; index < count; index++) {
        const frame_stream *stream = &world.pipeline->streams[index];
        run->said_to_hold[index] = strstr((char *)stream->run_info.data, "\"holds\":true") != NULL;
        assert_int_equal(stream->input.frames.slots_taken, 0);
        assert_int_equal(stream->input.pool.free_count, stream->input.pool.count);
        assert_int_equal(stream->bare_frames.free_count, stream->bare_frames.count);
    }
    size_t used = 0;
    for (const char *notice;
         used < sizeof run->notices && (notice = saccade_pipeline_take_notice(world.pipeline));)
        used += (size_t)snprintf(run->notices + used, sizeof run->notices - used, "%s\n", notice);
}

const simulated_run *simulate_together(const scenario *scripts, int count,
                                       simulated_machine machine) {
    static simulated_run run;
    saccade_error error;
    memset(run.counts, 0, sizeof run.counts);
    run.notices[0] = '\0';
    world = (simulated_world){.scripts = scripts, .machine = machine};
    virtual_time_reset();
    open_pipeline(count);
    if (machine.own_thread)
        assert_ok(saccade_pipeline_start(world.pipeline, &error));
    for (const saccade_result *result;
         !saccade_pipeline_next(world.pipeline, &result, &run.ending);)
        take_result(&run, result);
    assert_ok(saccade_pipeline_finish(world.pipeline, &error));
    look_back(&run, count);
    saccade_pipeline_close(world.pipeline);
    return &run;
}

const saccade_result *simulate(const scenario *script) {
    const simulated_run *run = simulate_together(script, 1, (simulated_machine){0});
    assert_int_equal(run->ending.status, SACCADE_END);
    assert_int_equal(run->counts[0], script->frames);
    return run->results[0];
}

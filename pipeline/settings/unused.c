/* Settings that have no effect without another, of which the user must hear. */
#include "pipeline/settings/values.h"

#include "platform/base/inline.h"

void settings_note_unused(saccade_settings *own) {
    const saccade_settings *usual = &DEFAULT_SETTINGS;
    const bool gated = own->gate != CHOICE_OFF, mqtt = own->mqtt[0], serve = own->serve[0];
    const bool on_cpu = own->backend == BACKEND_CPU;
    const struct {
        bool given, used;
        const char *name, *needs;
    } uses[] = {
        {own->min_head_score != usual->min_head_score, own->heads, "min-head-score", "--heads"},
        {own->gate_refresh_ns != usual->gate_refresh_ns, gated, "gate-refresh", "--gate"},
        {own->gate_reach.word != usual->gate_reach.word, gated, "gate-reach", "--gate"},
        {own->max_crops != 0, own->crops[0] != 0, "max-crops", "--crops"},
        {own->memory != MEMORY_AUTO, !on_cpu, "memory", "a GPU"},
        {own->gpu_sms != 0, !on_cpu, "gpu-sms", "a GPU"},
        {own->gpu_high_priority != 0, !on_cpu, "gpu-priority", "a GPU"},
        {own->serve_token_file[0] != 0, serve, "serve-token-file", "--serve"},
        {own->serve_hosts[0] != 0, serve, "serve-hosts", "--serve"},
        {own->mqtt_password_file[0] != 0, mqtt, "mqtt-password-file", "--mqtt"},
        {own->mqtt_ca[0] != 0, mqtt, "mqtt-ca", "--mqtt"},
        {own->mqtt_cert[0] != 0, mqtt, "mqtt-cert", "--mqtt"},
        {own->mqtt_key[0] != 0, mqtt, "mqtt-key", "--mqtt"},
        {own->mqtt_discovery[0] != 0, mqtt, "mqtt-discovery", "--mqtt"},
    };
    for (size_t index = 0; index < COUNT_OF(uses); index++)
        if (uses[index].given && !uses[index].used)
            settings_add_notice(own, "--%s is not used without %s", uses[index].name,
                                uses[index].needs);
}

#include "properties.h"

#include <string.h>

static const GParamFlags FLAGS = G_PARAM_READWRITE | GST_PARAM_MUTABLE_READY;

/* Upstream decides where frames come from, and when. */
static gboolean applies(const saccade_setting_help *setting) {
    static const char *const UPSTREAMS[] = {"Source", "Camera",   "pace", "loop",
                                            "frames", "duration", "hold", NULL};
    return g_str_equal(setting->name, "rotate") || (!g_strv_contains(UPSTREAMS, setting->group) &&
                                                    !g_strv_contains(UPSTREAMS, setting->name));
}

static gboolean repeats(const saccade_setting_help *setting) {
    return strstr(setting->meaning, "may be repeated") != NULL;
}

void properties_install(GObjectClass *object_class, guint first_id) {
    g_object_class_install_property(
        object_class, first_id++,
        g_param_spec_string("config", NULL, "an INI file; the other properties win over it", NULL,
                            FLAGS));
    const saccade_setting_help *setting;
    for (size_t index = 0; (setting = saccade_settings_describe(index)) != NULL; index++) {
        if (!applies(setting))
            continue;
        gchar *blurb = g_strconcat(setting->value, ": ", setting->meaning,
                                   repeats(setting) ? ", with ; between" : "", NULL);
        g_object_class_install_property(
            object_class, first_id++,
            setting->value
                ? g_param_spec_string(setting->name, NULL, blurb, NULL, FLAGS)
                : g_param_spec_boolean(setting->name, NULL, setting->meaning, FALSE, FLAGS));
        g_free(blurb);
    }
}

static saccade_status apply_one(const saccade_setting_help *setting, const GValue *value,
                                saccade_settings *settings, saccade_error *error) {
    if (!setting->value)
        return saccade_settings_set(settings, setting->name,
                                    g_value_get_boolean(value) ? "on" : "off", error);
    if (!g_value_get_string(value))
        return SACCADE_OK;
    gchar **parts = g_strsplit(g_value_get_string(value), ";", repeats(setting) ? -1 : 1);
    saccade_status status = SACCADE_OK;
    for (gchar **part = parts; *part && status == SACCADE_OK; part++)
        status = saccade_settings_set(settings, setting->name, *part, error);
    g_strfreev(parts);
    return status;
}

static void describe_stream(const GstStructure *video, int degrees, saccade_settings *settings) {
    gint frames = 0, seconds = 1;
    gchar rate[G_ASCII_DTOSTR_BUF_SIZE];
    if (gst_structure_get_fraction(video, "framerate", &frames, &seconds) && frames > 0)
        saccade_settings_set(settings, "fps",
                             g_ascii_dtostr(rate, sizeof rate, (double)frames / seconds), NULL);
    static const char *const TURNS[] = {"0", "90", "180", "270"};
    saccade_settings_set(settings, "rotate", TURNS[degrees / 90], NULL);
}

/* Whoever asks the element to hide faces must not take its own video for hidden. */
static saccade_status check_redaction(const GstStructure *chosen, saccade_error *error) {
    static const char *const PICTURES[] = {"redact", "annotate", "serve", "mqtt", "config"};
    gboolean has_pictures = FALSE;
    for (size_t index = 0; index < G_N_ELEMENTS(PICTURES); index++)
        has_pictures |= gst_structure_get_string(chosen, PICTURES[index]) != NULL;
    if (has_pictures || !gst_structure_get_string(chosen, "redact-with"))
        return SACCADE_OK;
    *error = (saccade_error){
        SACCADE_ERROR_USAGE,
        "redact-with hides nothing in the video that passes through: name a file with redact"};
    return error->status;
}

saccade_status properties_apply(const GstStructure *chosen, const GstStructure *video, int degrees,
                                saccade_settings *settings, saccade_error *error) {
    const gchar *config = gst_structure_get_string(chosen, "config");
    saccade_status status = saccade_settings_set(settings, "gate", "on", error);
    if (status == SACCADE_OK && config)
        status = saccade_settings_load(settings, config, error);
    if (video)
        describe_stream(video, degrees, settings);
    const saccade_setting_help *setting;
    for (size_t index = 0;
         status == SACCADE_OK && (setting = saccade_settings_describe(index)) != NULL; index++)
        if (gst_structure_has_field(chosen, setting->name))
            status =
                apply_one(setting, gst_structure_get_value(chosen, setting->name), settings, error);
    return status == SACCADE_OK ? check_redaction(chosen, error) : status;
}

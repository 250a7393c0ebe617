#include "pipeline/report/forms.h"

#include "platform/error.h"
#include "platform/file.h"
#include "platform/inline.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *ending;
    void (*write)(byte_buffer *text, const saccade_report *report);
} FORMS[] = {
    [SACCADE_REPORT_SUMMARY] = {NULL, form_summary},
    [SACCADE_REPORT_TEXT] = {".txt", form_text},
    [SACCADE_REPORT_JSON] = {".json", form_json},
    [SACCADE_REPORT_HTML] = {".html", form_html},
};

char *saccade_report_render(const saccade_report *report, saccade_report_form form) {
    if (!report || (unsigned)form >= COUNT_OF(FORMS))
        return NULL;
    saccade_report *snapshot = report_snapshot(report);
    if (!snapshot)
        return NULL;
    byte_buffer text = {0};
    FORMS[form].write(&text, snapshot);
    saccade_report_free(snapshot);
    if (text.failed)
        bytes_free(&text);
    return (char *)text.data;
}

saccade_status saccade_report_form_of(const char *path, saccade_report_form *form,
                                      saccade_error *error) {
    if (!path || !form)
        return FAIL(error, SACCADE_ERROR_USAGE, "a report needs a path");
    const char *ending = strrchr(path, '.');
    for (size_t index = 0; ending && index < COUNT_OF(FORMS); index++) {
        if (FORMS[index].ending && strcasecmp(ending, FORMS[index].ending) == 0) {
            *form = (saccade_report_form)index;
            return SACCADE_OK;
        }
    }
    return FAIL(error, SACCADE_ERROR_USAGE,
                "the name of the report %s must end in .json, .html or .txt", path);
}

saccade_status report_check_path(const char *path, saccade_error *error) {
    saccade_report_form form;
    return saccade_report_form_of(path, &form, error);
}

saccade_status saccade_report_save(const saccade_report *report, const char *path,
                                   saccade_error *error) {
    if (!report)
        return FAIL(error, SACCADE_ERROR_USAGE, "there is no report to save");
    saccade_report_form form;
    TRY(saccade_report_form_of(path, &form, error));
    char *text = saccade_report_render(report, form);
    if (!text)
        return FAIL_MEMORY(error, path);
    const saccade_status status = file_save(path, text, strlen(text), error);
    free(text);
    return status;
}

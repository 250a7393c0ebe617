#include "pipeline/doctor/checks.h"

#include <stdarg.h>
#include <stdio.h>

void findings_add(findings *found, const char *topic, saccade_health health, const char *remedy,
                  const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    if (health > found->worst)
        found->worst = health;
    const saccade_finding finding = {topic, health, text, health ? remedy : NULL};
    if (found->callback)
        found->callback(&finding, found->user);
}

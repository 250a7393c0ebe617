#include "platform/base/number.h"

#include <locale.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

const char *number_parse(const char *text, double *number) {
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return NULL;
    char *rest = NULL;
    *number = strtod_l(text, &rest, plain);
    freelocale(plain);
    const bool decimal = strspn(text, "+-.0123456789eE") >= (size_t)(rest - text);
    return rest != text && decimal && isfinite(*number) ? rest : NULL;
}

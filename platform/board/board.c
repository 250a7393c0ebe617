#include "platform/board/board.h"

#include "platform/base/inline.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

size_t board_read_text(const char *root, const char *path, char *text, size_t size) {
    char full_path[PATH_MAX];
    size_t length = 0;
    snprintf(full_path, sizeof full_path, "%s%s", root, path);
    const int descriptor = open(full_path, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        ssize_t got;
        while (length + 1 < size && (got = read(descriptor, text + length, size - 1 - length)) > 0)
            length += (size_t)got;
        close(descriptor);
    }
    while (length && (!text[length - 1] || isspace((unsigned char)text[length - 1])))
        length--;
    text[length] = 0;
    return length;
}

double board_read_number(const char *root, const char *path) {
    char text[32], *end;
    board_read_text(root, path, text, sizeof text);
    const long long number = strtoll(text, &end, 10);
    return end == text ? NAN : (double)number;
}

/* Containers often hide one of the two views of the device tree. */
static size_t read_device_tree(const char *root, const char *property, char *text, size_t size) {
    static const char *const views[] = {"/proc/device-tree", "/sys/firmware/devicetree/base"};
    size_t length = 0;
    for (size_t i = 0; i < COUNT_OF(views) && !length; i++) {
        char path[64];
        snprintf(path, sizeof path, "%s/%s", views[i], property);
        length = board_read_text(root, path, text, size);
    }
    return length;
}

void board_name(const char *root, char *name, size_t size) {
    if (!size || read_device_tree(root, "model", name, size))
        return;
    char cpuinfo[2048];
    board_read_text(root, "/proc/cpuinfo", cpuinfo, sizeof cpuinfo);
    const char *model = strstr(cpuinfo, "model name");
    if (model) {
        model += strlen("model name");
        model += strspn(model, ": \t");
    }
    if (!model || !*model || *model == '\n')
        model = "unknown";
    snprintf(name, size, "%.*s", (int)strcspn(model, "\n"), model);
}

bool board_is_compatible(const char *root, const char *part) {
    char names[512]; /* several strings, each with its terminator */
    const size_t length = read_device_tree(root, "compatible", names, sizeof names);
    return memmem(names, length, part, strlen(part)) != NULL;
}

/* Docker hides the device tree, and NVIDIA's runtime brings in the release. */
bool board_is_jetson(const char *root) {
    char release[64];
    return board_is_compatible(root, "nvidia,tegra") ||
           board_jetpack(root, release, sizeof release);
}

/* The JetPack that a release of Jetson Linux belongs to, or NULL. The first match wins. */
static const char *jetpack_of(int major, int minor, int patch) {
    enum {
        ANY = -1
    };
    static const struct {
        int major, minor, patch;
        const char *jetpack;
    } releases[] = {
        {32, 6, ANY, "4.6"}, {32, 7, ANY, "4.6"},   {32, ANY, ANY, "4"}, {34, ANY, ANY, "5.0"},
        {35, 1, ANY, "5.0"}, {35, ANY, ANY, "5.1"}, {36, 2, ANY, "6.0"}, {36, 3, ANY, "6.0"},
        {36, 4, 0, "6.1"},   {36, 4, ANY, "6.2"},   {36, ANY, ANY, "6"}, {38, 2, ANY, "7.0"},
        {38, 4, ANY, "7.1"}, {38, ANY, ANY, "7"},   {39, 2, ANY, "7.2"},
    };
    for (size_t i = 0; i < COUNT_OF(releases); i++) {
        if (releases[i].major == major &&
            (releases[i].minor == ANY || releases[i].minor == minor) &&
            (releases[i].patch == ANY || releases[i].patch == patch))
            return releases[i].jetpack;
    }
    return NULL;
}

bool board_jetpack(const char *root, char *release, size_t size) {
    char text[256];
    int major, minor, patch = 0;
    release[0] = 0;
    board_read_text(root, "/etc/nv_tegra_release", text, sizeof text);
    if (sscanf(text, "# R%4d (release), REVISION: %4d.%4d", &major, &minor, &patch) < 2)
        return false;
    const char *jetpack = jetpack_of(major, minor, patch);
    if (jetpack)
        snprintf(release, size, "JetPack %s (L4T %d.%d.%d)", jetpack, major, minor, patch);
    else
        snprintf(release, size, "L4T %d.%d.%d", major, minor, patch);
    return true;
}

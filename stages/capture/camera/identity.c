#include "stages/capture/camera/identity.h"

#include "platform/base/file.h"
#include "platform/base/inline.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    NODE_NUMBERS = 256
};

static void read_label(const camera_system *system, const char *path, char label[LABEL_SIZE]) {
    static const char *const ATTRIBUTES[] = {"name", "index", "device/../serial"};
    /* The path may be one of udev's links. */
    char target[PATH_MAX], attribute[2 * PATH_MAX];
    const char *node = realpath(path, target) ? target : path;
    node = strrchr(node, '/') ? strrchr(node, '/') + 1 : node;
    byte_buffer text = {0};
    label[0] = 0;
    for (size_t index = 0; index < COUNT_OF(ATTRIBUTES); index++) {
        snprintf(attribute, sizeof attribute, "%s/sys/class/video4linux/%s/%s", system->root, node,
                 ATTRIBUTES[index]);
        const size_t used = strlen(label);
        if (file_read(attribute, 1 << 20, &text, NULL) == SACCADE_OK)
            snprintf(label + used, LABEL_SIZE - used, "%s", (const char *)text.data);
    }
    bytes_free(&text);
}

/* Reads sysfs first, because merely opening another camera may power it up. */
static bool open_alike(const camera_identity *identity, const char *path, camera_device *device) {
    char label[LABEL_SIZE] = "";
    if (identity->label[0])
        read_label(identity->first.system, path, label);
    if (strcmp(label, identity->label) != 0 ||
        device_open(device, identity->first.system, path, NULL) != SACCADE_OK)
        return false;
    if (strcmp(device->driver, identity->first.driver) == 0 &&
        strcmp(device->card, identity->first.card) == 0)
        return true;
    device_close(device);
    return false;
}

/* Without sysfs, any number may have a node. */
static void list_numbers(const camera_identity *identity, bool in_use[NODE_NUMBERS]) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/sys/class/video4linux", identity->first.system->root);
    DIR *folder = opendir(path);
    for (int number = 0; number < NODE_NUMBERS; number++)
        in_use[number] = !folder;
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strncmp(entry->d_name, "video", 5) == 0)
            in_use[strtoul(entry->d_name + 5, NULL, 10) % NODE_NUMBERS] = true;
    closedir(folder);
}

static bool open_numbered(const camera_identity *identity, int number, camera_device *device) {
    char path[32];
    snprintf(path, sizeof path, "/dev/video%d", number);
    return open_alike(identity, path, device);
}

void identity_learn(camera_identity *identity, const camera_device *device) {
    *identity = (camera_identity){.first = *device};
    read_label(device->system, device->path, identity->label);
    if (!device_is_usb(device))
        return;
    camera_device twin;
    bool in_use[NODE_NUMBERS];
    list_numbers(identity, in_use);
    for (int number = 0; number < NODE_NUMBERS && identity->twin_count < MAX_TWINS; number++)
        if (in_use[number] && open_numbered(identity, number, &twin)) {
            memcpy(identity->twin_buses[identity->twin_count++], twin.bus, sizeof twin.bus);
            device_close(&twin);
        }
}

/* A USB camera may come back in another port, but the one in a twin's port is the twin. */
static bool keep_if_same(const camera_identity *identity, camera_device *device) {
    if (strcmp(device->bus, identity->first.bus) == 0)
        return true;
    bool moved = device_is_usb(device);
    for (int index = 0; index < identity->twin_count; index++)
        moved = moved && strcmp(device->bus, identity->twin_buses[index]) != 0;
    if (!moved)
        device_close(device);
    return moved;
}

bool identity_find(const camera_identity *identity, camera_device *found) {
    if (open_alike(identity, identity->first.path, found) && keep_if_same(identity, found))
        return true;
    bool in_use[NODE_NUMBERS];
    list_numbers(identity, in_use);
    for (int number = 0; number < NODE_NUMBERS; number++)
        if (in_use[number] && open_numbered(identity, number, found) &&
            keep_if_same(identity, found))
            return true;
    return false;
}

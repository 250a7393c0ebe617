/* What machine this is. `root` goes before every path: "" for the real one, or a test's folder. */
#ifndef SACCADE_PLATFORM_BOARD_H
#define SACCADE_PLATFORM_BOARD_H

#include <stdbool.h>
#include <stddef.h>

/* The device tree's model, else the CPU's, else "unknown". */
void board_name(const char *root, char *name, size_t size);

/* True if one of the device tree's names for the board holds `part`. */
bool board_is_compatible(const char *root, const char *part);
bool board_is_jetson(const char *root);

/* Such as "JetPack 6.2 (L4T 36.4.3)". False, and empty, where there is no Jetson Linux. */
bool board_jetpack(const char *root, char *release, size_t size);

/* The start of a file, terminated and without trailing white space. Returns its length, which is 0
 * if it cannot be read. It allocates nothing, so that a running pipeline may call it. */
size_t board_read_text(const char *root, const char *path, char *text, size_t size);

/* The whole number that a file starts with, or NAN. */
double board_read_number(const char *root, const char *path);

#endif

/* A still's ICC profile, which a picture made of it needs to show the same colours. */
#ifndef SACCADE_OUTPUT_COLOUR_PROFILE_H
#define SACCADE_OUTPUT_COLOUR_PROFILE_H

#include "platform/base/bytes.h"

/* Replaces `profile` with the file's profile for RGB, or with nothing. Its texts are blanked, since
 * they may name a person or a device. */
void colour_profile_read(const uint8_t *file, size_t size, byte_buffer *profile);

#endif

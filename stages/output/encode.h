/* Pictures as files' bytes. `rgb` is three bytes a pixel and unpadded, and `encoded` is replaced.
 */
#ifndef SACCADE_OUTPUT_ENCODE_H
#define SACCADE_OUTPUT_ENCODE_H

#include "platform/bytes.h"

#include <saccade/types.h>

/* `quality` is libjpeg's, from 1 to 100. */
saccade_status encode_jpeg(const uint8_t *rgb, int width, int height, int quality,
                           byte_buffer *encoded, saccade_error *error);
saccade_status encode_png(const uint8_t *rgb, int width, int height, byte_buffer *encoded,
                          saccade_error *error);

#endif

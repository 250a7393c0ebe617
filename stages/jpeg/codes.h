/* Turns a picture's Huffman tables into those that the kernels read. */
#ifndef SACCADE_CAPTURE_JPEG_CODES_H
#define SACCADE_CAPTURE_JPEG_CODES_H

#include "stages/jpeg/scan.h"

#include <stdio.h>

#include <jpeglib.h>

/* libjpeg must have accepted `given`, which is the table numbered `table`. */
void codes_build(jpeg_codes *codes, int table, const JHUFF_TBL *given);

/* After any of the tables is built. */
void codes_build_strides(jpeg_codes *codes);

/* Fills in the scan's `flat_bits` and `flat_bit_count`, from its layout and these tables. */
void codes_describe_flat_mcu(const JHUFF_TBL *huffman, jpeg_scan *scan);

#endif

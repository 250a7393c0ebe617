#include "platform/base/error.h"
#include "platform/base/inline.h"
#include "platform/image/image.h"
#include "stages/capture/picture/jpeg_inspect.h"
#include "stages/capture/picture/orientation.h"
#include "stages/capture/picture/picture.h"

#include <jerror.h>
#include <jpeglib.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    uint8_t *block;
    size_t capacity;
    size_t wanted; /* by this picture so far; what does not fit comes from `fallback` */
    void *(*fallback)(j_common_ptr codec, int lifetime, size_t size);
} jpeg_pool;

enum {
    /* libjpeg-turbo's vector code wants aligned rows, and works on to the next multiple of this. */
    ALIGNMENT = 64,
    /* Small changes, such as a longer comment, should not cost a new block. */
    SLACK_BYTES = 16384
};

static void *take(j_common_ptr codec, int lifetime, size_t size) {
    (void)lifetime;
    jpeg_pool *pool = codec->client_data;
    const size_t offset = pool->wanted;
    size = round_up_size(size, ALIGNMENT);
    pool->wanted += size;
    return pool->wanted <= pool->capacity ? pool->block + offset
                                          : pool->fallback(codec, JPOOL_IMAGE, size);
}

static JSAMPARRAY take_rows(j_common_ptr codec, int lifetime, JDIMENSION width, JDIMENSION count) {
    const size_t stride = round_up_size(width, ALIGNMENT);
    JSAMPARRAY rows = take(codec, lifetime, count * sizeof *rows);
    JSAMPLE *samples = take(codec, lifetime, count * stride);
    for (size_t row = 0; row < count; row++)
        rows[row] = samples + row * stride;
    return rows;
}

/* Takes over `codec->client_data`. All that libjpeg allocates from now on lasts for one picture,
 * even what it asks to keep. */
static void jpeg_pool_attach(jpeg_pool *pool, j_common_ptr codec) {
    codec->client_data = pool;
    pool->fallback = codec->mem->alloc_large;
    codec->mem->alloc_small = take;
    codec->mem->alloc_large = take;
    codec->mem->alloc_sarray = take_rows;
}

/* Call it between pictures. It grows the block to what the last one wanted. */
static void jpeg_pool_reset(jpeg_pool *pool) {
    if (pool->wanted > pool->capacity) {
        free(pool->block);
        pool->block = aligned_alloc(ALIGNMENT, pool->wanted + SLACK_BYTES);
        pool->capacity = pool->block ? pool->wanted + SLACK_BYTES : 0;
    }
    pool->wanted = 0;
}

static void jpeg_pool_free(jpeg_pool *pool) {
    free(pool->block);
    *pool = (jpeg_pool){0};
}

enum {
    BAND_ROWS = 16,
    MAX_SCANS = 500 /* encoders write about ten; each one costs a pass over the picture */
};

struct jpeg_reader {
    struct jpeg_decompress_struct codec; /* first, so that callbacks can find the rest */
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jpeg_pool pool;
    jmp_buf escape;
    char message[JMSG_LENGTH_MAX];
};

static _Noreturn void give_up(j_common_ptr codec, const char *reason) {
    jpeg_reader *reader = (jpeg_reader *)codec;
    snprintf(reader->message, sizeof reader->message, "%s", reason);
    longjmp(reader->escape, 1);
}

static void on_error(j_common_ptr codec) {
    char reason[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, reason);
    give_up(codec, reason);
}

/* libjpeg paints over missing data and only warns. Spare bytes and odd headers lose nothing. */
static void on_message(j_common_ptr codec, int level) {
    const struct jpeg_decompress_struct *state = (j_decompress_ptr)codec;
    const int code = codec->err->msg_code;
    if (level >= 0 || code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
        code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL)
        return;
    /* Rows are coming from a single scan, which will say so if it lacks more than its end mark. */
    if (code == JWRN_JPEG_EOF && state->output_scan_number && !state->arith_code)
        return;
    if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER)
        give_up(codec, "it is cut short");
    on_error(codec);
}

static void on_progress(j_common_ptr codec) {
    if (((j_decompress_ptr)codec)->input_scan_number > MAX_SCANS)
        give_up(codec, "it has too many scans");
}

static bool start_codec(jpeg_reader *reader) {
    static const uint8_t NOTHING[1];
    reader->codec.err = jpeg_std_error(&reader->errors);
    reader->errors.error_exit = on_error;
    reader->errors.emit_message = on_message;
    if (setjmp(reader->escape))
        return false;
    jpeg_create_decompress(&reader->codec);
    reader->progress.progress_monitor = on_progress;
    reader->codec.progress = &reader->progress;
    jpeg_save_markers(&reader->codec, JPEG_APP0 + 1, 0xffff);
    /* The first call allocates something that must outlast a picture. */
    jpeg_mem_src(&reader->codec, NOTHING, sizeof NOTHING);
    jpeg_pool_attach(&reader->pool, (j_common_ptr)&reader->codec);
    return true;
}

/* With no Huffman tables, libjpeg-turbo uses the standard ones that MJPEG leaves out. It would
 * otherwise keep those of the picture before. */
static void forget_picture(jpeg_reader *reader) {
    struct jpeg_decompress_struct *codec = &reader->codec;
    jpeg_abort_decompress(codec);
    memset(codec->quant_tbl_ptrs, 0, sizeof codec->quant_tbl_ptrs);
    memset(codec->dc_huff_tbl_ptrs, 0, sizeof codec->dc_huff_tbl_ptrs);
    memset(codec->ac_huff_tbl_ptrs, 0, sizeof codec->ac_huff_tbl_ptrs);
    codec->output_scan_number = 0;
    jpeg_pool_reset(&reader->pool);
}

static orientation find_orientation(j_decompress_ptr codec) {
    static const char EXIF[6] = "Exif\0";
    for (jpeg_saved_marker_ptr marker = codec->marker_list; marker; marker = marker->next)
        if (marker->data_length > sizeof EXIF && memcmp(marker->data, EXIF, sizeof EXIF - 1) == 0)
            return orientation_from_exif(marker->data + sizeof EXIF,
                                         marker->data_length - sizeof EXIF);
    return (orientation){0};
}

/* In place. Adobe's files, which are nearly all, store 255 for no ink. */
static void convert_inks(uint8_t *row, size_t width, bool adobe, int channels) {
    const int flip = adobe ? 0 : 255;
    for (size_t x = 0; x < width; x++) {
        int rgb[3];
        for (size_t ink = 0; ink < 3; ink++)
            rgb[ink] = ((row[4 * x + ink] ^ flip) * (row[4 * x + 3] ^ flip) + 127) / 255;
        if (channels == 1)
            row[x] = (uint8_t)((77 * rgb[0] + 150 * rgb[1] + 29 * rgb[2] + 128) >> 8);
        else
            for (size_t ink = 0; ink < 3; ink++)
                row[3 * x + ink] = (uint8_t)rgb[ink];
    }
}

/* Fills `rows` from the next band of the picture, and returns how many there were. */
static int read_band(j_decompress_ptr codec, uint8_t *rows, size_t stride) {
    const int count = min_int(BAND_ROWS, (int)(codec->output_height - codec->output_scanline));
    JSAMPROW starts[BAND_ROWS];
    for (int row = 0; row < count; row++)
        starts[row] = rows + (size_t)row * stride;
    for (int done = 0; done < count;)
        done += (int)jpeg_read_scanlines(codec, starts + done, (JDIMENSION)(count - done));
    return count;
}

static void read_converted(j_decompress_ptr codec, const upright_target *target) {
    const size_t stride =
        round_up_size((size_t)codec->output_width * (size_t)codec->output_components, 64);
    uint8_t *band = codec->mem->alloc_large((j_common_ptr)codec, JPOOL_IMAGE, stride * BAND_ROWS);
    while (codec->output_scanline < codec->output_height) {
        const int first = (int)codec->output_scanline, count = read_band(codec, band, stride);
        for (int row = 0; row < count && codec->out_color_space == JCS_CMYK; row++)
            convert_inks(band + (size_t)row * stride, codec->output_width, codec->saw_Adobe_marker,
                         target->channels);
        orientation_place_rows(target, band, (ptrdiff_t)stride, first, count);
    }
}

static bool has_usual_components(const struct jpeg_decompress_struct *codec) {
    const jpeg_component_info *luma = codec->comp_info, *blue = luma + 1;
    if (codec->jpeg_color_space == JCS_GRAYSCALE)
        return true;
    return codec->jpeg_color_space == JCS_YCbCr && codec->cur_comp_info[0] == luma &&
           luma->h_samp_factor == codec->max_h_samp_factor &&
           luma->v_samp_factor == codec->max_v_samp_factor && codec->cur_comp_info[1] == blue &&
           blue[0].dc_tbl_no == blue[1].dc_tbl_no && blue[0].ac_tbl_no == blue[1].ac_tbl_no;
}

/* Once the header is read. */
static bool is_plain(j_decompress_ptr codec) {
    return image_check_size(codec->image_width, codec->image_height, NULL) == SACCADE_OK &&
           codec->data_precision == 8 && !codec->arith_code && !jpeg_has_multiple_scans(codec) &&
           has_usual_components(codec) && orientation_is_upright(find_orientation(codec)) &&
           codec->src->bytes_in_buffer <=
               jpeg_most_plain_bytes((int)codec->image_width, (int)codec->image_height);
}

static void leave_encoded(j_decompress_ptr codec, source_frame *frame) {
    jpeg_calc_output_dimensions(codec);
    frame->pixels = picture_shape((int)codec->output_width, (int)codec->output_height, 1);
    frame->pixels.where = PIXELS_ENCODED;
    frame->full_width = (int)codec->image_width;
    frame->full_height = (int)codec->image_height;
}

static saccade_status read_picture(j_decompress_ptr codec, bool colour, source_frame *frame,
                                   saccade_error *error) {
    jpeg_read_header(codec, TRUE);
    TRY(image_check_size(codec->image_width, codec->image_height, error));
    if (codec->data_precision != 8)
        give_up((j_common_ptr)codec, "its samples are not of 8 bits");
    const bool inked = codec->num_components == 4;
    codec->out_color_space = inked ? JCS_CMYK : (colour ? JCS_RGB : JCS_GRAYSCALE);
    codec->scale_num = 1;
    codec->scale_denom = (unsigned)clamp_int(frame->reduce, 1, 8);
    if (frame->gpu_takes_jpeg && !colour && is_plain(codec)) {
        leave_encoded(codec, frame);
        return SACCADE_OK;
    }
    const orientation turn = find_orientation(codec);
    jpeg_start_decompress(codec);

    const int width = (int)(turn.transposed ? codec->output_height : codec->output_width);
    const int height = (int)(turn.transposed ? codec->output_width : codec->output_height);
    const int channels = colour ? 3 : 1;
    TRY(picture_reserve(frame, width, height, channels, error));
    frame->full_width = (int)(turn.transposed ? codec->image_height : codec->image_width);
    frame->full_height = (int)(turn.transposed ? codec->image_width : codec->image_height);
    const size_t stride = frame->pixels.image.stride;
    if (inked || !orientation_is_upright(turn)) {
        const upright_target target =
            orientation_target(turn, frame->memory.host, width, height, stride, channels);
        read_converted(codec, &target);
    }
    while (codec->output_scanline < codec->output_height)
        read_band(codec, frame->memory.host + codec->output_scanline * stride, stride);
    return SACCADE_OK;
}

static saccade_status read_guarded(jpeg_reader *reader, const uint8_t *data, size_t size,
                                   bool colour, source_frame *frame, saccade_error *error) {
    if (setjmp(reader->escape))
        return FAIL(error, SACCADE_ERROR_FRAME, "bad JPEG: %s", reader->message);
    jpeg_mem_src(&reader->codec, data, size);
    return read_picture(&reader->codec, colour, frame, error);
}

static bool have_reader(jpeg_reader **reader) {
    if (*reader)
        return true;
    *reader = calloc(1, sizeof **reader);
    if (*reader && start_codec(*reader))
        return true;
    jpeg_reader_free(*reader);
    *reader = NULL;
    return false;
}

/* Zeros that pad a cut frame would decode without complaint. */
static size_t unpadded_size(const uint8_t *data, size_t size) {
    while (size && !data[size - 1])
        size--;
    return size;
}

saccade_status jpeg_decode(jpeg_reader **reader, const uint8_t *data, size_t size, bool colour,
                           source_frame *frame, saccade_error *error) {
    if (!have_reader(reader))
        return FAIL_MEMORY(error, "the JPEG decoder");
    const saccade_status status =
        read_guarded(*reader, data, unpadded_size(data, size), colour, frame, error);
    forget_picture(*reader);
    return status;
}

static bool inspect_guarded(jpeg_reader *reader, const uint8_t *data, size_t size,
                            jpeg_inspector inspect, void *user) {
    if (setjmp(reader->escape))
        return false;
    jpeg_mem_src(&reader->codec, data, size);
    jpeg_read_header(&reader->codec, TRUE);
    return is_plain(&reader->codec) && inspect(&reader->codec, user);
}

bool jpeg_inspect(jpeg_reader **reader, const uint8_t *data, size_t size, jpeg_inspector inspect,
                  void *user) {
    if (!have_reader(reader))
        return false;
    const bool passed = inspect_guarded(*reader, data, unpadded_size(data, size), inspect, user);
    forget_picture(*reader);
    return passed;
}

void jpeg_reader_free(jpeg_reader *reader) {
    if (!reader)
        return;
    jpeg_destroy_decompress(&reader->codec);
    jpeg_pool_free(&reader->pool);
    free(reader);
}

/* FFmpeg's encoders and muxers, loaded when first used, so that a program that writes no video
 * starts quickly and runs without them. */
#ifndef SACCADE_OUTPUT_LIBAV_H
#define SACCADE_OUTPUT_LIBAV_H

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

/* clang-format off */
#define LIBAV_FUNCTIONS(X) \
    X(av_d2q) X(av_dict_copy) X(av_dict_free) X(av_dict_set) \
    X(av_find_best_stream) X(av_frame_alloc) X(av_frame_free) X(av_frame_get_buffer) \
    X(av_frame_make_writable) X(av_free) X(av_get_pix_fmt) X(av_interleaved_write_frame) \
    X(av_log_set_level) X(av_malloc) X(av_packet_alloc) X(av_packet_free) X(av_packet_move_ref) \
    X(av_packet_rescale_ts) X(av_packet_unref) X(av_read_frame) X(av_rescale_q) X(av_strerror) \
    X(av_write_trailer) X(avcodec_alloc_context3) X(avcodec_find_encoder_by_name) \
    X(avcodec_free_context) X(avcodec_get_name) X(avcodec_open2) X(avcodec_parameters_copy) \
    X(avcodec_parameters_from_context) X(avcodec_receive_packet) X(avcodec_send_frame) \
    X(avformat_alloc_output_context2) X(avformat_close_input) X(avformat_find_stream_info) \
    X(avformat_free_context) X(avformat_new_stream) X(avformat_open_input) \
    X(avformat_query_codec) X(avformat_write_header) X(avio_alloc_context) X(avio_context_free)
#define LIBAV_SCALER_FUNCTIONS(X) X(sws_freeContext) X(sws_getContext) X(sws_scale)
/* clang-format on */

typedef struct {
#define DECLARE_POINTER(name) __typeof__(name) *(name);
    LIBAV_FUNCTIONS(DECLARE_POINTER)
    LIBAV_SCALER_FUNCTIONS(DECLARE_POINTER)
#undef DECLARE_POINTER
} libav_functions;

/* Filled once, by libav_load. */
extern libav_functions libav;

/* Returns NULL, or why the libraries cannot be had. */
const char *libav_load(void);

/* Fails with FFmpeg's own words for a negative `code`: "cannot ACTION PATH: ...". */
#define TRY_LIBAV(call, action, path)                                                              \
    do {                                                                                           \
        const int libav_code = (call);                                                             \
        if (libav_code < 0) {                                                                      \
            char libav_reason[AV_ERROR_MAX_STRING_SIZE];                                           \
            libav.av_strerror(libav_code, libav_reason, sizeof libav_reason);                      \
            return FAIL(error, SACCADE_ERROR_OUTPUT, "cannot %s %s: %s", (action), (path),         \
                        libav_reason);                                                             \
        }                                                                                          \
    } while (0)

#endif

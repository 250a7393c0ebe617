/* FFmpeg's libraries, loaded when first used. They bring over a hundred others, which would slow
 * every start and keep the program from running on a machine without them. */
#ifndef SACCADE_PLATFORM_FFMPEG_H
#define SACCADE_PLATFORM_FFMPEG_H

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/audio_fifo.h>
#include <libavutil/channel_layout.h>
#include <libavutil/crc.h>
#include <libavutil/hwcontext.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswresample/swresample.h>
#include <libswscale/swscale.h>
#include <saccade/types.h>

#if LIBAVCODEC_VERSION_MAJOR >= 59
#include <libavcodec/bsf.h>
#endif

/* FFmpeg 6.1 moved a stream's side data into its codec parameters. */
#define FFMPEG_HAS_CODED_SIDE_DATA (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100))
#if FFMPEG_HAS_CODED_SIDE_DATA
#define FFMPEG_SIDE_DATA_FUNCTION(X) X(av_packet_side_data_get)
#else
#define FFMPEG_SIDE_DATA_FUNCTION(X) X(av_stream_get_side_data)
#endif

/* FFmpeg 5.1 replaced the mask of channels by a structure. */
#define FFMPEG_HAS_CH_LAYOUT (LIBAVUTIL_VERSION_INT >= AV_VERSION_INT(57, 28, 100))
#if FFMPEG_HAS_CH_LAYOUT
#define FFMPEG_LAYOUT_FUNCTION(X) X(av_channel_layout_default)
#else
#define FFMPEG_LAYOUT_FUNCTION(X) X(av_get_default_channel_layout)
#endif

/* Playlists and scripts are left out: a file must not make the program open others. */
#define FFMPEG_FILE_FORMATS                                                                        \
    "nut,mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,ivf,mxf,h264,hevc,m4v,mpegvideo,obu,gif"

/* clang-format off */
#define FFMPEG_FUNCTIONS(X) \
    X(av_audio_fifo_alloc) X(av_audio_fifo_free) X(av_audio_fifo_read) X(av_audio_fifo_size) \
    X(av_audio_fifo_write) X(av_bsf_alloc) X(av_bsf_free) X(av_bsf_get_by_name) X(av_bsf_init) \
    X(av_bsf_receive_packet) X(av_bsf_send_packet) X(av_buffer_create) X(av_buffer_get_opaque) \
    X(av_crc) X(av_crc_get_table) X(av_d2q) X(av_dict_copy) X(av_dict_free) X(av_dict_get) \
    X(av_dict_set) X(av_dict_set_int) X(av_find_best_stream) X(av_find_input_format) \
    X(av_frame_alloc) X(av_frame_free) X(av_frame_get_buffer) X(av_frame_make_writable) \
    X(av_frame_move_ref) X(av_frame_unref) X(av_freep) X(av_get_pix_fmt) X(av_guess_frame_rate) \
    X(av_hwdevice_ctx_alloc) X(av_hwdevice_ctx_init) X(av_hwframe_transfer_data) \
    X(av_interleaved_write_frame) X(av_log_set_level) X(av_malloc) X(av_new_packet) X(av_opt_get) \
    X(av_packet_alloc) X(av_packet_free) X(av_packet_move_ref) X(av_packet_ref) \
    X(av_packet_rescale_ts) X(av_packet_unref) X(av_parser_close) X(av_parser_init) \
    X(av_parser_parse2) X(av_pix_fmt_desc_get) X(av_read_frame) X(av_rescale_q) \
    X(av_stream_get_parser) X(av_strerror) X(av_url_split) X(av_write_frame) X(av_write_trailer) \
    X(avcodec_alloc_context3) X(avcodec_default_get_buffer2) X(avcodec_find_decoder) \
    X(avcodec_find_encoder_by_name) X(avcodec_free_context) X(avcodec_get_hw_config) \
    X(avcodec_get_name) X(avcodec_open2) X(avcodec_parameters_alloc) X(avcodec_parameters_copy) \
    X(avcodec_parameters_free) X(avcodec_parameters_from_context) X(avcodec_parameters_to_context) \
    X(avcodec_pix_fmt_to_codec_tag) X(avcodec_receive_frame) X(avcodec_receive_packet) \
    X(avcodec_send_frame) X(avcodec_send_packet) X(avformat_alloc_context) \
    X(avformat_alloc_output_context2) X(avformat_close_input) X(avformat_configuration) \
    X(avformat_find_stream_info) \
    X(avformat_free_context) X(avformat_network_init) X(avformat_new_stream) \
    X(avformat_open_input) X(avformat_query_codec) X(avformat_write_header) X(avio_alloc_context) \
    X(avio_closep) X(avio_context_free) X(avio_flush) X(avio_open2) X(avio_read_partial) \
    X(avio_seek) X(avio_size) \
    FFMPEG_SIDE_DATA_FUNCTION(X) FFMPEG_LAYOUT_FUNCTION(X)
#define SWRESAMPLE_FUNCTIONS(X) X(swr_alloc) X(swr_close) X(swr_convert_frame) X(swr_free)
#define SWSCALE_FUNCTIONS(X) X(sws_freeContext) X(sws_getCachedContext) X(sws_getContext) X(sws_scale)
/* clang-format on */

typedef struct {
#define DECLARE_POINTER(name) __typeof__(name) *(name);
    FFMPEG_FUNCTIONS(DECLARE_POINTER)
    SWRESAMPLE_FUNCTIONS(DECLARE_POINTER)
    SWSCALE_FUNCTIONS(DECLARE_POINTER)
#undef DECLARE_POINTER
} ffmpeg_functions;

/* Filled once, by ffmpeg_load. */
extern ffmpeg_functions ffmpeg;

/* Returns NULL, or why the libraries cannot be had. */
const char *ffmpeg_load(void);

typedef struct {
    char text[AV_ERROR_MAX_STRING_SIZE];
} ffmpeg_reason;

ffmpeg_reason ffmpeg_explain(int code);

/* An I/O context with a buffer of its own, or NULL. A reader sets the first two callbacks. */
#if LIBAVFORMAT_VERSION_MAJOR >= 61
typedef const uint8_t ffmpeg_written_byte;
#else
typedef uint8_t ffmpeg_written_byte;
#endif
AVIOContext *ffmpeg_io_create(void *owner, int (*read)(void *, uint8_t *, int),
                              int64_t (*seek)(void *, int64_t, int),
                              int (*write)(void *, ffmpeg_written_byte *, int));
void ffmpeg_io_free(AVIOContext **io);

#endif

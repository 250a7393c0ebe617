/* Stands in for the rest of this folder in a build without FFmpeg. */
#include "stages/capture/files/replay_kinds.h"
#include "stages/capture/picture/picture.h"
#include "stages/capture/recording/muxer.h"
#include "stages/capture/video/advice.h"
#include "stages/capture/video/clip_writer.h"

saccade_status container_open(byte_stream *stream, const source_options *options, source **opened,
                              saccade_error *error) {
    (void)options;
    *opened = NULL;
    return advise_pipe(stream, "this build has no FFmpeg to open videos and recordings", error);
}

saccade_status url_open(const char *url, const source_options *options, source **opened,
                        saccade_error *error) {
    return container_open(&(byte_stream){.name = url, .descriptor = -1}, options, opened, error);
}

saccade_status still_decode(const byte_buffer *encoded, frame_encoding encoding,
                            source_frame *frame, saccade_error *error) {
    (void)encoded, (void)frame;
    return FAIL(error, SACCADE_ERROR_FRAME, "cannot read a %s picture: this build has no FFmpeg",
                picture_kind_name(encoding));
}

saccade_status clip_write(const char *path, const char *codec, plane scene, double fps, int frames,
                          saccade_error *error) {
    (void)path, (void)codec, (void)scene, (void)fps, (void)frames;
    return FAIL(error, SACCADE_ERROR_INPUT, "this build has no FFmpeg to make a clip with");
}

static saccade_status refuse(saccade_error *error) {
    return FAIL(error, SACCADE_ERROR_OUTPUT,
                "cannot record: this build has no FFmpeg. Install libavformat-dev and "
                "libswscale-dev, and build again");
}

saccade_status muxer_open(const source_facts *facts, muxer **opened, saccade_error *error) {
    (void)facts;
    *opened = NULL;
    return refuse(error);
}

saccade_status muxer_add(muxer *writer, const source_frame *frame, uint64_t number, int64_t time_ns,
                         byte_buffer *bytes, saccade_error *error) {
    (void)writer, (void)frame, (void)number, (void)time_ns, (void)bytes;
    return refuse(error);
}

saccade_status muxer_finish(muxer *writer, byte_buffer *bytes, saccade_error *error) {
    (void)writer, (void)bytes;
    return refuse(error);
}

void muxer_close(muxer *writer) {
    (void)writer;
}

#include "platform/os/ffmpeg.h"

#include "platform/os/library.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* Only the major versions that the headers describe have the same structures. */
#define AVFORMAT_FILE "libavformat.so." AV_STRINGIFY(LIBAVFORMAT_VERSION_MAJOR)
#define AVUTIL_FILE "libavutil.so." AV_STRINGIFY(LIBAVUTIL_VERSION_MAJOR)
#define SWRESAMPLE_FILE "libswresample.so." AV_STRINGIFY(LIBSWRESAMPLE_VERSION_MAJOR)
#define SWSCALE_FILE "libswscale.so." AV_STRINGIFY(LIBSWSCALE_VERSION_MAJOR)

enum {
    IO_BUFFER_BYTES = 65536
};

ffmpeg_functions ffmpeg;
static char load_failure[320];

static void load_once(void) {
    const bool host_uses_it = dlopen(AVUTIL_FILE, RTLD_LAZY | RTLD_NOLOAD) != NULL;
    library_loader loader = {0};
#define BIND(name) LIBRARY_BIND(&loader, ffmpeg, name);
    library_open(&loader, AVFORMAT_FILE);
    FFMPEG_FUNCTIONS(BIND)
    library_open(&loader, SWRESAMPLE_FILE);
    SWRESAMPLE_FUNCTIONS(BIND)
    library_open(&loader, SWSCALE_FILE);
    SWSCALE_FUNCTIONS(BIND)
#undef BIND
    if (loader.failure[0]) {
        snprintf(load_failure, sizeof load_failure, "FFmpeg's libraries are not installed (%s)",
                 loader.failure);
        return;
    }
    /* The log level is the whole process's, so a program that has FFmpeg keeps its own. */
    if (!host_uses_it)
        ffmpeg.av_log_set_level(AV_LOG_QUIET);
    ffmpeg.avformat_network_init();
}

const char *ffmpeg_load(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_once);
    return load_failure[0] ? load_failure : NULL;
}

ffmpeg_reason ffmpeg_explain(int code) {
    ffmpeg_reason reason;
    ffmpeg.av_strerror(code, reason.text, sizeof reason.text);
    return reason;
}

AVIOContext *ffmpeg_io_create(void *owner, int (*read)(void *, uint8_t *, int),
                              int64_t (*seek)(void *, int64_t, int),
                              int (*write)(void *, ffmpeg_written_byte *, int)) {
    uint8_t *buffer = ffmpeg.av_malloc(IO_BUFFER_BYTES);
    AVIOContext *io = buffer ? ffmpeg.avio_alloc_context(buffer, IO_BUFFER_BYTES, write != NULL,
                                                         owner, read, write, seek)
                             : NULL;
    if (!io)
        ffmpeg.av_freep(&buffer);
    return io;
}

void ffmpeg_io_free(AVIOContext **io) {
    if (*io)
        ffmpeg.av_freep(&(*io)->buffer);
    ffmpeg.avio_context_free(io);
}

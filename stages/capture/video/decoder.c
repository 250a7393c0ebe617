#include "stages/capture/video/decoder.h"

#include "platform/base/error.h"
#include "platform/os/clock.h"
#include "platform/os/cpu.h"

enum {
    MOST_THREADS = 4
};

/* How long a shortage of cores is held to explain a decoder's wait for one. */
static const int64_t SHORTAGE_NS = 200 * NS_PER_MS;

/* Of all the process's decoders on the CPU. */
static atomic_int threads_at_work;
static _Atomic int64_t short_of_cores_ns;

static void count_buffer(void *owner, int64_t number) {
    ledger_count_buffer(&((video_decoder *)owner)->ledger, number);
}

static void take_back_loans(void *owner) {
    video_decoder *decoder = owner;
    for (picture_loan *loan = decoder->loans; loan < decoder->loans + decoder->loan_count; loan++)
        if (!loan->is_lent)
            ffmpeg.av_frame_unref(loan->picture);
}

saccade_status decoder_init(video_decoder *decoder, source *owner, const char *name,
                            const source_options *options, saccade_error *error) {
    *decoder = (video_decoder){
        .owner = owner,
        .name = name,
        .wants_hardware = options->decodes_on_gpu,
        .needs_hardware = options->needs_gpu_decoder,
        .cores = cpu_usable_cores(),
        .parameters = ffmpeg.avcodec_parameters_alloc(),
        .picture = ffmpeg.av_frame_alloc(),
        .loan_count =
            options->needs_host_pixels ? 0 : min_int(options->held_frames + 1, MOST_LENT_PICTURES)};
    owner->facts.decode_cpu_ns = -1;
    bool allocated = decoder->parameters && decoder->picture;
    for (size_t index = 0; index < LEDGER_RECORDS; index++)
        allocated &= (decoder->packets[index] = ffmpeg.av_packet_alloc()) != NULL;
    for (int index = 0; index < decoder->loan_count; index++)
        allocated &= (decoder->loans[index].picture = ffmpeg.av_frame_alloc()) != NULL;
    return allocated ? SACCADE_OK : FAIL_MEMORY(error, name);
}

void decoder_stop(video_decoder *decoder) {
    ffmpeg.av_frame_unref(decoder->picture);
    take_back_loans(decoder);
    if (decoder->codec)
        decoder->codec->close(decoder->codec);
    decoder->codec = NULL;
}

void decoder_free(video_decoder *decoder) {
    ffmpeg.av_frame_free(&decoder->picture);
    for (int index = 0; index < decoder->loan_count; index++)
        ffmpeg.av_frame_free(&decoder->loans[index].picture);
    if (decoder->codec)
        decoder->codec->close(decoder->codec);
    for (size_t index = 0; index < LEDGER_RECORDS; index++)
        ffmpeg.av_packet_free(&decoder->packets[index]);
    ffmpeg.avcodec_parameters_free(&decoder->parameters);
    video_converter_free(&decoder->converter);
}

int decoder_threads(const video_decoder *decoder) {
    return decoder->threaded ? min_int(decoder->cores, MOST_THREADS) : 1;
}

static saccade_status open_codec(video_decoder *decoder, __typeof__(cpu_codec_open) *open,
                                 saccade_error *error) {
    const codec_request request = {.parameters = decoder->parameters,
                                   .threads = decoder_threads(decoder),
                                   .lent_pictures = decoder->loan_count,
                                   .events = &decoder->owner->events,
                                   .owner = decoder,
                                   .on_buffer = count_buffer,
                                   .on_wait = take_back_loans};
    decoder_stop(decoder);
    decoder->in_hardware = open != cpu_codec_open;
    decoder->drained = false;
    const saccade_status status = open(&request, &decoder->codec, error);
    if (status == SACCADE_OK)
        return SACCADE_OK;
    decoder_stop(decoder);
    return decoder->in_hardware
               ? status
               : FAIL(error, status, "cannot decode %s: %s", decoder->name, error->message);
}

saccade_status decoder_leave_hardware(video_decoder *decoder, const char *why,
                                      saccade_error *error) {
    if (!decoder->told_of_cpu)
        event_batch_printf(&decoder->owner->events, "notice", "%s is decoded on the CPU: %s",
                           decoder->name, why);
    decoder->told_of_cpu = true;
    decoder->fed = ledger_go_back(&decoder->ledger);
    return open_codec(decoder, cpu_codec_open, error);
}

static saccade_status choose_codec(video_decoder *decoder, saccade_error *error) {
    static const char MISSING[] = "there is neither NVDEC for FFmpeg nor GStreamer's nvv4l2decoder";
    const enum AVCodecID id = decoder->parameters->codec_id;
    if (!decoder->wants_hardware || (id != AV_CODEC_ID_H264 && id != AV_CODEC_ID_HEVC))
        return open_codec(decoder, cpu_codec_open, error);
    const bool has_nvdec = nvdec_is_installed(id);
    if (!has_nvdec && !jetson_codec_is_installed())
        return decoder->needs_hardware
                   ? FAIL(error, SACCADE_ERROR_GPU, "--decode gpu cannot decode %s: %s",
                          decoder->name, MISSING)
                   : decoder_leave_hardware(decoder, MISSING, error);
    saccade_error refusal;
    return open_codec(decoder, has_nvdec ? nvdec_codec_open : jetson_codec_open, &refusal) ==
                   SACCADE_OK
               ? SACCADE_OK
               : decoder_leave_hardware(decoder, refusal.message, error);
}

static void begin_stream(video_decoder *decoder, const AVStream *stream, bool threaded) {
    ledger_begin(&decoder->ledger, stream);
    video_converter_follow(&decoder->converter, stream);
    decoder->threaded = threaded;
    decoder->fed = 0;
    decoder->ended = false;
}

saccade_status decoder_start(video_decoder *decoder, const AVStream *stream, bool threaded,
                             saccade_error *error) {
    decoder_stop(decoder);
    begin_stream(decoder, stream, threaded);
    if (ffmpeg.avcodec_parameters_copy(decoder->parameters, stream->codecpar) < 0)
        return FAIL_MEMORY(error, decoder->name);
    saccade_error refusal;
    if (stream->codecpar->width &&
        image_check_size(stream->codecpar->width, stream->codecpar->height, &refusal) != SACCADE_OK)
        return FAIL(error, SACCADE_ERROR_INPUT, "%s: %s", decoder->name, refusal.message);
    return choose_codec(decoder, error);
}

static bool hardware_is_idle(const video_decoder *decoder) {
    return decoder->codec && decoder->in_hardware && !decoder->drained &&
           !decoder->ledger.undecodable && !ledger_pending(&decoder->ledger);
}

saccade_status decoder_restart(video_decoder *decoder, const AVStream *stream, bool threaded,
                               saccade_error *error) {
    if (!hardware_is_idle(decoder))
        return decoder_start(decoder, stream, threaded, error);
    begin_stream(decoder, stream, threaded);
    return SACCADE_OK;
}

saccade_status decoder_use_threads(video_decoder *decoder, saccade_error *error) {
    decoder->threaded = true;
    decoder->ended = false;
    return open_codec(decoder, cpu_codec_open, error);
}

static AVPacket *packet_of(const video_decoder *decoder, int64_t number) {
    return decoder->packets[(uint64_t)number % LEDGER_RECORDS];
}

void decoder_send(video_decoder *decoder, AVPacket *packet, packet_history history) {
    decoder->ended = !packet;
    if (!packet)
        return;
    AVPacket *kept = packet_of(decoder, decoder->ledger.sent);
    ledger_add(&decoder->ledger, packet, history);
    ffmpeg.av_packet_unref(kept);
    ffmpeg.av_packet_move_ref(kept, packet);
}

/* Feeds the codec until it gives a picture or a code. */
static int run_codec(video_decoder *decoder) {
    video_codec *codec = decoder->codec;
    for (;;) {
        int code = codec->receive(codec, decoder->picture);
        if (code != AVERROR(EAGAIN))
            return code;
        if (decoder->fed < decoder->ledger.sent) {
            AVPacket *packet = packet_of(decoder, decoder->fed++);
            code = codec->send(codec, packet);
            if (!decoder->in_hardware)
                ffmpeg.av_packet_unref(packet);
        } else if (decoder->ended && (decoder->drained || hardware_is_idle(decoder))) {
            return AVERROR_EOF;
        } else if (decoder->ended) {
            decoder->drained = true;
            code = codec->send(codec, NULL);
        }
        if (code < 0)
            return code;
    }
}

static int run_timed(video_decoder *decoder) {
    const int64_t began_ns = clock_now_ns();
    const int threads = decoder->in_hardware ? 0 : decoder_threads(decoder);
    if (atomic_fetch_add(&threads_at_work, threads) + threads > decoder->cores)
        short_of_cores_ns = began_ns;
    const int code = run_codec(decoder);
    threads_at_work -= threads;
    decoder->spent_ns += clock_now_ns() - began_ns;
    return code;
}

saccade_status decoder_receive(video_decoder *decoder, saccade_error *error) {
    packet_ledger *ledger = &decoder->ledger;
    ledger->withheld = 0;
    take_back_loans(decoder);
    saccade_status status = SACCADE_AGAIN;
    while (status == SACCADE_AGAIN) {
        if (!decoder->codec)
            return FAIL(error, SACCADE_ERROR_INPUT, "the decoder of %s did not start",
                        decoder->name);
        const int code = run_timed(decoder);
        if (code == AVERROR(EAGAIN))
            break;
        if (code == CODEC_GIVES_UP)
            TRY(decoder_leave_hardware(decoder, decoder->codec->trouble, error));
        else
            status = code == AVERROR_EOF ? ledger_judge_end(ledger, error)
                     : code < 0          ? ledger_judge_error(ledger, decoder->fed - 1, code, error)
                                         : ledger_judge(ledger, decoder->picture, error);
    }
    int *most_held = &decoder->owner->facts.most_held_frames;
    if (status == SACCADE_AGAIN && ledger->gave_picture && ledger_pending(ledger) > *most_held)
        *most_held = (int)FFMIN(ledger_pending(ledger), LEDGER_RECORDS);
    return status;
}

static void end_loan(void *owner, void *loan) {
    (void)owner;
    ((picture_loan *)loan)->is_lent = false;
}

/* False if frames have as many as the codec can spare. */
static bool lend_picture(video_decoder *decoder, source_frame *frame) {
    picture_loan *loan = decoder->loans, *end = loan + decoder->loan_count;
    while (loan < end && loan->is_lent)
        loan++;
    if (loan == end || !video_view(&decoder->converter, decoder->picture, &frame->pixels))
        return false;
    ffmpeg.av_frame_unref(loan->picture);
    ffmpeg.av_frame_move_ref(loan->picture, decoder->picture);
    loan->is_lent = true;
    frame->pixels.ready_stream = decoder->codec->stream;
    frame->pixels.release = end_loan;
    frame->pixels.loan = loan;
    return true;
}

static saccade_status give_picture(video_decoder *decoder, source_frame *frame,
                                   saccade_error *error) {
    AVFrame view = *decoder->picture;
    TRY(image_check_size(view.width, view.height, error));
    if (view.format == AV_PIX_FMT_CUDA) {
        if (lend_picture(decoder, frame))
            return SACCADE_OK;
        if (decoder->codec->download(decoder->codec, decoder->picture, &view) < 0)
            return FAIL(error, SACCADE_ERROR_FRAME,
                        "cannot copy a frame from the hardware decoder");
    }
    return video_convert(&decoder->converter, &view, frame, error);
}

saccade_status decoder_fill(video_decoder *decoder, saccade_status received, source_frame *frame,
                            saccade_error *error) {
    const int64_t began_ns = clock_now_ns();
    const saccade_status status =
        received == SACCADE_OK ? give_picture(decoder, frame, error) : received;
    frame->decoder = decoder->in_hardware ? "gpu" : "cpu";
    frame->decoding_ns = decoder->spent_ns + clock_now_ns() - began_ns;
    frame->decoders_contend = short_of_cores_ns && began_ns - short_of_cores_ns < SHORTAGE_NS;
    decoder->spent_ns = 0;
    return status;
}

/* The first frame pays for the codec's start. Other sources are measured at the same time, so the
 * hardware's own time is the least that was seen. */
void decoder_measure(video_decoder *decoder, int frames,
                     saccade_status (*read)(source *, source_frame *, saccade_error *)) {
    source_frame frame = {0};
    int64_t began_ns = 0, cpu_ns = 0, least_ns = INT64_MAX;
    int count = -1;
    for (saccade_error ignored;
         count < frames && read(decoder->owner, &frame, &ignored) == SACCADE_OK;) {
        if (++count == 0)
            began_ns = clock_thread_cpu_ns();
        cpu_ns = clock_thread_cpu_ns() - began_ns;
        least_ns = FFMIN(least_ns, frame.decoding_ns);
        source_frame_clear(&frame);
    }
    source_frame_free(&frame);
    if (count > 0) {
        decoder->owner->facts.decode_cpu_ns = cpu_ns / count;
        decoder->owner->facts.decode_engine_ns = decoder->in_hardware ? least_ns : 0;
    }
}

/* The launcher of the crops' kernel, which queues the CPU's loop instead. */
#include "stages/output/crop/warp.h"
#include "tests/tegra/stand_in/kernel.h"

static void run_warp(void *argument) {
    warp_job *job = argument;
    warp_source *source = &job->source;
    for (warp_channel *channel = source->channels; channel < source->channels + 3; channel++) {
        const int last_x = channel == source->channels
                               ? source->width - 1
                               : min_int(source->width - 1, source->last_chroma_x);
        const int last = ((source->height - 1) >> channel->shift_y) * channel->stride +
                         (last_x >> channel->shift_x) * channel->step;
        channel->data = kernel_reach(channel->data, (size_t)last + 1 + source->has_words);
    }
    source->tones = kernel_reach(source->tones, (size_t)source->sample_mask + 1);
    job->rgb =
        kernel_reach(job->rgb, (size_t)job->count * (size_t)job->width * (size_t)job->height * 3);
    warp_run(job);
}

void warp_launch(const warp_job *job, gpu_stream stream) {
    kernel_launch(__func__, run_warp, job, sizeof *job, stream);
}

#include "stages/capture/camera/modes.h"

#include "platform/base/error.h"
#include "stages/capture/picture/packed.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum {
    DEFAULT_WIDTH = 1280,
    DEFAULT_HEIGHT = 720,
    /* Some drivers ignore the index, and would answer for ever. */
    MAX_LIST_LENGTH = 256
};

bool fourcc_is_jpeg(uint32_t fourcc) {
    return fourcc == V4L2_PIX_FMT_MJPEG || fourcc == V4L2_PIX_FMT_JPEG;
}

/* The format that has the same planes, one after the other in one buffer. */
static uint32_t joined_fourcc(uint32_t fourcc) {
    static const uint32_t JOINED[][2] = {
        {V4L2_PIX_FMT_NV12M, V4L2_PIX_FMT_NV12},     {V4L2_PIX_FMT_NV21M, V4L2_PIX_FMT_NV21},
        {V4L2_PIX_FMT_NV16M, V4L2_PIX_FMT_NV16},     {V4L2_PIX_FMT_YUV420M, V4L2_PIX_FMT_YUV420},
        {V4L2_PIX_FMT_YVU420M, V4L2_PIX_FMT_YVU420},
    };
    for (size_t index = 0; index < COUNT_OF(JOINED); index++)
        if (fourcc == JOINED[index][0])
            return JOINED[index][1];
    return fourcc;
}

const pixel_layout *fourcc_layout(uint32_t fourcc) {
    const packed_format *packed = packed_from_fourcc(fourcc);
    return packed ? packed_layout(packed) : layout_from_fourcc(joined_fourcc(fourcc));
}

bool fourcc_from_name(const char *name, uint32_t *fourcc) {
    saccade_range implied_range;
    const pixel_layout *layout = layout_from_name(name, &implied_range);
    const packed_format *packed = packed_from_name(name);
    *fourcc = 0;
    if (layout)
        *fourcc = layout_fourcc(layout);
    else if (packed)
        *fourcc = packed_fourcc(packed);
    else if (strcasecmp(name, "mjpeg") == 0)
        *fourcc = V4L2_PIX_FMT_MJPEG;
    else if (strlen(name) == 4)
        for (int at = 0; at < 4; at++)
            *fourcc |= (uint32_t)toupper((unsigned char)name[at]) << 8 * at;
    return fourcc_is_jpeg(*fourcc) || fourcc_layout(*fourcc);
}

fourcc_name fourcc_to_name(uint32_t fourcc) {
    fourcc_name name = {{0}};
    for (int at = 0; at < 4; at++) {
        const int letter = (int)(fourcc >> 8 * at & 0x7f);
        name.text[at] = (char)(isgraph(letter) ? letter : 0);
    }
    return name;
}

static void add_rate(mode_offer *offer, struct v4l2_fract period) {
    if (period.numerator && period.denominator)
        offer->rates[offer->rate_count++] = (double)period.denominator / period.numerator;
}

static void list_rates(const camera_device *device, mode_offer *offer) {
    for (uint32_t index = 0; index < MAX_MODE_RATES; index++) {
        struct v4l2_frmivalenum period = {.index = index,
                                          .pixel_format = offer->fourcc,
                                          .width = offer->sizes.max_width,
                                          .height = offer->sizes.max_height};
        if (device_call(device, VIDIOC_ENUM_FRAMEINTERVALS, &period) != 0)
            return;
        if (period.type != V4L2_FRMIVAL_TYPE_DISCRETE) {
            offer->rate_count = 0;
            add_rate(offer, period.stepwise.max);
            add_rate(offer, period.stepwise.min);
            offer->rates_are_range = offer->rate_count == 2;
            return;
        }
        add_rate(offer, period.discrete);
    }
}

static bool read_offer(const camera_device *device, uint32_t fourcc, int index, mode_offer *offer) {
    *offer = (mode_offer){.fourcc = fourcc, .size_index = -1};
    struct v4l2_frmsizeenum size = {.index = (uint32_t)index, .pixel_format = fourcc};
    if (device_call(device, VIDIOC_ENUM_FRAMESIZES, &size) != 0)
        return index == 0;
    if (size.type == V4L2_FRMSIZE_TYPE_DISCRETE) {
        offer->size_index = index;
        offer->sizes.min_width = offer->sizes.max_width = size.discrete.width;
        offer->sizes.min_height = offer->sizes.max_height = size.discrete.height;
    } else {
        offer->sizes = size.stepwise;
    }
    list_rates(device, offer);
    return true;
}

void modes_visit(const camera_device *device, void (*visit)(const mode_offer *offer, void *context),
                 void *context) {
    for (uint32_t index = 0; index < MAX_LIST_LENGTH; index++) {
        struct v4l2_fmtdesc format = {.index = index, .type = device->buffer_type};
        if (device_call(device, VIDIOC_ENUM_FMT, &format) != 0)
            return;
        mode_offer offer;
        for (int size = 0;
             size < MAX_LIST_LENGTH && read_offer(device, format.pixelformat, size, &offer);
             size++) {
            visit(&offer, context);
            if (offer.size_index < 0)
                break;
        }
    }
}

typedef struct {
    camera_mode wanted, target, best;
    double best_cost;
    char unreadable[128];
} mode_search;

/* Plain pixels need no decode and no copy; a raw sensor's lack what an ISP would do. */
static int format_rank(uint32_t fourcc) {
    static const int RANKS[] = {
        [SACCADE_FORMAT_NV12] = 0,   [SACCADE_FORMAT_I420] = 1,    [SACCADE_FORMAT_YUYV] = 2,
        [SACCADE_FORMAT_UYVY] = 2,   [SACCADE_FORMAT_GREY] = 4,    [SACCADE_FORMAT_RGB] = 5,
        [SACCADE_FORMAT_BGR] = 5,    [SACCADE_FORMAT_RGBA] = 6,    [SACCADE_FORMAT_BGRA] = 6,
        [SACCADE_FORMAT_GREY16] = 8, [SACCADE_FORMAT_BAYER16] = 9, [SACCADE_FORMAT_BAYER8] = 10,
    };
    const pixel_layout *layout = fourcc_layout(fourcc);
    if (!layout)
        return 7;
    const bool separate_planes = joined_fourcc(fourcc) != fourcc || fourcc == V4L2_PIX_FMT_YUV444M;
    return RANKS[layout->format] + (separate_planes || packed_from_fourcc(fourcc) ? 3 : 0);
}

static int nearest_side(int side, uint32_t least, uint32_t most, uint32_t step) {
    if (!most)
        return side;
    const uint32_t inside = (uint32_t)fmin(fmax(side, least), most);
    return (int)(step ? inside - (inside - least) % step : inside);
}

/* The slowest rate that reaches the target, or else the fastest. 29.97 reaches 30. */
static double nearest_rate(const mode_offer *offer, double target) {
    if (offer->rates_are_range)
        return fmin(fmax(target, offer->rates[0]), offer->rates[1]);
    double fastest = 0, enough = INFINITY;
    for (int index = 0; index < offer->rate_count; index++) {
        const double fps = offer->rates[index];
        fastest = fmax(fastest, fps);
        if (fps >= 0.99 * target && (isinf(enough) || fabs(fps - target) < fabs(enough - target)))
            enough = fps;
    }
    return fmin(enough, fastest);
}

/* What the user named outweighs the rest: the format most, then the size, then the rate. */
static double mode_cost(const mode_search *search, const camera_mode *mode) {
    const camera_mode *wanted = &search->wanted, *target = &search->target;
    const double size_error = fabs(log((double)mode->width / target->width)) +
                              fabs(log((double)mode->height / target->height));
    const double too_slow = mode->fps > 0 ? fmax(0, log(0.99 * target->fps / mode->fps)) : 0;
    const double too_fast = mode->fps > 0 ? fmax(0, log(mode->fps / target->fps)) : 0;
    const bool same_format = mode->fourcc == wanted->fourcc ||
                             (fourcc_is_jpeg(mode->fourcc) && fourcc_is_jpeg(wanted->fourcc));
    double cost = size_error * (wanted->width ? 1e4 : 1) + too_slow * (wanted->fps > 0 ? 50 : 2) +
                  too_fast * (wanted->fps > 0 ? 0.2 : 0.001) + 0.002 * format_rank(mode->fourcc);
    if (wanted->fourcc && !same_format)
        cost += joined_fourcc(mode->fourcc) == wanted->fourcc ? 1 : 1e6;
    if (wanted->size_index >= 0 && mode->size_index != wanted->size_index)
        cost += 1e7;
    return cost;
}

static void consider(const mode_offer *offer, void *context) {
    mode_search *search = context;
    if (!fourcc_is_jpeg(offer->fourcc) && !fourcc_layout(offer->fourcc)) {
        const size_t used = strlen(search->unreadable);
        if (offer->size_index <= 0)
            snprintf(search->unreadable + used, sizeof search->unreadable - used, " %s",
                     fourcc_to_name(offer->fourcc).text);
        return;
    }
    const struct v4l2_frmsize_stepwise *sizes = &offer->sizes;
    const camera_mode mode = {
        offer->fourcc,
        nearest_side(search->target.width, sizes->min_width, sizes->max_width, sizes->step_width),
        nearest_side(search->target.height, sizes->min_height, sizes->max_height,
                     sizes->step_height),
        nearest_rate(offer, search->target.fps),
        offer->size_index,
    };
    const double cost = mode_cost(search, &mode);
    if (cost < search->best_cost) {
        search->best_cost = cost;
        search->best = mode;
    }
}

saccade_status modes_choose(const camera_device *device, camera_mode wanted, camera_mode *chosen,
                            saccade_error *error) {
    mode_search search = {
        .wanted = wanted,
        .target = {.width = wanted.width ? wanted.width : DEFAULT_WIDTH,
                   .height = wanted.height ? wanted.height : DEFAULT_HEIGHT,
                   .fps = wanted.fps > 0 ? wanted.fps : DEFAULT_FPS},
        .best_cost = INFINITY,
    };
    modes_visit(device, consider, &search);
    *chosen = search.best;
    if (chosen->fourcc)
        return SACCADE_OK;
    if (!search.unreadable[0])
        return FAIL(error, SACCADE_ERROR_INPUT,
                    "%s offers no format; if it is a loopback device, start the program that "
                    "feeds it first",
                    device->path);
    return FAIL(error, SACCADE_ERROR_INPUT,
                "%s offers only formats that cannot be read here (%s); pipe it in with `ffmpeg -f "
                "v4l2 -i %s -pix_fmt gray -f yuv4mpegpipe - | saccade run -`",
                device->path, search.unreadable + 1, device->path);
}

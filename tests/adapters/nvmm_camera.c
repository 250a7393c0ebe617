#include "tests/adapters/nvmm_camera.h"

#include "tests/adapters/nvmm_board.h"
#include "tests/tegra/portrait.h"

#include <gst/base/gstpushsrc.h>

#define CAPS "video/x-raw(memory:NVMM),format=NV12,width=96,height=80"

int nvmm_camera_sensor;
static camera_plan plan;
static GAsyncQueue *free_surfaces;

typedef struct {
    GstPushSrc parent;
    int frame, pool_size;
} NvmmCamera;

typedef struct {
    GstPushSrcClass parent;
} NvmmCameraClass;

GType nvmm_camera_get_type(void);
G_DEFINE_TYPE(NvmmCamera, nvmm_camera, GST_TYPE_PUSH_SRC)

static void give_back(gpointer returned) {
    g_async_queue_push(free_surfaces, returned);
}

static surface *wait_for_surface(void) {
    surface *taken = g_async_queue_timeout_pop(free_surfaces, 60 * (guint64)G_USEC_PER_SEC);
    if (!taken)
        g_error("the pool's surfaces were not given back");
    return taken;
}

static void shrink_pool(NvmmCamera *self, int size) {
    for (; self->pool_size > size; self->pool_size--)
        surface_destroy(wait_for_surface());
}

static gboolean set_rate(GstBaseSrc *base, int rate) {
    GstCaps *caps = gst_caps_from_string(CAPS);
    gst_caps_set_simple(caps, "framerate", GST_TYPE_FRACTION, rate, 1, NULL);
    const gboolean accepted = gst_base_src_set_caps(base, caps);
    gst_caps_unref(caps);
    return accepted;
}

static gboolean negotiate(GstBaseSrc *base) {
    return set_rate(base, 30);
}

static GstFlowReturn create(GstPushSrc *base, GstBuffer **buffer) {
    NvmmCamera *self = (NvmmCamera *)base;
    if (self->frame == plan.frames)
        return GST_FLOW_EOS;
    if (self->frame && self->frame == plan.new_pool_at) {
        shrink_pool(self, 1); /* a sink keeps its last buffer */
        if (plan.new_caps)
            set_rate(GST_BASE_SRC(self), 31);
    }
    for (; self->pool_size < NVMM_POOL_SIZE; self->pool_size++)
        give_back(surface_create(FRAME_WIDTH, FRAME_HEIGHT, plan.block_linear));
    if (gst_base_src_is_live(GST_BASE_SRC(self)))
        g_usleep(G_USEC_PER_SEC / 30);
    uint8_t gray[FRAME_BYTES];
    portrait_draw(gray, FRAME_WIDTH, FRAME_HEIGHT, self->frame);
    surface *filled = wait_for_surface();
    surface_fill(filled, gray);
    *buffer = gst_buffer_new_wrapped_full(0, surface_header(filled), SURFACE_BYTES, 0,
                                          SURFACE_BYTES, filled, give_back);
    GST_BUFFER_PTS(*buffer) = (GstClockTime)self->frame++ * GST_SECOND / 30;
    return GST_FLOW_OK;
}

static void finalize(GObject *object) {
    shrink_pool((NvmmCamera *)object, 0);
    G_OBJECT_CLASS(nvmm_camera_parent_class)->finalize(object);
}

/* Only csi:// names a sensor, and Argus is live. */
static void set_sensor(GObject *object, guint id, const GValue *value, GParamSpec *spec) {
    (void)id, (void)spec;
    nvmm_camera_sensor = g_value_get_int(value);
    gst_base_src_set_live(GST_BASE_SRC(object), TRUE);
}

static void nvmm_camera_init(NvmmCamera *self) {
    gst_base_src_set_format(GST_BASE_SRC(self), GST_FORMAT_TIME);
}

static void nvmm_camera_class_init(NvmmCameraClass *own_class) {
    GstElementClass *element_class = GST_ELEMENT_CLASS(own_class);
    gst_element_class_set_static_metadata(element_class, "NVMM", "Source/Video", "A stand-in",
                                          "Tests");
    static GstStaticPadTemplate source =
        GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS(CAPS));
    gst_element_class_add_static_pad_template(element_class, &source);
    G_OBJECT_CLASS(own_class)->finalize = finalize;
    G_OBJECT_CLASS(own_class)->set_property = set_sensor;
    g_object_class_install_property(
        G_OBJECT_CLASS(own_class), 1,
        g_param_spec_int("sensor-id", NULL, NULL, 0, 255, 0, G_PARAM_WRITABLE));
    GST_BASE_SRC_CLASS(own_class)->negotiate = negotiate;
    GST_PUSH_SRC_CLASS(own_class)->create = create;
}

void nvmm_camera_plan(camera_plan wanted) {
    plan = wanted;
    if (free_surfaces)
        return;
    free_surfaces = g_async_queue_new();
    gst_element_register(NULL, "nvmmcamera", GST_RANK_NONE, nvmm_camera_get_type());
    gst_element_register(NULL, "nvarguscamerasrc", GST_RANK_NONE, nvmm_camera_get_type());
}

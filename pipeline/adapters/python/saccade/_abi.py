"""The public headers' constants and structs, by their C names less the prefix."""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char,
    c_char_p,
    c_float,
    c_int,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)

MAX_SIDE, MAX_PIXELS, MAX_FACES, MAX_ZONES = 16384, 67108864, 100000, 16
STAGE_SLOTS, NOT_MEASURED = 24, -1
OK, END, ERROR_USAGE, ERROR_FRAME, ERROR_INPUT, ERROR_OUTPUT, ERROR_MODEL, ERROR_GPU = range(8)
ERROR_SYSTEM, ERROR_BUDGET, AGAIN = range(8, 11)
FORMAT_GREY, FORMAT_YUYV, FORMAT_UYVY, FORMAT_NV12, FORMAT_I420, FORMAT_RGB = range(6)
FORMAT_BGR, FORMAT_RGBA, FORMAT_BGRA, FORMAT_GREY16, FORMAT_BAYER8, FORMAT_BAYER16 = range(6, 12)
MEMORY_HOST, MEMORY_CUDA = range(2)
REPORT_SUMMARY, REPORT_TEXT, REPORT_JSON, REPORT_HTML = range(4)
DIRECTION_IN, DIRECTION_OUT = range(2)
AFTER_TRACKING, BEFORE_TRACKING = range(2)
VISIT_ARRIVED, VISIT_LEFT = range(2)
FAILED, OUTCOME_COUNT, CAUSE_COUNT, STAGE_COUNT = 3, 4, 13, 12


class Error(Structure):
    _fields_ = (("status", c_int), ("message", c_char * 1024))


class SettingHelp(Structure):
    _fields_ = (("group", c_char_p), ("name", c_char_p), ("value", c_char_p), ("meaning", c_char_p))


class Raw(Structure):
    _fields_ = (("bits", c_int), ("shift", c_int), ("black_level", c_int), ("gamma", c_float))


class Image(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("width", c_int),
        ("height", c_int),
        ("stride", c_size_t),
        ("format", c_int),
        ("range", c_int),
        ("raw", Raw),
    )


class Input(Structure):
    _fields_ = (
        ("image", Image),
        ("chroma", c_void_p * 2),
        ("chroma_stride", c_size_t),
        ("encoded", c_void_p),
        ("encoded_size", c_size_t),
        ("memory", c_int),
        ("cuda_stream", c_void_p),
        ("cuda_event", c_void_p),
        ("monotonic_ns", c_int64),
        ("media_ns", c_int64),
        ("lost_before", c_uint64),
        ("reserved", c_uint64 * 4),
    )


class Pixels(Structure):
    _fields_ = (
        ("image", Image),
        ("chroma", c_void_p * 2),
        ("chroma_stride", c_size_t),
        ("fourcc", c_uint32),
        ("encoded", c_void_p),
        ("encoded_size", c_size_t),
        ("reserved", c_uint64 * 4),
    )


class Face(Structure):
    _fields_ = (
        ("x", c_float),
        ("y", c_float),
        ("width", c_float),
        ("height", c_float),
        ("score", c_float),
        ("landmarks", c_float * 10),
        ("sharpness", c_float),
        ("id", c_uint32),
        ("yaw", c_float),
        ("roll", c_float),
        ("quality", c_float),
    )


class Head(Structure):
    _fields_ = (
        ("x", c_float),
        ("y", c_float),
        ("width", c_float),
        ("height", c_float),
        ("score", c_float),
        ("id", c_uint32),
    )


class Note(Structure):
    _fields_ = (("stage", c_char_p), ("json", c_char_p), ("time_ns", c_int64))


class Sighting(Structure):
    _fields_ = (("frame", c_uint64), ("utc_ns", c_int64), ("media_ns", c_int64))


class Visit(Structure):
    _fields_ = (
        ("event", c_int),
        ("id", c_uint32),
        ("source", c_char_p),
        ("source_index", c_size_t),
        ("file", c_char_p),
        ("first", Sighting),
        ("last", Sighting),
        ("best", Sighting),
        ("duration_ns", c_int64),
        ("best_face", Face),
        ("zones", c_char_p * MAX_ZONES),
        ("zone_count", c_size_t),
        ("crop_folder", c_char_p),
        ("crop_name", c_char * 128),
        ("run", c_uint64),
        ("is_faceless", c_uint32),
        ("best_index", c_uint32),
        ("notes", c_void_p),
        ("notes_serial", c_uint64),
        ("reserved", c_uint64 * 4),
    )


class Crossing(Structure):
    _fields_ = (
        ("id", c_uint32),
        ("direction", c_int),
        ("source", c_char_p),
        ("source_index", c_size_t),
        ("line", c_char_p),
        ("at", Sighting),
        ("run", c_uint64),
        ("in", c_uint64),
        ("out", c_uint64),
        ("reserved", c_uint64 * 4),
    )


class LineCount(Structure):
    _fields_ = (("line", c_char_p), ("in", c_uint64), ("out", c_uint64))


class Result(Structure):
    _fields_ = (
        ("frame", c_uint64),
        ("file", c_char_p),
        ("status", c_int),
        ("cause", c_int),
        ("detail", c_char_p),
        ("width", c_int),
        ("height", c_int),
        ("capture_ns", c_int64),
        ("deadline_ns", c_int64),
        ("latency_ns", c_int64),
        ("stage_ns", c_int64 * STAGE_SLOTS),
        ("preempted_ns", c_int64),
        ("scale", c_float),
        ("level", c_int),
        ("active_tiles", c_float),
        ("faces", c_void_p),
        ("face_count", c_size_t),
        ("recomputed_tiles", c_float),
        ("dequeue_latency_ns", c_int64),
        ("source", c_char_p),
        ("source_index", c_size_t),
        ("media_ns", c_int64),
        ("monotonic_ns", c_int64),
        ("waited_for", c_char_p),
        ("visits", POINTER(Visit)),
        ("visit_count", c_size_t),
        ("decode", c_char_p),
        ("heads", POINTER(Head)),
        ("head_count", c_size_t),
        ("notes", POINTER(Note)),
        ("note_count", c_size_t),
        ("crossings", POINTER(Crossing)),
        ("crossing_count", c_size_t),
        ("lines", POINTER(LineCount)),
        ("line_count", c_size_t),
    )


class Work(Structure):
    _fields_ = (("result", POINTER(Result)), ("is_warm_up", c_int))


RunStage = CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p)
CloseStage = CFUNCTYPE(None, c_void_p)


class UserStage(Structure):
    _fields_ = (
        ("place", c_int),
        ("run", RunStage),
        ("open", c_void_p),
        ("close", CloseStage),
        ("state", c_void_p),
        ("reserved", c_uint64 * 4),
    )

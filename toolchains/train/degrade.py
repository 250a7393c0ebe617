"""What lenses, tone curves and encoders do to a view. Runs on the CPU, in the loader."""

import cv2
import numpy as np

from .labels import heights_of, taught

_LEVELS = np.linspace(0, 1, 256)


def degrade(rng: np.random.Generator, view: np.ndarray, targets: np.ndarray) -> np.ndarray:
    # Blur only as far as the view's faces stay recognisable.
    heights = np.sort(heights_of(taught(targets)))
    face_px = float(heights[len(heights) // 3]) if len(heights) else 60.0
    reach = min(face_px / 30, 3.0)
    draw = rng.random()
    if draw < 0.03:  # far out of focus
        shrink = max(1.0, min(face_px / rng.uniform(8, 20), min(view.shape) / 4))
        small = cv2.resize(view, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        view = cv2.resize(small, view.shape[::-1], interpolation=cv2.INTER_CUBIC)
    elif draw < 0.1:
        view = cv2.GaussianBlur(view, (0, 0), 0.3 + rng.uniform(0, reach))
    elif draw < 0.16:
        view = _motion_blur(rng, view, 1 + 2 * round(rng.uniform(0.5, 0.6 + 1.5 * reach)))
    elif draw < 0.36:
        view = _sharpen(view, 3, rng.uniform(0.2, 1.0))
    if rng.random() < 0.7:
        view = _tone_curve(rng, view)
    if rng.random() < 0.15:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 90))]
        decoded = cv2.imdecode(cv2.imencode(".jpg", view, quality)[1], cv2.IMREAD_GRAYSCALE)
        view = view if decoded is None else decoded
    return view


def add_detail(rng: np.random.Generator, view: np.ndarray, texture: np.ndarray) -> np.ndarray:
    """Lends an enlarged view another picture's fine detail, which a real close-up would have."""
    view = _sharpen(view, 2 * int(rng.integers(2, 6)) + 1, rng.uniform(0, 1.5))
    detail = cv2.subtract(texture, cv2.blur(texture, (5, 5)), dtype=cv2.CV_16S)
    return cv2.addWeighted(view, 1, detail, rng.uniform(0.1, 0.7), 0, dtype=cv2.CV_8U)


def crush(rng: np.random.Generator, view: np.ndarray) -> np.ndarray:
    """A hard curve, or a light behind: dark hair and clothes turn flat black, and walls white."""
    black, white = rng.uniform(0.15, 0.55) * cv2.mean(view)[0] / 255, rng.uniform(0.65, 1)
    curve = ((_LEVELS - black) / (white - black)).clip(0, 1) * rng.uniform(190, 255)
    return cv2.LUT(view, curve.round().astype(np.uint8))


def _sharpen(view: np.ndarray, width: int, amount: float) -> np.ndarray:
    return cv2.addWeighted(view, 1 + amount, cv2.blur(view, (width, width)), -amount, 0)


def _motion_blur(rng: np.random.Generator, view: np.ndarray, length: int) -> np.ndarray:
    kernel = np.zeros((length, length), np.float32)
    start = int(rng.integers(length))
    cv2.line(kernel, (0, start), (length - 1, length - 1 - start), (1,))
    return cv2.filter2D(view, -1, (kernel.T if rng.random() < 0.3 else kernel) / kernel.sum())


def _tone_curve(rng: np.random.Generator, view: np.ndarray) -> np.ndarray:
    gamma, gain = np.exp(rng.uniform(-0.5, 0.55)), rng.uniform(0.65, 1.3)
    curve = _LEVELS**gamma * gain + rng.uniform(-0.06, 0.12)
    return cv2.LUT(view, np.clip(curve * 255 + 0.5, 0, 255).astype(np.uint8))

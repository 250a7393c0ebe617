"""CuPy and PyTorch tensors on a GPU. It needs no pytest, and allocates no managed memory.

Usage: PYTHONPATH=build/python SACCADE_PORTRAIT=astronaut.png python3 tests/adapters/gpu_tensors.py
It exits 77 if every case was skipped.
"""

import importlib
import os
import sys
import unittest

import numpy as np
import saccade

SETTINGS = {"backend": "cuda", "memory": "device"}
BUSY_CYCLES = 200_000_000  # about a tenth of a second


class Cases:
    """Each library's class says how to upload, and how to write late in a stream of its own."""

    @classmethod
    def setUpClass(cls):
        try:
            cls.detector = saccade.Detector(**SETTINGS)
            cls.library = importlib.import_module(cls.name)
            with saccade.open(os.environ.get("SACCADE_PORTRAIT", ""), **SETTINGS) as pipeline:
                cls.bgr = next(pipeline).hold().to_array()
        except (ImportError, saccade.GpuError, saccade.InputError) as reason:
            raise unittest.SkipTest(str(reason)) from None
        cls.expected = cls.detector.detect(cls.bgr)

    def test_a_tensor_gives_the_arrays_faces_with_no_upload(self):
        self.assertEqual(len(self.expected), 1)
        self.assertGreater(self.detector.process(self.bgr).stages_ns["upload"], 0)
        result = self.detector.process(self.upload(self.bgr))
        self.assertEqual(result.faces, self.expected)
        self.assertNotIn("upload", result.stages_ns)

    def test_other_layouts(self):
        tensor = self.upload(self.bgr)
        for part in (np.s_[3:400, 5:411], np.s_[:, :, 1], np.s_[::2, ::2]):
            expected = self.detector.detect(self.bgr[part])
            self.assertEqual(len(expected), 1)
            self.assertEqual(self.detector.detect(tensor[part]), expected, part)
        gray = self.bgr[:, :, 1].copy()
        self.assertEqual(
            self.detector.detect(self.upload(gray)[1:, 3:]), self.detector.detect(gray[1:, 3:])
        )
        planes = self.upload(self.bgr[..., ::-1].transpose(2, 0, 1).copy())
        channels_last = planes.swapaxes(0, 1).swapaxes(1, 2)
        self.assertEqual(self.detector.detect(channels_last, "rgb"), self.expected)

    def test_it_is_read_after_the_work_in_its_stream(self):
        source = self.upload(self.bgr)
        for _ in range(2):  # the first round compiles kernels, which hides a race
            target = self.upload(np.zeros_like(self.bgr))
            self.assertEqual(self.detector.detect(target), [])
            with self.stream():
                self.write_late(target, source)
                self.assertEqual(self.detector.detect(target), self.expected)

    def test_a_held_frame_has_its_pixels(self):
        tensor = self.upload(self.bgr)
        frame = self.detector.process(tensor).hold()
        tensor[...] = 0
        self.assertEqual(self.detector.detect(tensor), [])
        self.assertTrue((frame.to_array() == self.bgr).all())

    def test_a_temporary_tensor_lasts_until_it_is_held(self):
        result = self.detector.process(self.upload(self.bgr))
        other = self.upload(np.zeros_like(self.bgr))
        self.assertTrue((result.hold().to_array() == self.bgr).all())
        self.assertEqual(self.detector.detect(other), [])

    def test_a_stage_gets_pixels_and_crops_on_the_gpu(self):
        def compare(frame):
            with self.frames_stream(frame.stream):
                pixels = self.download(frame.cuda_pixels)
                crops = self.download(frame.crops(cuda=True))
            same = np.array_equal(pixels, self.bgr) and np.array_equal(crops, frame.crops())
            return [same, len(crops), bool(crops.any())]

        with saccade.Detector(stages={"compare": compare}, **SETTINGS) as detector:
            for image in (self.bgr, self.upload(self.bgr)):
                result = detector.process(image)
                self.assertEqual(result.notes["compare"], [True, 1, True], result.detail)

    def test_floats_are_refused(self):
        with self.assertRaisesRegex(saccade.UsageError, "float32"):
            self.detector.detect(self.upload(self.bgr.astype(np.float32)))


class PyTorch(Cases, unittest.TestCase):
    name = "torch"

    def upload(self, array):
        return self.library.from_numpy(array).cuda()

    def download(self, view):
        return self.library.as_tensor(view, device="cuda").cpu().numpy()

    def frames_stream(self, pointer):
        return self.library.cuda.stream(self.library.cuda.ExternalStream(pointer))

    def stream(self):
        return self.library.cuda.stream(self.library.cuda.Stream())

    def write_late(self, target, source):
        self.library.cuda._sleep(BUSY_CYCLES)
        target.copy_(source)


class CuPy(Cases, unittest.TestCase):
    name = "cupy"

    def upload(self, array):
        return self.library.asarray(array)

    def download(self, view):
        return self.library.asarray(view).get()

    def frames_stream(self, pointer):
        return self.library.cuda.ExternalStream(pointer)

    def stream(self):
        return self.library.cuda.Stream(non_blocking=True)

    def write_late(self, target, source):
        wait = f"for (long long start = clock64(); clock64() - start < {BUSY_CYCLES};);"
        self.library.RawKernel(f'extern "C" __global__ void wait() {{ {wait} }}', "wait")(
            (1,), (1,), ()
        )
        target[...] = source


if __name__ == "__main__":
    outcome = unittest.main(exit=False, verbosity=2).result
    sys.exit(
        1
        if not outcome.wasSuccessful()
        else 0
        if outcome.testsRun and len(outcome.skipped) < 2
        else 77
    )

"""Fills batches of crops in worker processes, ahead of the training step."""

import mmap
import multiprocessing
import os
import signal
from collections import deque
from concurrent.futures import Future, ProcessPoolExecutor
from itertools import count

import cv2
import numpy as np

from .crops import CropSampler
from .labels import COLUMNS, IGNORE, KEYS, KIND, UNLABELLED

MAX_TARGETS = 384  # of a kind, in one crop; unused rows are zero

Batch = tuple[np.ndarray, np.ndarray]
_worker_state: tuple[CropSampler, np.ndarray]


class BatchStream:
    """Crops [N, H, W] and their targets [N, kinds, MAX_TARGETS, COLUMNS], without end."""

    def __init__(
        self, sampler: CropSampler, batch_size: int, seed: tuple[int, int], workers: int
    ) -> None:
        shape = (2 * workers + 1, batch_size, sampler.size, sampler.size)
        # Anonymous memory, because containers often have a /dev/shm too small for one batch.
        self._ring = np.frombuffer(mmap.mmap(-1, int(np.prod(shape))), np.uint8).reshape(shape)
        # Forked workers share the decoded pictures. OpenCV's own threads do not survive a fork.
        cv2.setNumThreads(0)
        context = multiprocessing.get_context("fork")
        self._pool = ProcessPoolExecutor(workers, context, _start_worker, (sampler, self._ring))
        self._seed, self._numbers = seed, count()
        self._pending = deque(self._order() for _ in range(len(self._ring) - 1))

    def ready(self) -> bool:
        return self._pending[0][1].done()

    def take(self) -> Batch:
        """The batch is valid until the next is taken."""
        self._pending.append(self._order())
        slot, targets = self._pending.popleft()
        return self._ring[slot], targets.result()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _order(self) -> tuple[int, Future[np.ndarray]]:
        number = next(self._numbers)
        slot = number % len(self._ring)
        return slot, self._pool.submit(_fill, slot, (*self._seed, number))


def _start_worker(sampler: CropSampler, ring: np.ndarray) -> None:
    global _worker_state
    _worker_state = sampler, ring
    os.nice(10)  # the device waits whenever the parent does
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent saves, then ends the pool


def _fill(slot: int, seed: tuple[int, ...]) -> np.ndarray:
    sampler, ring = _worker_state
    rng = np.random.default_rng(seed)
    table = np.zeros((ring.shape[1], len(KEYS), MAX_TARGETS, COLUMNS), np.float32)
    for index, kinds in enumerate(table):
        ring[slot, index], targets = sampler.sample(rng)
        # Where there are too many, the ignored ones are left out first.
        targets = targets[np.argsort(targets[:, IGNORE] % UNLABELLED, kind="stable")]
        for kind, rows in enumerate(kinds):
            kept = targets[targets[:, KIND] == kind][:MAX_TARGETS]
            rows[: len(kept)] = kept
    return table

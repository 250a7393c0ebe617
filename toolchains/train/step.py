"""One step of training: compiled and replayed as a CUDA graph where that works."""

import logging
from collections.abc import Callable

import torch
from torch import Tensor

from .checkpoint import TrainingState
from .exposure import expose
from .loss import DetectionLoss
from .teachers import Teachers
from .update import Update

log = logging.getLogger(__name__)


class Step:
    def __init__(
        self, state: TrainingState, crops: Tensor, targets: Tensor, teachers: Teachers
    ) -> None:
        """Each call learns from what `crops` and `targets` then hold."""
        self._network, self._teachers = state.network, teachers
        self._crops, self._faces = crops, targets
        self._loss = DetectionLoss(crops.shape[-1], crops.device)
        self._update = Update(state)
        self._terms: Callable[[Tensor, Tensor], Tensor] = self._plain_terms
        self._replay: tuple[torch.cuda.CUDAGraph, Tensor] | None = None

    def accelerate(self, *, compiled: bool) -> None:
        """On a GPU, records the network in its present mode, training or evaluation."""
        if not self._crops.is_cuda:
            return
        self._terms, self._replay = self._plain_terms, None
        self._update.set_rates(0, 0)  # rehearsals must not move the weights
        # Compilers and drivers fail in many ways, and none of them should end a run.
        if compiled:
            try:
                self._terms = torch.compile(self._plain_terms, dynamic=False)
                self._run()
            except Exception as error:
                log.warning("training without torch.compile: %s", error)
                self._terms = self._plain_terms
        try:
            self._capture()
        except Exception as error:
            log.warning("training without a CUDA graph: %s", error)

    def __call__(self, learning_rate: float, averaging_rate: float) -> Tensor:
        """Returns the loss terms."""
        self._update.set_rates(learning_rate, averaging_rate)
        if self._replay is None:
            return self._run()
        graph, terms = self._replay
        graph.replay()
        return terms

    def _run(self) -> Tensor:
        self._network.zero_grad()
        terms = self._terms(self._crops, self._faces)
        self._update.descend(terms.sum())
        return terms.detach()

    def _plain_terms(self, crops: Tensor, targets: Tensor) -> Tensor:
        gray = expose(crops)
        # FP16, not bfloat16: the engine runs in it, and dark pictures need its precision.
        with torch.autocast("cuda", torch.float16, enabled=gray.is_cuda, cache_enabled=False):
            outputs, taught = self._network(gray), self._teachers(gray)
        return self._loss(outputs, targets, taught)

    def _capture(self) -> None:
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            for _ in range(3):  # cuDNN picks its algorithms outside the capture
                self._run()
        torch.cuda.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream):
            terms = self._run()
        self._replay = graph, terms

"""The training loop: schedule, weight averaging and checkpoints."""

import logging
import math
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from .batches import BatchStream
from .checkpoint import TrainingState, float_tensors
from .crops import CropSampler
from .dataset import Picture
from .decoys import mine_decoys
from .detector import Detector
from .errors import InputError
from .exposure import expose
from .feed import Feed
from .guesses import guess_faces
from .layout import Layout
from .loss import TERMS
from .onnx_export import export_onnx
from .onnx_import import import_onnx, layout_of_file, load_network
from .step import Step
from .teachers import Teachers

SCRATCH_RATE = 6e-3
FINE_TUNING_RATE = 1.5e-3
WARM_UP_SHARE = 0.03
FREEZE_NORMS_AT = 0.82
AVERAGE_DECAY = 0.999
CHECKPOINT_SECONDS = 20

log = logging.getLogger(__name__)


@dataclass
class Recipe:
    checkpoint: Path
    resume: bool
    init: Path | None
    face_model: Path | None
    teachers: list[Path]
    freeze_fine: bool
    freeze_norms: bool
    plain_share: float
    layout: Layout | None
    steps: int
    minutes: float | None  # replaces steps
    rate: float | None
    batch: int
    crop: int
    seed: int
    device: torch.device
    workers: int
    compile: bool

    def progress(self, state: TrainingState) -> float:
        return state.seconds / (60 * self.minutes) if self.minutes else state.step / self.steps


def train(pictures: list[Picture], recipe: Recipe) -> None:
    """Trains to the end of the recipe's schedule, and leaves the result in its checkpoint."""
    torch.manual_seed(recipe.seed)
    torch.backends.cudnn.benchmark = True
    if face_model := recipe.face_model or recipe.init:
        guess_faces(_for_any_size(face_model), pictures, recipe.workers)
    decoys = (
        mine_decoys(_for_any_size(recipe.init), pictures, recipe.workers) if recipe.init else []
    )
    sampler = CropSampler(pictures, recipe.crop, decoys, recipe.plain_share)
    with_heads = any(len(picture.heads) for picture in pictures)
    state = TrainingState(recipe.device, replace(_layout_for(recipe), finds_heads=with_heads))
    if recipe.resume:
        state.load(recipe.checkpoint)
        if state.network.layout.finds_heads != with_heads:
            cause = (
                "without heads, unlike the data"
                if with_heads
                else "with heads, which the data lacks"
            )
            raise InputError(f"{recipe.checkpoint}: was trained {cause}; export it, and use --init")
        log.info("resuming after step %d", state.step)
    elif recipe.init and not with_heads and layout_of_file(recipe.init).finds_heads:
        log.warning("no head is labelled, so the result will find faces alone")
    if recipe.freeze_fine:
        state.network.freeze_fine_stages()
    default_rate = FINE_TUNING_RATE if recipe.init else SCRATCH_RATE
    state.peak_rate = recipe.rate or state.peak_rate or default_rate
    state.crop_px = recipe.crop

    seed = (recipe.seed, state.step)
    with closing(BatchStream(sampler, recipe.batch, seed, recipe.workers)) as stream:
        feed = Feed(stream, recipe.device)
        if recipe.init and not recipe.resume:
            import_onnx(state.network, recipe.init, expose(feed.crops))
            state.average.load_state_dict(state.network.state_dict())
        teachers = Teachers(recipe.teachers, feed.crops[:, None].float())
        step = Step(state, feed.crops, feed.targets, teachers)
        # Batch statistics would move a network further from its teachers than it is to learn.
        keeps_norms = recipe.freeze_norms or (recipe.init and recipe.teachers)
        try:
            if recipe.progress(state) < FREEZE_NORMS_AT and not keeps_norms:
                state.network.train()
                _run_until(FREEZE_NORMS_AT, state, recipe, feed, step)
            if recipe.progress(state) < 1:
                _freeze_norms(state)
                _run_until(1, state, recipe, feed, step)
        except KeyboardInterrupt:
            state.save(recipe.checkpoint)
            raise


def _for_any_size(model: Path) -> Detector:
    """Some of YuNet-n's files fix the input's size; the trainer's copy of one does not."""
    network = load_network(model, torch.rand(2, 1, 128, 128) * 255)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "model.onnx"
        export_onnx(network, copy, {})
        return Detector(copy)


def _layout_for(recipe: Recipe) -> Layout:
    """A model that starts as YuNet-n does grows to the default layout. Any other keeps its own."""
    if not recipe.init:
        return recipe.layout or Layout()
    own = layout_of_file(recipe.init)
    if own.fine_widths != Layout.fine_widths:
        return own
    return Layout(residual_units=tuple(map(max, own.residual_units, Layout.residual_units)))


def _run_until(end: float, state: TrainingState, recipe: Recipe, feed: Feed, step: Step) -> None:
    step.accelerate(compiled=recipe.compile)
    started, saved_at = time.monotonic() - state.seconds, state.seconds
    totals, counted = torch.zeros((), device=recipe.device), 0
    while (progress := recipe.progress(state)) < end:
        feed.advance()
        # A short run averages over its last tenth or so.
        averaging_rate = max(1 - AVERAGE_DECAY, 10 / (state.step + 10))
        totals = totals + step(state.peak_rate * rate_factor(progress), averaging_rate)
        state.step, counted = state.step + 1, counted + 1
        state.seconds = time.monotonic() - started
        if state.seconds - saved_at > CHECKPOINT_SECONDS or recipe.progress(state) >= end:
            _report_and_save(state, recipe, totals / counted)
            totals, counted, saved_at = torch.zeros_like(totals), 0, state.seconds


def rate_factor(progress: float) -> float:
    warm_up = min(1.0, 0.01 + progress / WARM_UP_SHARE)
    return warm_up * (0.51 + 0.49 * math.cos(math.pi * progress))


def _freeze_norms(state: TrainingState) -> None:
    """Batch statistics wander by as much as a dark picture's contrast, so finish without them."""
    state.network.load_state_dict(state.average.state_dict())
    state.network.eval()


def _report_and_save(state: TrainingState, recipe: Recipe, losses: Tensor) -> None:
    if not all(tensor.isfinite().all() for tensor in float_tensors(state.average)):
        raise InputError(f"training diverged by step {state.step}; try a lower --rate")
    named = zip(TERMS, losses.tolist(), strict=True)
    terms = "  ".join(f"{name} {loss:.3f}" for name, loss in named if loss)
    log.info("%3.0f%%  step %d  %s", 100 * min(recipe.progress(state), 1), state.step, terms)
    state.save(recipe.checkpoint)

"""Distils a model's first stages into cheaper ones, so that its later stages can be kept."""

import logging
import math
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from .batches import BatchStream
from .crops import CropSampler
from .dataset import Picture
from .exposure import expose
from .feed import Feed
from .layout import Layout
from .network import Network
from .onnx_import import load_network

BATCH, CROP_PX = 32, 192  # the first stages see under 150 px
NEW_RATE, KEPT_RATE = 1e-2, 1e-3
WARM_UP_STEPS = 50
FITTED_STAGES = 3  # up to stride 8
REPORT_STEPS = 500

log = logging.getLogger(__name__)


def shrink(
    pictures: list[Picture],
    model: Path,
    layout: Layout,
    steps: int,
    device: torch.device,
    workers: int,
) -> Network:
    """A network of this layout whose features at stride 8 imitate the model's."""
    torch.manual_seed(1)
    torch.backends.cudnn.benchmark = True
    with closing(BatchStream(CropSampler(pictures, CROP_PX, []), BATCH, (1, 0), workers)) as stream:
        feed = Feed(stream, device)
        teacher = load_network(model, expose(feed.crops))
        student = Network(replace(layout, finds_heads=teacher.layout.finds_heads))
        student.to(device).eval()
        kept = _copy_fitting_units(teacher, student)
        fitted = student.stages[1:FITTED_STAGES].train()
        groups = [
            {"params": [p for p in fitted.parameters() if (p in kept) == is_kept], "lr": rate}
            for is_kept, rate in ((False, NEW_RATE), (True, KEPT_RATE))
        ]
        student.requires_grad_(False)
        fitted.requires_grad_(True)
        optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer,
            lambda step: min(1, (step + 1) / WARM_UP_STEPS) * math.cos(math.pi / 2 * step / steps),
        )
        for step in range(1, steps + 1):
            feed.advance()
            error = _relative_error(teacher, student, expose(feed.crops))
            optimizer.zero_grad()
            error.backward()
            optimizer.step()
            schedule.step()
            if step % REPORT_STEPS == 0 or step == steps:
                log.info("step %d  unexplained share of the features %.3f", step, error.item())
    return student.eval()


def _copy_fitting_units(teacher: Network, student: Network) -> set[Tensor]:
    """Copies all that has the same place and shape, but at stride 4. Returns those parameters."""
    own = student.state_dict()
    fitting = {
        name: values
        for name, values in teacher.state_dict().items()
        if name in own and own[name].shape == values.shape and not name.startswith("stages.1.")
    }
    student.load_state_dict(fitting, strict=False)
    return {parameter for name, parameter in student.named_parameters() if name in fitting}


def _relative_error(teacher: Network, student: Network, gray: Tensor) -> Tensor:
    with torch.no_grad():
        wanted = teacher.features(gray, FITTED_STAGES)[-1]
    spread = wanted.var((0, 2, 3)).mean()
    return mse_loss(student.features(gray, FITTED_STAGES)[-1], wanted) / spread

"""The network: YuNet's kind of layout on one channel, deepened by residual units."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from .layout import Layout

STRIDES = (8, 16, 32)
WIDTH = 64
INPUT_SCALE = 1 / 64  # folded into the stem on export
# One branch a level computes all outputs; the ONNX file splits it.
FACE_CHANNELS = {"cls": slice(0, 1), "obj": slice(1, 2), "bbox": slice(2, 6), "kps": slice(6, 16)}
HEAD_CHANNELS = {"head_score": slice(16, 17), "head_bbox": slice(17, 21)}
CHANNELS = FACE_CHANNELS | HEAD_CHANNELS
FACE_WIDTH = 16
FULL_WIDTH = 24  # cuDNN's fast kernels take multiples of 8


class Unit(nn.Module):
    """1x1 convolution, 3x3 depthwise convolution, batch norm, an optional residual, ReLU."""

    def __init__(
        self, inputs: int = WIDTH, outputs: int = WIDTH, *, residual: bool = False
    ) -> None:
        super().__init__()
        self.residual = residual
        self.pointwise = nn.Conv2d(inputs, outputs, 1)
        self.depthwise = nn.Conv2d(outputs, outputs, 3, padding=1, groups=outputs, bias=False)
        self.norm = nn.BatchNorm2d(outputs)
        if residual:
            nn.init.zeros_(self.norm.weight)  # starts as the identity

    def forward(self, x: Tensor) -> Tensor:
        y = self.norm(self.depthwise(self.pointwise(x)))
        return functional.relu(x + y if self.residual else y)


class Branch(nn.Module):
    def __init__(self, finds_heads: bool) -> None:
        super().__init__()
        width = FULL_WIDTH if finds_heads else FACE_WIDTH
        self.pointwise = nn.Conv2d(WIDTH, width, 1)
        self.depthwise = nn.Conv2d(width, width, 3, padding=1, groups=width)
        with torch.no_grad():
            for name in ("obj", "head_score"):
                bias_of(self.depthwise)[CHANNELS[name]] = -5  # nearly every cell is background

    def forward(self, x: Tensor) -> Tensor:
        return self.depthwise(self.pointwise(x)).flatten(2).transpose(1, 2)


class Network(nn.Module):
    """Maps gray values 0-255 [N, 1, H, W] to [N, cells, width], the finest level's cells first."""

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout
        fine_widths, residual_units = layout.fine_widths, layout.residual_units
        self.stem = nn.Conv2d(1, 16, 3, stride=2, padding=1, bias=False)
        self.stem_norm = nn.BatchNorm2d(16)
        # Strides 2 to 32. Depth is nearly free at 32, where large faces need its reach.
        self.stages = nn.ModuleList(
            [
                nn.Sequential(Unit(16, 16)),
                nn.Sequential(*(Unit(*widths) for widths in pairwise((16, *fine_widths)))),
                *(
                    nn.Sequential(Unit(width), Unit(), *(Unit(residual=True) for _ in range(extra)))
                    for width, extra in zip(
                        (fine_widths[-1], WIDTH, WIDTH), residual_units, strict=True
                    )
                ),
            ]
        )
        self.laterals = nn.ModuleList(Unit() for _ in STRIDES)  # coarsest first
        self.towers = nn.ModuleList(Unit() for _ in STRIDES)
        self.branches = nn.ModuleList(Branch(layout.finds_heads) for _ in STRIDES)

    def freeze_fine_stages(self) -> None:
        """Those at strides 2 and 4, which hold few of the weights and most of a step's work."""
        for module in (self.stem, self.stem_norm, self.stages[:2]):
            module.requires_grad_(False)

    def features(self, gray: Tensor, stages: int | None = None) -> list[Tensor]:
        """What each of the first stages gives, or all."""
        x = functional.relu(self.stem_norm(self.stem(gray * INPUT_SCALE)))
        features = []
        for index, stage in enumerate(self.stages):
            if index == stages:
                break
            x = stage(functional.max_pool2d(x, 2) if index else x)
            features.append(x)
        return features

    def forward(self, gray: Tensor) -> Tensor:
        features = self.features(gray)
        levels: list[Tensor] = []
        for lateral in self.laterals:
            x = features.pop()
            if levels:
                x = x + functional.interpolate(levels[0], scale_factor=2.0)
            levels.insert(0, lateral(x))
        ends = zip(self.branches, self.towers, levels, strict=True)
        return torch.cat([branch(tower(level)) for branch, tower, level in ends], 1).float()


def units_of(module: nn.Module) -> list[Unit]:
    """The units in a module, in the order of the ONNX file."""
    return [unit for unit in module.modules() if isinstance(unit, Unit)]


def layout_in(weights: dict[str, Tensor]) -> Layout:
    """The layout of the network whose state this is."""
    units = [name.split(".") for name in weights if name.endswith(".pointwise.weight")]
    stages = [int(unit[1]) for unit in units if unit[0] == "stages"]
    widths = (len(weights[f"stages.1.{unit}.pointwise.weight"]) for unit in range(stages.count(1)))
    counts = (stages.count(2 + level) - 2 for level in range(len(STRIDES)))
    return Layout(
        tuple(widths), tuple(counts), len(weights["branches.0.pointwise.bias"]) > FACE_WIDTH
    )


def branches_of(network: Network) -> list[Branch]:
    return [branch for branch in network.branches if isinstance(branch, Branch)]


def outputs_of(layout: Layout) -> dict[str, slice]:
    return CHANNELS if layout.finds_heads else FACE_CHANNELS


def bias_of(convolution: nn.Conv2d) -> Tensor:
    assert convolution.bias is not None
    return convolution.bias

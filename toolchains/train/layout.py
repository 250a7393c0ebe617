"""What may differ between the networks that the trainer builds."""

import re
from dataclasses import dataclass

SLICE = 16  # the engine computes channels in groups of this many
MOST_CHANNELS = 192
MOST_UNITS = 16  # at one stride


@dataclass(frozen=True)
class Layout:
    fine_widths: tuple[int, ...] = (16, 64, 64, 64)  # of the units at stride 4
    residual_units: tuple[int, ...] = (3, 2, 3)  # at strides 8, 16 and 32
    finds_heads: bool = False

    def __str__(self) -> str:
        parts = (self.fine_widths, self.residual_units)
        return "/".join(",".join(map(str, part)) for part in parts)


def parse_layout(text: str) -> Layout:
    if not re.fullmatch(r"\d+(,\d+)*/\d+,\d+,\d+", text):
        raise ValueError(f"{text} is not like {Layout()}: widths at stride 4, then three counts")
    widths, counts = (tuple(map(int, part.split(","))) for part in text.split("/"))
    if any(width % SLICE or not 0 < width <= MOST_CHANNELS for width in widths):
        raise ValueError(f"{text}: each width must be a multiple of {SLICE}, up to {MOST_CHANNELS}")
    if max(len(widths), *counts) > MOST_UNITS:
        raise ValueError(f"{text}: a stride may have {MOST_UNITS} units at most")
    return Layout(widths, counts)

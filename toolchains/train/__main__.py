"""The trainer's command line."""

import argparse
import logging
import math
import os
import sys
from collections.abc import Callable
from pathlib import Path

from . import commands
from .errors import InputError
from .layout import Layout, parse_layout


def _positive(kind: type[int] | type[float]) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not 0 < kind(text) < math.inf:
            raise argparse.ArgumentTypeError(f"{text} is not a positive number")
        return kind(text)

    return number


def _share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not from 0 to 1")
    return float(text)


def _crop_size(text: str) -> int:
    if not text.isdecimal() or int(text) < 64 or int(text) % 32:
        raise argparse.ArgumentTypeError(f"{text} is not a multiple of 32, from 64 up")
    return int(text)


def _layout(text: str) -> Layout:
    try:
        return parse_layout(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _add_machine_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--device", choices=["auto", "cuda", "cpu"], default="auto")
    spare_cores = min(max(len(os.sched_getaffinity(0)) - 1, 1), 16)
    add("--workers", type=_positive(int), default=spare_cores, help="processes that cut crops")


def _add_training_options(train: argparse.ArgumentParser) -> None:
    whole, real = _positive(int), _positive(float)
    add = train.add_argument
    start = train.add_mutually_exclusive_group().add_argument
    start("--init", type=Path, help="ONNX file to fine-tune: this trainer's, or YuNet-n")
    start("--layout", type=_layout, help=f"of a network with random weights (default: {Layout()})")
    add(
        "--teacher",
        dest="teachers",
        metavar="FILE",
        type=Path,
        action="append",
        default=[],
        help="ONNX file whose answers on faces to keep close to; several are averaged",
    )
    add("--face-model", type=Path, help="finds the faces that are not labelled (default: --init)")
    add("--freeze-fine", action="store_true", help="keep --init's weights at strides 2 and 4")
    add("--freeze-norms", action="store_true", help="keep batch norm's first statistics: faster")
    add("--plain-share", type=_share, default=0.0, help="of crops that show a picture as it is")
    add("--checkpoint", type=Path, help="(default: the output, ending in .pt)")
    add("--resume", action="store_true", help="go on from the checkpoint")
    length = train.add_mutually_exclusive_group()
    length.add_argument("--steps", type=whole, default=20000, help="(default: %(default)s)")
    length.add_argument("--minutes", type=real, help="fit the schedule to this time instead")
    add("--rate", type=real, help="peak learning rate (default: 0.006, or 0.0015 with --init)")
    add("--batch", type=whole, default=32, help="crops a step (default: %(default)s)")
    add("--crop", type=_crop_size, default=640, help="side in pixels (default: %(default)s)")
    add("--seed", type=whole, default=1)
    _add_machine_options(train)
    add("--no-compile", dest="compile", action="store_false", help="skip torch.compile on a GPU")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python3 -m toolchains.train")
    add_command = parser.add_subparsers(required=True, metavar="COMMAND").add_parser
    train = add_command("train", help="train or fine-tune, then export")
    shrink = add_command("shrink", help="distil a model into a cheaper layout, to fine-tune")
    blend = add_command("blend", help="average the weights of fine-tunings of one model")
    export = add_command("export", help="write a checkpoint as an ONNX file")
    evaluate = add_command("evaluate", help="measure a model on the held-out pictures")
    detect = add_command("detect", help="print what ONNX Runtime finds, as JSON lines")
    train.set_defaults(run=commands.run_train)
    shrink.set_defaults(run=commands.run_shrink)
    blend.set_defaults(run=commands.run_blend)
    export.set_defaults(run=commands.run_export)
    evaluate.set_defaults(run=commands.run_evaluate)
    detect.set_defaults(run=commands.run_detect)

    for command in (train, shrink, blend, export, evaluate):
        command.add_argument(
            "data",
            type=Path,
            nargs="+",
            help="labelled folders, tar shards, or .jsonl files that add labels to them",
        )
    for command in (train, shrink, blend, export):
        command.add_argument("--output", type=Path, required=True, help="the ONNX file to write")
        command.add_argument("--notice", help="credit and terms to store in the file")
    for command in (shrink, evaluate, detect):
        command.add_argument("--model", type=Path, required=True)
    _add_training_options(train)
    shrink.add_argument("--layout", type=_layout, required=True, help="such as 32,64/2,2,3")
    shrink.add_argument("--steps", type=_positive(int), default=4000, help="(default: %(default)s)")
    _add_machine_options(shrink)
    blend.add_argument(
        "--model", dest="models", metavar="FILE", type=Path, action="append", required=True
    )
    export.add_argument("--checkpoint", type=Path, required=True)
    for name in ("--min-score", "--min-head-score"):
        evaluate.add_argument(name, type=_positive(float), help="(default: as export chooses)")
    detect.add_argument("pictures", type=Path, nargs="+")
    detect.add_argument("--min-score", type=_positive(float), default=0.02)
    detect.add_argument("--dark", action="store_true", help="darken: gray * 0.12 + 4, plus noise")
    return parser


def main(arguments: list[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    logging.getLogger(__package__).setLevel(logging.INFO)
    try:
        options.run(options)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())

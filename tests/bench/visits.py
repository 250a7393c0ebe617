"""Scores a video's visits, and its crossings of one line, against labels.

usage: visits.py PROGRAM VIDEO LABELS [--line X1,Y1,X2,Y2] [options of `saccade run`]

LABELS is a MOTChallenge CSV file: frame from 1, id, and a whole body's x, y, width and height. Or
it is JSON Lines with `frame` and `heads`, of people who come one at a time. A visit is on a person
if four fifths of its boxes that lie on anyone lie on that person's head.
"""

from __future__ import annotations

import argparse
import csv
import json
import math
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

HEADS_IN_A_BODY = 7.5
PAUSE_BETWEEN_PEOPLE_FRAMES = 20
PURE_SHARE = 0.8


class Head(NamedTuple):
    x: float  # of its centre
    y: float
    height: float


def head_of(box: list[float]) -> Head:
    return Head(box[0] + box[2] / 2, box[1] + box[3] / 2, box[3])


def read_labels(path: Path) -> dict[int, dict[int, Head]]:
    """For each person, their head by frame."""
    people: dict[int, dict[int, Head]] = defaultdict(dict)
    lines = path.read_text().splitlines()
    if path.suffix == ".csv":
        for frame, who, x, y, width, height, *_ in (map(float, row) for row in csv.reader(lines)):
            size = height / HEADS_IN_A_BODY
            people[int(who)][int(frame) - 1] = Head(x + width / 2, y + size / 2, size)
        return people
    count, last_frame = 0, -math.inf
    for line in map(json.loads, lines):
        if line["heads"]:
            count += line["frame"] - last_frame > PAUSE_BETWEEN_PEOPLE_FRAMES
            last_frame = line["frame"]
            people[count][line["frame"]] = head_of(line["heads"][0]["box"])
    return people


def labelled_crossings(path: list[Head], ends: list[float]) -> Counter[str]:
    """A step across the line counts once the head is half its height beyond."""
    x1, y1, x2, y2 = ends
    length = math.hypot(x2 - x1, y2 - y1)
    counts: Counter[str] = Counter()
    side = 0.0
    for head in path:
        right = ((x2 - x1) * (head.y - y1) - (y2 - y1) * (head.x - x1)) / length
        along = ((x2 - x1) * (head.x - x1) + (y2 - y1) * (head.y - y1)) / length
        if side and abs(right) < head.height / 2:
            continue
        if side * right < 0 and 0 <= along <= length:
            counts["in" if right > 0 else "out"] += 1
        side = right
    return counts


def people_under(
    visit: int, log: list[dict[str, Any]], people: dict[int, dict[int, Head]]
) -> Counter[int]:
    under: Counter[int] = Counter()
    for line in log:
        boxes = [one["box"] for one in line.get("heads", []) + line["faces"] if one["id"] == visit]
        frame = line["frame"]
        if boxes:
            found = head_of(boxes[0])
            gaps = [
                (math.dist(found[:2], heads[frame][:2]) / heads[frame].height, who)
                for who, heads in people.items()
                if frame in heads
            ]
            under.update(who for gap, who in sorted(gaps)[:1] if gap < 1)
    return under


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    for name in ("program", "video", "labels"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--line", default="0.5,1,0.5,0", help="upwards through the middle")
    options, run_options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "events.jsonl")
        command = [options.program, "run", options.video, "--pace", "none", "--output", "-"]
        command += ["--events", path, "--line", f"line={options.line}", *run_options]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        events = [json.loads(line) for line in path.read_text().splitlines()]
    log = [json.loads(line) for line in output.splitlines()]
    people = read_labels(options.labels)

    owners = []
    for left in (event for event in events if event["event"] == "left"):
        under = people_under(left["id"], log, people)
        owners += [who for who, count in under.items() if count >= PURE_SHARE * sum(under.values())]
        print(f"visit {left['id']}, {left['duration_s']} s: frames by person {dict(under)}")
    visits = sum(event["event"] == "left" for event in events)
    print(f"{visits} visits of {len(people)} people, {len(owners)} of them on one person")
    print(f"{len(set(owners))} people have a visit, and {len(owners) - len(set(owners))} are extra")

    size = [log[0]["width"], log[0]["height"]] * 2
    ends = [float(share) * side for share, side in zip(options.line.split(","), size)]
    wanted = sum((labelled_crossings([*way.values()], ends) for way in people.values()), Counter())
    found = Counter(event["direction"] for event in events if event["event"] == "crossed")
    for direction in ("in", "out"):
        print(f"{direction}: {found[direction]} crossings, {wanted[direction]} by the labels")


if __name__ == "__main__":
    main()

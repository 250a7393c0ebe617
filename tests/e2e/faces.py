"""Pairs the faces of two runs."""

from pathlib import Path


def overlap(first, second):
    across, down = (
        max(min(first[a] + first[a + 2], second[a] + second[a + 2]) - max(first[a], second[a]), 0)
        for a in (0, 1)
    )
    return across * down / (first[2] * first[3] + second[2] * second[3] - across * down)


def by_frame(log, kind="faces"):
    return {
        Path(line["file"]).name if "file" in line else line["frame"]: line[kind] for line in log
    }


def assert_same_faces(first_log, second_log, kind="faces"):
    """At least 98% pair at IoU 0.9 with scores within 0.02, counted from the side with more."""
    first, second = by_frame(first_log, kind), by_frame(second_log, kind)
    assert first.keys() == second.keys()
    paired = sum(
        any(
            overlap(face["box"], other["box"]) >= 0.9
            and abs(face["score"] - other["score"]) <= 0.02
            for other in second[name]
        )
        for name, faces in first.items()
        for face in faces
    )
    total = max(sum(map(len, run.values())) for run in (first, second))
    print(f"{paired} of {total} {kind} pair")
    assert total > 0 and paired >= 0.98 * total

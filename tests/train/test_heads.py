"""Heads, and pictures in which only heads or only faces are labelled."""

import gzip
import json
import shutil
from types import SimpleNamespace

import pytest

np = pytest.importorskip("numpy")
torch = pytest.importorskip("torch")
pytest.importorskip("cv2")
pytest.importorskip("onnxruntime")

from toolchains.train.dataset import Picture, load_pictures
from toolchains.train.detector import SCORE, Found
from toolchains.train.errors import InputError
from toolchains.train.fabric import dress
from toolchains.train.guesses import guess_faces
from toolchains.train.hair import restyle
from toolchains.train.labels import (
    BOX,
    COLUMNS,
    FACE,
    HEAD,
    IGNORE,
    KIND,
    UNLABELLED,
    of_kind,
    targets_at,
    taught,
)
from toolchains.train.loss import DetectionLoss
from toolchains.train.network import CHANNELS, FULL_WIDTH
from toolchains.train.warp import warp_targets

BOX_LABEL = {"box": [10, 20, 30, 40]}


def all_pictures(*sources):
    sides = (load_pictures(sources, held_out=held_out) for held_out in (False, True))
    return {picture.name: picture for side in sides for picture in side}


def regions(picture):
    rows = picture.targets[picture.targets[:, IGNORE] == UNLABELLED]
    return [(row[KIND], row[BOX].tolist()) for row in rows]


def test_what_a_line_leaves_out_is_unlabelled(labelled_folder, tmp_path):
    lines = {
        "0.png": {"heads": [BOX_LABEL]},
        "1.png": {"faces": []},
        "2.png": {"heads": []},
        "3.png": {"faces": [], "heads": [BOX_LABEL]},
    }
    for name in lines:
        shutil.copy(labelled_folder / name, tmp_path)
    text = "\n".join(json.dumps({"file": name} | line) for name, line in lines.items())
    (tmp_path / "labels.jsonl").write_text(text)
    pictures = all_pictures(tmp_path)
    assert regions(pictures["0.png"]) == [(FACE, [10, 20, 40, 60])]
    assert regions(pictures["1.png"]) == [(HEAD, [0, 0, 128, 96])]
    assert [name for name, picture in pictures.items() if picture.is_empty] == ["2.png"]


def test_added_heads_move_no_picture_across_the_split(labelled_folder, tmp_path):
    added = tmp_path / "heads.jsonl.gz"
    added.write_bytes(gzip.compress((labelled_folder / "heads.jsonl").read_bytes()))
    before, after = (
        load_pictures([*more, labelled_folder], held_out=False) for more in ([], [added])
    )
    assert [picture.name for picture in before] == [picture.name for picture in after]
    assert [len(picture.faces) for picture in before] == [len(picture.heads) for picture in after]


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("a.jsonl", '{"file": "x.png", "heads": []}', "no pictures of the data are named x.png"),
        ("a.jsonl", '{"file": "1.png", "faces": []}', "labels.jsonl:2 has its faces too"),
        ("a.jsonl.gz", "{}", "not a complete gzip file"),
    ],
)
def test_added_labels_that_do_not_fit_are_refused(labelled_folder, tmp_path, name, line, cause):
    (tmp_path / name).write_text(line)
    with pytest.raises(InputError, match=cause):
        load_pictures([labelled_folder, tmp_path / name], held_out=False)


def test_an_unlabelled_picture_stays_so_in_any_view_of_it():
    whole, rng = (
        targets_at(np.array([[0, 0, 900, 900]]), HEAD, UNLABELLED),
        np.random.default_rng(0),
    )
    for _ in range(50):
        roll, zoom = rng.uniform(-3, 3), rng.uniform(1, 6)
        linear = zoom * np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]])
        matrix = np.column_stack([linear, -linear @ rng.uniform(100, 800, 2)])
        (region,) = warp_targets(whole, matrix, 64, 48)
        assert region[BOX].tolist() == [0, 0, 64, 48] and region[IGNORE] == UNLABELLED


@pytest.mark.parametrize("unlabelled", [FACE, HEAD])
def test_no_score_is_taught_in_its_own_kinds_unlabelled_region(unlabelled):
    targets = torch.zeros(1, 2, 1, COLUMNS)
    targets[0, unlabelled] = torch.tensor(
        targets_at(np.array([[8, 0, 32, 16]]), unlabelled, UNLABELLED)
    )
    outputs = torch.zeros(1, 64 + 16 + 4, FULL_WIDTH, requires_grad=True)
    DetectionLoss(64, torch.device("cpu"))(outputs, targets).sum().backward()
    for kind, name in ((FACE, "obj"), (HEAD, "head_score")):
        expected = torch.ones(8, 8, dtype=torch.bool)
        expected[:2, 1:4] = kind != unlabelled
        assert torch.equal(outputs.grad[0, :64, CHANNELS[name]].view(8, 8) > 0, expected)


def test_a_guess_teaches_sure_faces_and_leaves_doubtful_ones_open():
    sure, doubtful, turned, small = (
        [0, 0, 40, 40],
        [50, 0, 90, 40],
        [100, 0, 140, 40],
        [0, 60, 12, 72],
    )
    heads = targets_at(np.array([sure, doubtful, turned, small]), HEAD)
    found = np.zeros((3, SCORE + 1))
    found[:, BOX], found[:, SCORE] = (
        [[5, 9, 35, 39], [55, 9, 85, 39], [60, 60, 90, 90]],
        [0.9, 0.5, 0.9],
    )
    picture = Picture("a", np.zeros((96, 160), np.uint8), heads, frozenset([HEAD]))
    guess_faces(SimpleNamespace(detect=lambda *_: Found(found, found[:0])), [picture], threads=1)
    assert taught(picture.faces)[:, BOX].tolist() == [[5, 9, 35, 39]]
    assert regions(picture) == [(FACE, doubtful), (FACE, small)]


def person():
    head, face = (
        targets_at(np.array([[70, 20, 130, 90]]), HEAD),
        targets_at(np.array([[80, 38, 120, 88]]), FACE),
    )
    return np.full((256, 200), 255, np.uint8), np.concatenate([head, face])


def test_a_wig_keeps_the_head_and_teaches_no_face_under_it():
    rng, long_haired = np.random.default_rng(0), 0
    for _ in range(30):
        pixels, targets = person()
        left = restyle(rng, pixels, targets, np.array([0, 1]))
        assert taught(of_kind(left, HEAD))[:, BOX].tolist() == [[70, 20, 130, 90]]
        assert not len(taught(of_kind(left, FACE)))
        assert pixels[40:60, 90:110].mean() < 255
        long_haired += pixels[105, 100] < 255
    assert 5 < long_haired < 25


def test_a_print_dresses_the_chest_and_spares_the_head():
    rng = np.random.default_rng(0)
    for _ in range(30):
        pixels, targets = person()
        dress(rng, pixels, targets)
        assert (pixels[20:90, 70:130] == 255).all() and (pixels[130:160, 90:110] < 255).any()

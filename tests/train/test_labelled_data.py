import re
import shutil
import tarfile

import pytest

np = pytest.importorskip("numpy")
pytest.importorskip("cv2")

from toolchains.train.backgrounds import background
from toolchains.train.crops import CropSampler
from toolchains.train.dataset import load_pictures
from toolchains.train.decoys import Decoy
from toolchains.train.errors import InputError
from toolchains.train.labels import BOX, FACE, IGNORE, LANDMARKS, is_in_profile, targets_at
from toolchains.train.picker import Picker
from toolchains.train.portraits import lone_portraits
from toolchains.train.printing import print_somewhere
from toolchains.train.projector import project_dots
from toolchains.train.skin import darken_skin
from toolchains.train.warp import keep_halves, warp_picture, warp_pixels, warp_targets


def with_face(face):
    return f'{{"file": "1.png", "faces": [{face}]}}'


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "not JSON"),
        ("[]", 'names its "file"'),
        ('{"file": "1.png"}', 'needs "faces", "heads" or both'),
        ('{"file": "1.png", "faces": null}', '"faces" must be a list'),
        ('{"file": "1.png", "heads": [{"box": [500, 2, 30, 40]}]}', "head 1 lies outside"),
        ('{"file": "gone.png", "faces": []}', "gone.png is missing"),
        ('{"file": "labels.jsonl", "faces": []}', "cannot be decoded"),
        ('{"file": "1.png", "width": 96, "height": 128, "faces": []}', "is 128x96"),
        (with_face('{"box": [1, 2, 3]}'), "four numbers"),
        (with_face('{"box": [1, 2, 3, NaN]}'), "four numbers"),
        (with_face('{"box": [1, 2, 0, 4]}'), "must be positive"),
        (with_face('{"box": [500, 2, 30, 40]}'), "lies outside"),
        (with_face('{"box": [0.1, 0.2, 0.3, 0.4]}'), "in pixels"),
        (with_face('{"box": [1, 2, 3, 4], "landmarks": [[1, 2]]}'), "five [x, y] pairs"),
        (with_face('{"box": [1, 2, 3, 4], "ignore": "no"}'), "true or false"),
    ],
)
def test_a_bad_label_is_refused_with_its_line(labelled_folder, tmp_path, line, cause):
    shutil.copy(labelled_folder / "1.png", tmp_path)
    (tmp_path / "labels.jsonl").write_text(f"{with_face('')}\r\n{line}\r\n", "utf-8-sig")
    with pytest.raises(InputError, match=rf"labels\.jsonl:2: .*{re.escape(cause)}"):
        for held_out in (False, True):
            load_pictures([tmp_path], held_out=held_out)


def test_a_shard_splits_as_its_folder_does(labelled_folder, tmp_path):
    with tarfile.open(tmp_path / "shard.tar", "w") as shard:
        shard.add(labelled_folder, ".")

    def names(source, held_out):
        return {picture.name for picture in load_pictures([source], held_out=held_out)}

    training, held_out = names(tmp_path, False), names(tmp_path, True)
    assert training == names(labelled_folder, False)
    assert held_out and not training & held_out and len(training | held_out) == 40


@pytest.mark.parametrize("zoom", [0.3, 1.7])
def test_labels_follow_the_pixels_through_a_mirrored_roll(labelled_folder, zoom):
    picture = next(p for p in load_pictures([labelled_folder], held_out=False) if len(p.faces))
    matrix = np.array([[-0.8 * zoom, -0.6 * zoom, 200], [-0.6 * zoom, 0.8 * zoom, 100]])
    rows, columns = np.nonzero(warp_pixels(picture.pixels, matrix, 256, 256) > 145)
    (face,) = warp_targets(picture.faces, matrix, 256, 256)
    drawn = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert face[BOX] == pytest.approx(drawn, abs=2.5)
    left_eye, right_eye = face[LANDMARKS].reshape(5, 2)[:2]
    assert left_eye[0] < right_eye[0]
    assert not face[IGNORE]


@pytest.mark.parametrize(("hidden_px", "ignored"), [(10, False), (22, True)])
def test_a_face_cut_by_the_edge_keeps_its_whole_box(labelled_folder, hidden_px, ignored):
    picture = next(p for p in load_pictures([labelled_folder], held_out=False) if len(p.faces))
    left, top, right, _ = picture.faces[0, BOX]
    matrix = np.array([[1.0, 0, 0], [0, 1, -top - hidden_px]])
    (face,) = warp_targets(picture.faces, matrix, 128, 128)
    assert face[BOX] == pytest.approx([left, -hidden_px, right, 32 - hidden_px])
    assert face[IGNORE] == ignored


@pytest.mark.parametrize("plain_share", [0, 1])
def test_labels_lie_on_their_faces_in_every_kind_of_crop(labelled_folder, plain_share):
    pictures = load_pictures([labelled_folder], held_out=False)
    decoys = [Decoy(p, np.array([20.0, 20, 50, 60]), 0.5) for p in pictures if not len(p.faces)]
    sampler, rng = CropSampler(pictures, 384, decoys, plain_share), np.random.default_rng(0)
    bright = []
    for _ in range(200):
        crop, faces = sampler.sample(rng)
        for left, top, right, bottom in faces[faces[:, IGNORE] == 0, BOX]:
            bright.append(crop[int(top + bottom) // 2, int(left + right) // 2] > 128)
    assert len(bright) > 150 and np.mean(bright) > 0.95


@pytest.mark.parametrize("with_face_free", [True, False])
def test_a_background_teaches_no_face(labelled_folder, with_face_free):
    pictures = load_pictures([labelled_folder], held_out=False)
    picker = Picker([p for p in pictures if with_face_free or len(p.faces)], [])
    rng = np.random.default_rng(0)
    views = [background(rng, picker, 150, 90) for _ in range(100)]
    assert {pixels.shape for pixels, _ in views} == {(90, 150)}
    faces = np.concatenate([faces for _, faces in views])
    assert len(faces) and faces[:, IGNORE].all()


def test_kept_halves_give_the_same_view(labelled_folder):
    picture = load_pictures([labelled_folder], held_out=False)[1]
    keep_halves(picture)
    rng = np.random.default_rng(0)
    for zoom in np.geomspace(0.04, 2, 30):
        cos, sin = zoom * np.cos(roll := rng.uniform(-1, 1)), zoom * np.sin(roll)
        matrix = np.array([[cos, -sin, rng.uniform(0, 9)], [sin, cos, rng.uniform(0, 9)]])
        expected = warp_pixels(picture.pixels, matrix, 64, 48, 7)
        assert (warp_picture(picture, matrix, 64, 48, 7) == expected).all()


@pytest.mark.parametrize(("size", "most"), [(64, 1), (352, 1), (640, 4)])
def test_lone_portraits_are_few_at_any_crop_size(labelled_folder, size, most):
    picker = Picker(load_pictures([labelled_folder], held_out=False), [])
    rng = np.random.default_rng(0)
    views = [lone_portraits(rng, picker, size) for _ in range(40)]
    assert {pixels.shape for pixels, _ in views} == {(size, size)}
    assert max((faces[:, IGNORE] == 0).sum() for _, faces in views) == most


def gray_view(*boxes):
    return np.full((200, 200), 120, np.uint8), targets_at(np.array(boxes), FACE)


def test_lettering_never_covers_a_face():
    rng, printed = np.random.default_rng(0), 0
    for _ in range(100):
        pixels, faces = gray_view((80, 10, 110, 50), (20, 110, 50, 150))
        print_somewhere(rng, pixels, faces)
        printed += (pixels != 120).any()
        assert (pixels[10:50, 80:110] == 120).all() and (pixels[110:150, 20:50] == 120).all()
    assert printed > 30


def test_dots_drown_only_small_faces():
    rng = np.random.default_rng(0)
    for _ in range(20):
        pixels, faces = gray_view((0, 0, 8, 10), (50, 50, 130, 150))
        dotted = project_dots(rng, pixels, faces)
        assert dotted.max() > 1.1 * dotted.min()
        assert faces[:, IGNORE].tolist() == [1, 0]


def test_darkened_skin_leaves_most_of_the_view():
    rng, darkened = np.random.default_rng(0), 0
    for _ in range(40):
        pixels, faces = gray_view((80, 80, 110, 120))
        darken_skin(rng, pixels, faces)
        darkened += pixels[100, 95] < 110
        assert (pixels == 120).mean() > 0.85
    assert 10 < darkened < 30


def test_a_profile_is_told_by_its_eyes():
    faces = gray_view(*[(0, 0, 40, 50)] * 3)[1]
    faces[0, LANDMARKS] = 10, 20, 30, 20, 20, 30, 12, 40, 28, 40
    faces[1, LANDMARKS] = 26, 20, 30, 20, 38, 30, 26, 40, 29, 40
    assert is_in_profile(faces).tolist() == [False, True, False]

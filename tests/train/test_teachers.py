"""A network that trains with --teacher keeps close to it on the faces that it finds."""

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("cv2")
pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

from toolchains.train.labels import BOX, COLUMNS
from toolchains.train.loss import TERMS, DetectionLoss
from toolchains.train.network import CHANNELS

CROP_PX, CELLS = 64, 64 + 16 + 4
FAR_CELL = 63  # the last at stride 8
PRESENCE = CHANNELS["obj"]


def teachers_term(outputs, taught, *, with_face=True):
    faces = torch.zeros(1, 2, 1, COLUMNS)
    if with_face:
        faces[0, 0, 0, BOX] = torch.tensor([4.0, 4, 20, 20])
    terms = DetectionLoss(CROP_PX, torch.device("cpu"))(outputs, faces, taught)
    return float(terms[TERMS.index("teachers")])


def random_outputs(seed):
    return torch.randn(1, CELLS, 16, generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize("seed", range(5))
def test_the_term_is_zero_on_agreement_and_grows_with_the_distance(seed):
    ours, away = random_outputs(seed), random_outputs(seed + 100)
    away[..., PRESENCE] = 0  # so that the same cells count, and as much
    same, near, far = (teachers_term(ours, ours + step * away) for step in (0, 0.1, 1))
    assert same == pytest.approx(0, abs=1e-3)
    assert same < near < far


@pytest.mark.parametrize("teachers_logit", [-2, 0, 9])
def test_teachers_have_no_say_on_the_background(teachers_logit):
    ours, taught = random_outputs(0), random_outputs(0)
    ours[0, FAR_CELL, PRESENCE], taught[0, FAR_CELL, PRESENCE] = -9, teachers_logit
    assert teachers_term(ours, taught) == pytest.approx(0, abs=1e-3)


def test_a_face_that_the_teachers_miss_is_not_unlearnt():
    def term(teachers_logit):
        ours, taught = random_outputs(0), random_outputs(0)
        ours[..., PRESENCE], taught[..., PRESENCE] = -teachers_logit, teachers_logit
        return teachers_term(ours, taught)

    assert term(-9) < term(9) / 100


def test_teachers_have_no_say_in_a_crop_without_faces():
    assert teachers_term(random_outputs(0), random_outputs(1), with_face=False) == 0

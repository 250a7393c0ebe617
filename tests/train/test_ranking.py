"""Average precision, by which models are chosen."""

import pytest

np = pytest.importorskip("numpy")
pytest.importorskip("cv2")
pytest.importorskip("onnxruntime")

from toolchains.train.detector import SCORE
from toolchains.train.labels import FACE, IGNORE, targets_at
from toolchains.train.ranking import average_precision


def boxes(*places, px=20):
    corners = [[100 * place, 0, 100 * place + px, px] for place in places]
    return targets_at(np.reshape(corners, (-1, 4)), FACE)


def found(*places, px=20):
    rows = boxes(*places, px=px)
    rows[:, SCORE] = np.linspace(0.9, 0.2, len(rows))
    return rows


@pytest.mark.parametrize(
    ("places", "wanted"),
    [
        ((0, 1), 1),
        ((0, 1, 7), 1),
        ((0,), 1 / 2),
        ((), 0),
        ((7, 0, 1), 2 / 3),
        ((0, 0, 1), (1 + 2 / 3) / 2),
    ],
)
def test_misses_mistakes_and_second_boxes_cost_by_their_rank(places, wanted):
    result = average_precision([(boxes(0, 1), found(*places))], 0.5, 10)
    assert result == pytest.approx(wanted, abs=1e-4)


def test_ignored_and_small_targets_are_neither_right_nor_wrong():
    targets = np.vstack([boxes(0), boxes(1), boxes(2, px=16)])
    targets[1, IGNORE] = 1
    assert average_precision([(targets, found(1, 2, 0))], 0.5, 18) == 1
    assert average_precision([(targets[1:], found(1, 2))], 0.5, 18) is None


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_pictures_does_not_matter(seed):
    rng = np.random.default_rng(seed)
    pictures = [(boxes(0, 1, 2), found(*rng.integers(0, 6, 5))) for _ in range(6)]
    for _, detections in pictures:
        detections[:, SCORE] *= rng.uniform(0.5, 1)
    assert 0 < average_precision(pictures, 0.5, 10) < 1
    assert average_precision(pictures, 0.5, 10) == average_precision(pictures[::-1], 0.5, 10)

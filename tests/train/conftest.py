import json

import pytest


@pytest.fixture(scope="session")
def labelled_folder(tmp_path_factory):
    """Forty small pictures. Two in three hold a bright ellipse that stands for a face.

    heads.jsonl, which the folder's name alone does not bring in, gives them heads too.
    """
    cv2, np = pytest.importorskip("cv2"), pytest.importorskip("numpy")
    folder = tmp_path_factory.mktemp("labelled")
    rng = np.random.default_rng(0)
    lines, head_lines = [], []
    for number in range(40):
        pixels = rng.integers(40, 80, (96, 128), np.uint8)
        faces, heads = [], []
        if number % 3:
            x, y = (int(value) for value in rng.integers(25, 70, 2))
            cv2.ellipse(pixels, (x, y), (12, 16), 0, 0, 360, (230,), -1)
            points = [[x - 5, y - 5], [x + 5, y - 5], [x, y], [x - 4, y + 7], [x + 4, y + 7]]
            faces.append({"box": [x - 12, y - 16, 24, 32], "landmarks": points})
            heads.append({"box": [x - 16, y - 22, 32, 42]})
        cv2.imwrite(str(folder / f"{number}.png"), pixels)
        lines.append(json.dumps({"file": f"{number}.png", "faces": faces}))
        head_lines.append(json.dumps({"file": f"{number}.png", "heads": heads}))
    (folder / "labels.jsonl").write_text("\n".join(lines))
    (folder / "heads.jsonl").write_text("\n".join(head_lines))
    return folder

import json
import os
import shutil
import subprocess

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("cv2")
onnx = pytest.importorskip("onnx")
pytest.importorskip("onnxruntime")

from toolchains.train.__main__ import main
from toolchains.train.checkpoint import FORMAT, TrainingState
from toolchains.train.dataset import load_pictures
from toolchains.train.decoys import mine_decoys
from toolchains.train.detector import STRIDES, Detector
from toolchains.train.feed import mirrored
from toolchains.train.labels import COLUMNS
from toolchains.train.layout import Layout
from toolchains.train.network import Network, outputs_of
from toolchains.train.onnx_export import export_onnx
from toolchains.train.onnx_import import import_onnx, layout_of_file, load_network
from toolchains.train.update import orthogonalised
from toolchains.train.warp import warp_pixels, warp_targets

STEPS = 70
torch.set_num_threads(1)


def train(folder, model, *options, heads=False):
    data = [folder, folder / "heads.jsonl"] if heads else [folder]
    small = ["--crop", 96, "--batch", 8, "--workers", 1, "--device", "cpu"]
    return main([str(word) for word in ("train", *data, "--output", model, *small, *options)])


def centre(box):
    return box[0] + box[2] / 2, box[1] + box[3] / 2


def state_of(model):
    state = TrainingState(torch.device("cpu"))
    state.load(model.with_suffix(".pt"))
    return state


def shallow_network(layout):
    torch.manual_seed(0)
    network = Network(Layout(residual_units=layout))
    for norm in network.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            torch.nn.init.uniform_(norm.weight, 0.5, 1)  # so that residual units count
            norm.momentum = 1
    network(torch.rand(4, 1, 96, 96) * 255)
    return network.eval()


def assert_same_outputs(network, model):
    gray = torch.randint(256, (64, 96), generator=torch.Generator().manual_seed(0)).float()
    expected = network(gray[None, None])[0].detach()
    outputs = Detector(model).outputs(gray.numpy())
    for kind, part in outputs_of(network.layout).items():
        actual = torch.cat([torch.tensor(outputs[f"{kind}_{stride}"][0]) for stride in STRIDES])
        is_score = kind in ("cls", "obj", "head_score")
        wanted = expected[:, part].sigmoid() if is_score else expected[:, part]
        torch.testing.assert_close(actual, wanted, atol=2e-3, rtol=2e-3)


@pytest.fixture(scope="module")
def model(labelled_folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("trained") / "model.onnx"
    assert train(labelled_folder, path, "--steps", STEPS, heads=True) == 0
    return path


@pytest.mark.parametrize(("key", "file"), [("faces", "labels.jsonl"), ("heads", "heads.jsonl")])
def test_training_learns_where_the_object_is(key, file, model, labelled_folder, capsys):
    labels = map(json.loads, (labelled_folder / file).read_text().splitlines())
    boxes = {row["file"]: row[key][0]["box"] for row in labels if row[key]}
    assert main(["detect", "--model", str(model), *(str(labelled_folder / n) for n in boxes)]) == 0
    hits = 0
    for row in map(json.loads, capsys.readouterr().out.splitlines()):
        # So few steps teach the place, but not yet the size.
        hits += centre(row[key][0]["box"]) == pytest.approx(centre(boxes[row["file"]]), abs=12)
    assert hits > 0.7 * len(boxes)


def test_onnx_runtime_matches_torch(model):
    assert_same_outputs(state_of(model).average, model)


def test_fine_tuning_starts_from_the_file(model):
    network = Network(Layout(finds_heads=True))
    import_onnx(network, model, torch.rand(2, 1, 96, 96) * 255)
    assert_same_outputs(network, model)


def test_a_model_gains_or_loses_heads_and_keeps_its_faces(model, tmp_path):
    sample, bare = torch.rand(2, 1, 96, 96) * 255, Network(Layout())
    import_onnx(bare, model, sample)
    assert_same_outputs(bare, model)
    export_onnx(bare, tmp_path / "bare.onnx", {})
    assert not Detector(tmp_path / "bare.onnx").finds_heads
    grown = Network(Layout(finds_heads=True))
    import_onnx(grown, tmp_path / "bare.onnx", sample)
    torch.testing.assert_close(grown(sample)[..., :16], bare(sample), atol=2e-3, rtol=2e-3)


def test_evaluate_reports_both_kinds_at_the_files_thresholds(
    model, labelled_folder, capsys, monkeypatch
):
    monkeypatch.setattr("toolchains.train.evaluation.SWEEP_HEIGHTS_PX", (32,))
    data = [str(labelled_folder), str(labelled_folder / "heads.jsonl")]
    assert main(["evaluate", *data, "--model", str(model)]) == 0
    figures = json.loads(capsys.readouterr().out)
    metadata = {entry.key: entry.value for entry in onnx.load(model).metadata_props}
    assert figures["min_score"] == float(metadata["min_score"])
    assert figures["heads"]["min_score"] == float(metadata["min_head_score"])
    assert figures["heads"]["heads_from_16_px"] == figures["faces_from_16_px"]


def test_decoys_are_what_the_model_finds_in_empty_pictures(model, labelled_folder):
    pictures = load_pictures([labelled_folder], held_out=False)
    disguised = next(picture for picture in pictures if len(picture.faces))
    disguised.targets = disguised.targets[:0]
    decoys = mine_decoys(Detector(model), pictures, threads=2)
    assert not any(len(decoy.picture.faces) for decoy in decoys)
    best = next(decoy for decoy in decoys if decoy.picture is disguised)
    assert best.box == pytest.approx(Detector(model).detect(disguised.pixels, 0.15).faces[0, :4])


def test_a_checkpoint_is_resumed_and_never_overwritten(model, labelled_folder, tmp_path, capsys):
    longer = tmp_path / "longer.onnx"
    shutil.copy(model.with_suffix(".pt"), longer.with_suffix(".pt"))
    assert train(labelled_folder, longer, "--steps", 1) == 1
    assert "--resume or remove it" in capsys.readouterr().err
    assert train(labelled_folder, longer, "--steps", STEPS + 2, "--resume") == 1
    assert "with heads, which the data lacks" in capsys.readouterr().err
    assert train(labelled_folder, longer, "--steps", STEPS + 2, "--resume", heads=True) == 0
    before, after = state_of(model), state_of(longer)
    assert after.step == STEPS + 2
    assert 0 < (after.average.stem.weight - before.average.stem.weight).abs().max() < 0.01


def test_a_file_that_is_no_model_is_refused(labelled_folder, tmp_path, capsys):
    assert train(labelled_folder, tmp_path / "a.onnx", "--init", labelled_folder / "1.png") == 1
    assert "neither a model from this trainer nor YuNet-n" in capsys.readouterr().err


def test_the_program_loads_the_result(model, labelled_folder):
    program = os.environ.get("SACCADE_PROGRAM")
    if not program:
        pytest.skip("SACCADE_PROGRAM does not name the program")
    command = [program, "run", labelled_folder / "1.png", "--model", model, "--output", "-"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["status"] in ("on_time", "late")


@pytest.mark.parametrize("layout", [(1, 1, 3), (0, 0, 0)])
def test_fine_tuning_grows_a_shallower_model_without_changing_it(layout, tmp_path):
    export_onnx(shallow_network(layout), tmp_path / "shallow.onnx", {})
    network = Network(Layout())
    import_onnx(network, tmp_path / "shallow.onnx", torch.rand(2, 1, 96, 96) * 255)
    assert_same_outputs(network, tmp_path / "shallow.onnx")


def test_a_checkpoint_that_states_no_format_resumes_in_its_own_layout(labelled_folder, tmp_path):
    network = shallow_network((1, 1, 3)).to(memory_format=torch.channels_last)
    parameters = list(network.parameters())
    groups = [[p for p in parameters if p.ndim > 1], [p for p in parameters if p.ndim == 1]]
    optimizer = torch.optim.AdamW([{"params": group} for group in groups], 1e-4, fused=True)
    network(torch.rand(2, 1, 64, 64) * 255).square().mean().backward()
    optimizer.step()
    weights = network.state_dict()
    stored = {name.replace("branches.", "heads."): each for name, each in weights.items()}
    parts = {"network": stored, "average": stored, "optimizer": optimizer.state_dict()}
    numbers = {"step": 10, "seconds": 1.0, "peak_rate": 1e-3, "crop_px": 96}
    torch.save(parts | numbers, tmp_path / "a.pt")

    assert train(labelled_folder, tmp_path / "a.onnx", "--steps", 14, "--resume") == 0
    after = state_of(tmp_path / "a.onnx")
    assert after.step == 14
    assert after.average.state_dict().keys() == weights.keys()
    assert 0 < (after.average.stem.weight - network.stem.weight).abs().max() < 0.01
    assert_same_outputs(after.average, tmp_path / "a.onnx")


def test_a_checkpoint_of_a_later_format_is_refused(labelled_folder, tmp_path, capsys):
    torch.save({"format": FORMAT + 1}, tmp_path / "a.pt")
    assert train(labelled_folder, tmp_path / "a.onnx", "--resume") == 1
    assert "use a newer trainer" in capsys.readouterr().err


def test_an_orthogonalised_step_keeps_its_directions_and_evens_their_sizes():
    matrices = torch.randn(4, 64, 64, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrices)
    uneven = left * torch.logspace(-3, -5, 64) @ right
    result = left.mT @ orthogonalised(uneven) @ right.mT
    sizes = result.diagonal(dim1=1, dim2=2)
    assert sizes.min() > 0.6 and sizes.max() < 1.25
    torch.testing.assert_close(result, sizes.diag_embed(), atol=1e-3, rtol=0)


def test_a_replayed_crop_is_mirrored_with_its_labels(labelled_folder):
    picture = next(p for p in load_pictures([labelled_folder], held_out=False) if len(p.faces))
    faces = torch.cat([torch.tensor(picture.faces), torch.zeros(1, COLUMNS)])
    crops, (moved,) = mirrored(torch.tensor(picture.pixels)[None], faces[None])
    mirror = torch.tensor([[-1.0, 0, 128], [0, 1, 0]]).numpy()
    assert (crops[0].numpy() == warp_pixels(picture.pixels, mirror, 128, 96)).all()
    assert moved[0].numpy() == pytest.approx(warp_targets(picture.faces, mirror, 128, 96)[0])
    assert moved[1, 0] == moved[1, 2]


def test_a_shrunk_model_imitates_its_teacher_and_keeps_its_layout(model, labelled_folder, tmp_path):
    def shrunk(steps):
        path = tmp_path / f"{steps}.onnx"
        words = ["shrink", labelled_folder, "--model", model, "--layout", "32,64/1,3,3"]
        words += ["--steps", steps, "--workers", 1, "--device", "cpu", "--output", path]
        assert main(list(map(str, words))) == 0
        return path

    gray = (
        torch.tensor(load_pictures([labelled_folder], held_out=False)[1].pixels)[None, None] * 1.0
    )

    def error(path):
        with torch.no_grad():
            ours, wanted = (load_network(each, gray).features(gray)[2] for each in (path, model))
        return (ours - wanted).square().mean()

    start = shrunk(12)
    assert error(start) < error(shrunk(1))
    assert (
        train(labelled_folder, tmp_path / "a.onnx", "--init", start, "--steps", 3, heads=True) == 0
    )
    assert layout_of_file(tmp_path / "a.onnx") == Layout((32, 64), (1, 3, 3), finds_heads=True)
    tuned = state_of(tmp_path / "a.onnx").average
    assert_same_outputs(tuned, tmp_path / "a.onnx")
    added = tuned.stages[3][-1]
    assert added.norm.weight.abs().max() > 0 and added.depthwise.weight.abs().max() > 0.1


def test_a_teacher_holds_a_fine_tunings_faces_near_its_own(model, labelled_folder, tmp_path):
    pixels = load_pictures([labelled_folder], held_out=False)[1].pixels

    def drift(name, *options):
        tuned = tmp_path / f"{name}.onnx"
        assert train(labelled_folder, tuned, "--init", model, "--steps", 12, *options) == 0
        ours, theirs = (Detector(path).outputs(pixels) for path in (tuned, model))
        shapes = [(f"{kind}_{s}", f"obj_{s}") for kind in ("bbox", "kps") for s in STRIDES]
        return sum((abs(ours[key] - theirs[key]) * theirs[face]).sum() for key, face in shapes)

    assert 0 < drift("taught", "--teacher", model, "--teacher", model) < drift("free")


def test_frozen_fine_stages_keep_their_features(model, labelled_folder, tmp_path, capsys):
    tuned, options = tmp_path / "a.onnx", ("--freeze-fine", "--teacher", model, "--steps", 4)
    assert train(labelled_folder, tuned, *options) == 1
    assert "needs --init" in capsys.readouterr().err
    assert train(labelled_folder, tuned, "--init", model, *options) == 0
    gray = torch.rand(2, 1, 96, 96, generator=torch.Generator().manual_seed(0)) * 255
    ours, theirs = (load_network(path, gray).features(gray) for path in (tuned, model))
    torch.testing.assert_close(ours[1], theirs[1], atol=1e-3, rtol=1e-3)
    assert (ours[2] - theirs[2]).abs().max() > 1e-2


def blend(folder, output, *models):
    named = [word for model in models for word in ("--model", model)]
    return main([str(word) for word in ("blend", folder, "--output", output, *named)])


def test_a_blend_is_the_mean_of_its_models(labelled_folder, tmp_path):
    network = shallow_network((0, 1, 0))
    for name in ("low", "middle", "high"):
        export_onnx(network, tmp_path / f"{name}.onnx", {"largest_face_px": "200"})
        network.stem_norm.bias.data += 0.25
    network.stem_norm.bias.data -= 0.5
    output = tmp_path / "blend.onnx"
    assert blend(labelled_folder, output, tmp_path / "low.onnx", tmp_path / "high.onnx") == 0
    assert_same_outputs(network, output)
    metadata = {entry.key: entry.value for entry in onnx.load(output).metadata_props}
    assert metadata.keys() == {"largest_face_px", "min_score", "vote_iou", "clip_faces"}


def test_a_blend_names_a_file_that_does_not_fit(model, labelled_folder, tmp_path, capsys):
    export_onnx(shallow_network((0, 1, 0)), tmp_path / "shallow.onnx", {})
    (tmp_path / "text.onnx").write_text("not a model")
    for name, cause in (("shallow.onnx", "has another layout"), ("text.onnx", "neither a model")):
        assert blend(labelled_folder, tmp_path / "blend.onnx", model, tmp_path / name) == 1
        assert f"{name}: {cause}" in capsys.readouterr().err
    assert not (tmp_path / "blend.onnx").exists()


def test_a_layout_trains_from_random_weights(labelled_folder, tmp_path):
    assert train(labelled_folder, tmp_path / "a.onnx", "--layout", "16,32/0,1,0", "--steps", 2) == 0
    assert layout_of_file(tmp_path / "a.onnx") == Layout((16, 32), (0, 1, 0))


@pytest.mark.parametrize(
    ("layout", "cause"),
    [("32,64", "three counts"), ("24/1,1,1", "multiple of 16"), ("64/99,1,1", "at most")],
)
def test_a_bad_layout_is_refused(layout, cause, labelled_folder, tmp_path, capsys):
    with pytest.raises(SystemExit):
        train(labelled_folder, tmp_path / "a.onnx", "--layout", layout)
    assert cause in capsys.readouterr().err

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
from PIL import Image

import pdedge
from pdedge.simulating.prpd import simulate_image
from pdedge_device.runtime import CompiledModel
from pdedge_device.runtime.description import describe
from pdedge_export.model.file import ModelFile
from tests.export.frontend.test_lanczos import pillow
from tests.references.integer_network import exact_logits

LABELS = ["corona", "internal", "surface"]


@pytest.fixture(scope="module")
def model():
    return pdedge.load("micro-cnn")


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    for i, label in enumerate(LABELS * 2):
        simulate_image(label, np.random.default_rng([77, i])).save(folder / f"{i}.png")
    return sorted(folder.iterdir())


def test_a_path_an_image_and_an_array_agree(model, images):
    image = Image.open(images[0])
    forms = [str(images[0]), image, np.asarray(image.convert("RGBA")), model.read(images[0])]
    assert [model.classify(form) for form in forms] == [model.classify(images[0])] * len(forms)


def test_agrees_with_pillow_and_onnx_runtime(model, images):
    session = onnxruntime.InferenceSession(ModelFile.open(model.path).float_graph)
    for path in images:
        (logits,) = session.run(["logits"], {"input": pillow(model.read(path))[None, None]})
        powers = np.exp((logits[0] - logits.max()) / model.manifest.temperature)
        assert list(model.classify(path).probabilities.values()) == pytest.approx(powers / powers.sum(), abs=0.1)


def test_the_built_in_network_is_exact(model):
    graph = ModelFile.open(model.path).int8_graph
    values = np.random.default_rng(0).uniform(0, 200, (1, 1, 28, 28)).astype(np.float32)
    expected = exact_logits(graph, values)
    np.testing.assert_array_equal(model.runtime.executor(values)["logits"], expected)


def test_threads_do_not_disturb_each_other(model, images):
    frames = [model.read(path) for path in images] * 100
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.classify, frames)) == [model.classify(frame) for frame in frames]


def test_classify_goes_on_past_a_truncated_image(cli, images, tmp_path):
    (tmp_path / "cut.png").write_bytes(images[0].read_bytes()[:900])
    result = cli("classify", images[0], tmp_path / "cut.png", images[1], "--json")
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(line["file"], line["origin"]) for line in lines] == [(str(path), "simulated") for path in images[:2]]
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert "cut.png" in result.stderr


def test_a_built_in_model_says_what_it_was_trained_on(cli, images):
    assert "trained on simulated data" in cli("classify", images[0]).stdout
    assert "simulated data" in cli("inspect").stdout


def test_an_exported_folder_stands_alone(cli, model, images, tmp_path):
    assert cli("export", "-o", tmp_path, "--target", "host").exit_code == 0
    assert CompiledModel(tmp_path / "host").classify(model.read(images[0])) == model.classify(images[0])
    for name in ("model.onnx", "model.int8.onnx"):
        assert onnxruntime.InferenceSession(tmp_path / name).get_outputs()[0].shape == [1, 5]
    with np.load(tmp_path / "weights.int8.npz") as weights:
        assert (
            sum(each.size for each in weights.values() if each.dtype == np.int8 and each.ndim > 1) == 28_816 + 2 * 3072
        )


def test_a_loaded_model_stays_itself_when_its_file_is_replaced(tmp_path):
    path = shutil.copy(pdedge.load("micro-cnn").path, tmp_path / "mine.pdm")
    model = pdedge.load(path)
    shutil.copy(pdedge.load("decpd").path, path)
    assert describe(model.compiled("cortex-a9")).manifest == model.manifest == model.file.manifest


def test_inspect_gives_the_cost(cli):
    facts = json.loads(cli("inspect", "--json").stdout)
    assert facts["classes"] == ["corona", "floating", "internal", "noise", "surface"]
    assert (facts["macs"], facts["training"]["parameters"]) == (1_468_416 + 2 * 3072, 28_883 + 2 * 3073)

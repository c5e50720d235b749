"""What every executor and every front end must do. ONNX Runtime stands in for a second executor."""

import numpy as np
import pytest
from scipy.special import softmax

import pdedge
from pdedge_device.runtime import CompiledModel
from pdedge_device.runtime.executor import on_cpu
from pdedge_export.model.parity import reference_runtime
from tests.test_stored_data import DECISIONS, FIXTURES, V1, assert_decides_as_it_did

pytestmark = pytest.mark.parametrize("name", DECISIONS)


class OnnxExecutor:
    def __init__(self, model):
        self._run, self._model = reference_runtime(model.file.int8_graph), model
        self.outputs = {name: np.zeros_like(output) for name, output in model.runtime.executor.outputs.items()}

    def __call__(self, values):
        manifest = self._model.manifest
        found = self._run(values.reshape(manifest.front_end.input_shape[1:]))
        for name, output in (found | {"probabilities": softmax(found["logits"] / manifest.temperature)}).items():
            self.outputs[name][...] = output
        return self.outputs


@pytest.fixture(params=["cpu", "onnx"])
def compiled(request, name):
    model = pdedge.load(FIXTURES / name)
    return CompiledModel(model.compiled(), on_cpu if request.param == "cpu" else lambda *_: OnnxExecutor(model))


def samples_for(name):
    return pdedge.load(FIXTURES / name).read(V1 / "inputs" / next(iter(DECISIONS[name])))


def test_an_executor_passes_the_check_vectors_and_gives_the_models_decisions(compiled, name):
    compiled.self_test()
    read = pdedge.load(FIXTURES / name).read
    assert_decides_as_it_did(lambda path: compiled.classify(read(path)), name)


def test_an_executor_fills_its_outputs_in_place(compiled, name):
    probabilities = compiled.executor.outputs["probabilities"]
    assert compiled.executor(compiled.prepare(samples_for(name))[0])["probabilities"] is probabilities
    assert probabilities.sum() == pytest.approx(1)


def test_a_front_end_gives_the_manifests_shape_and_the_same_from_its_shrunk_samples(name):
    model, samples = pdedge.load(FIXTURES / name), samples_for(name)
    front_end = model.runtime.front_end
    whole = front_end.prepare(samples)[0].copy()
    assert whole.shape == model.manifest.front_end.input_shape[-2:]
    shrunk = front_end.shrunk(samples)
    assert shrunk.size <= samples.size
    assert model.classify(shrunk.clip(0, 255) if shrunk.ndim == 2 else shrunk).label == model.classify(samples).label

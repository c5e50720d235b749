import json
from dataclasses import asdict

import numpy as np
import onnxruntime
import pytest

import pdedge
from pdedge_export.codegen import toolchain
from pdedge_export.codegen.cpus import CPUS
from pdedge_export.compiler.graph import lower
from pdedge_export.frontend import lanczos
from tests.arm.emulator import run_on_arm
from tests.export.compiler.graphs import FLOAT_GRAPHS, INTEGER_CNN, sample
from tests.export.frontend.test_lanczos import TOLERANCE, pillow
from tests.references.integer_network import exact_logits

pytestmark = pytest.mark.arm
A9 = CPUS["cortex-a9"]

RESIZE = """
import pathlib, sys, numpy as np
from pdedge_device.runtime.lanczos import Resizer
resize = Resizer(pathlib.Path(sys.argv[1]))
np.save("out.npy", [resize(frame).copy() for frame in np.load("in.npz").values()])
"""
INFER = """
import json, pathlib, sys, numpy as np
from pdedge_device.runtime.executor import CpuExecutor
from pdedge_device.records import decode
from pdedge_device.runtime.description import MemoryLayout
layout = decode(MemoryLayout, json.loads(sys.argv[2]))
network = CpuExecutor(pathlib.Path(sys.argv[1]), open("weights", "rb").read(), layout)
np.save("out.npy", [network(values)["logits"].copy() for values in np.load("in.npy")])
"""
SELF_TEST = """
import pathlib, sys
from pdedge_device.runtime import CompiledModel
model = CompiledModel(pathlib.Path(sys.argv[1]))
model.self_test()
print(model.manifest.architecture)
"""


def infer_on_arm(graph, inputs, folder):
    lowered = lower(graph, A9)
    (folder / "weights").write_bytes(lowered.weights)
    np.save(folder / "in.npy", inputs)
    run_on_arm("-c", INFER, toolchain.build(lowered.library), json.dumps(asdict(lowered.layout)), cwd=folder)
    return np.load(folder / "out.npy")


def test_lanczos_matches_pillow(tmp_path):
    rng = np.random.default_rng(0)
    frames = [rng.choice(np.uint8([0, 255]), shape) for shape in [(440, 570), (1, 1), *rng.integers(1, 900, (20, 2))]]
    np.savez(tmp_path / "in.npz", *frames)
    run_on_arm("-c", RESIZE, toolchain.build(lanczos.library(A9)), cwd=tmp_path)
    assert abs(np.load(tmp_path / "out.npy") - [pillow(frame) for frame in frames]).max() < TOLERANCE


def test_the_integer_network_is_exact(tmp_path):
    inputs = [sample(INTEGER_CNN, seed) for seed in range(20)]
    expected = [exact_logits(INTEGER_CNN, values) for values in inputs]
    np.testing.assert_array_equal(infer_on_arm(INTEGER_CNN, inputs, tmp_path), expected)


@pytest.mark.parametrize("name", FLOAT_GRAPHS)
def test_float_graphs_match_onnx_runtime(name, tmp_path):
    graph, values = FLOAT_GRAPHS[name], sample(FLOAT_GRAPHS[name])
    expected = onnxruntime.InferenceSession(graph).run(None, {"input": values})
    np.testing.assert_allclose(infer_on_arm(graph, [values], tmp_path), expected, 2e-5, 5e-6)


@pytest.mark.parametrize("name", ["micro-cnn", "decpd"])
def test_built_in_models_pass_their_check_vectors(name):
    assert run_on_arm("-c", SELF_TEST, pdedge.load(name).compiled("cortex-a9")).stdout.strip() == name

import json
from dataclasses import asdict

import numpy as np
import onnx
import pytest

import pdedge
from pdedge.simulating.prpd import simulate_image
from pdedge_export.codegen import toolchain
from pdedge_export.codegen.cpus import CPUS
from pdedge_export.compiler.graph import lower
from pdedge_export.model.file import ModelFile
from tests.arm.emulator import count_instructions, run_on_arm
from tests.host.training.micro_cnn.outsiders import KINDS
from tests.references.random_models import VERSION_1

pytestmark = pytest.mark.arm

REASONS = """
import json, pathlib, sys, numpy as np
from pdedge_device.runtime import CompiledModel
model = CompiledModel(pathlib.Path(sys.argv[1]))
reasons = [model.classify(frame).reason for frame in np.load("frames.npz").values()]
pathlib.Path("reasons.json").write_text(json.dumps(reasons))
"""
COUNT = """
import json, pathlib, sys, numpy as np
from pdedge_device.runtime.executor import CpuExecutor
from pdedge_device.records import decode
from pdedge_device.runtime.description import MemoryLayout
layout = decode(MemoryLayout, json.loads(sys.argv[3]))
network = CpuExecutor(pathlib.Path(sys.argv[1]), open(sys.argv[2], "rb").read(), layout)
levels = np.ones((28, 28), np.float32)
count(lambda: network(levels))
"""


def test_the_board_gives_the_hosts_reasons(tmp_path):
    model, rng = pdedge.load("micro-cnn"), np.random.default_rng(0)
    images = [simulate_image("internal", rng), *(kind(rng) for kind in KINDS)]
    # The search for a plot blanks most outsiders, so they also come whole, as from the converters.
    frames = [*map(model.read, images), *(pdedge.load(VERSION_1).read(image) for image in images)]
    np.savez(tmp_path / "frames.npz", *frames)
    run_on_arm("-c", REASONS, model.compiled("cortex-a9"), cwd=tmp_path)
    reasons = json.loads((tmp_path / "reasons.json").read_text())
    assert reasons == [model.classify(frame).reason for frame in frames]
    assert {None, "unlike the training data"} < set(reasons)


def test_the_guards_cost_few_instructions(tmp_path):
    def instructions(graph):
        lowered = lower(graph.SerializeToString(), CPUS["cortex-a9"])
        (tmp_path / "weights").write_bytes(lowered.weights)
        layout = json.dumps(asdict(lowered.layout))
        return count_instructions(COUNT, toolchain.build(lowered.library), tmp_path / "weights", layout)[0]

    guarded = onnx.load_from_string(ModelFile.open(pdedge.load("micro-cnn").path).int8_graph)
    bare = onnx.utils.Extractor(onnx.shape_inference.infer_shapes(guarded)).extract_model(["input"], ["logits"])
    extra = instructions(guarded) - instructions(bare)
    print(f"the guards take {extra} instructions")
    assert extra < 50_000

"""Micro-CNNs with any weights and any number of classes, made by editing the graph of the stored version-1 model."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from PIL import Image

from pdedge_export.model.file import ModelFile
from pdedge_export.model.parity import outputs_of, reference_runtime

VERSION_1 = Path(__file__).parents[1] / "fixtures/micro-cnn-v1.pdm"
FIRST, SECOND, DENSE = "network.first.Conv", "network.second.Conv", "network.classifier.Gemm"


def edited(model, changes):
    """With other constants, by name, and the check logits that ONNX Runtime gives for those."""
    graph = onnx.load_from_string(model.int8_graph)
    for tensor in graph.graph.initializer:
        if tensor.name in changes:
            kind = numpy_helper.to_array(tensor).dtype
            tensor.CopyFrom(numpy_helper.from_array(np.asarray(changes[tensor.name], kind), tensor.name))
    del graph.graph.value_info[:]
    graph.graph.output[0].type.tensor_type.shape.dim[1].dim_value = len(model.manifest.classes)
    content = graph.SerializeToString()
    logits = outputs_of(reference_runtime(content), [lanczos(frame) for frame in model.check_inputs])
    return replace(model, int8_graph=content, check_logits=logits)


def lanczos(frame):
    return np.asarray(Image.fromarray(np.float32(frame)).resize((28, 28), Image.LANCZOS))[None]


def random_model(classes, seed):
    """Weights over the whole range of a byte, and scales that leave some activations at 0 and some at 255."""
    random, model, changes = np.random.default_rng(seed), ModelFile.open(VERSION_1), {}
    layers = {
        FIRST: ((16, 1, 5, 5), 1 / 255, 4e-3),
        SECOND: ((48, 16, 5, 5), 0.01, 1e-3),
        DENSE: ((classes, 3072), 0.01, 1e-4),
    }
    for name, (shape, input_step, weight_step) in layers.items():
        steps = np.float32(weight_step * random.uniform(0.1, 3, shape[0]))
        changes |= {
            f"{name}.input.scale": input_step,
            f"{name}.weight.quantized": random.integers(-128, 128, shape),
            f"{name}.weight.scale": steps,
            f"{name}.bias.quantized": random.integers(-20_000, 20_000, shape[0]),
            f"{name}.bias.scale": steps * np.float32(input_step),
            **dict.fromkeys((f"{name}.weight.zero", f"{name}.bias.zero"), np.zeros(shape[0])),
        }
    names = tuple(f"class {number}" for number in range(classes))
    return edited(replace(model, manifest=replace(model.manifest, classes=names)), changes)

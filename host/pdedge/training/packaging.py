"""From a fitted network to a model file: ONNX, int8, guards, and parity at each hop."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pdedge.training.architecture import Architecture
from pdedge.training.fitting import Examples, predict
from pdedge.training.novelty import Guarded
from pdedge_device.manifest import Manifest
from pdedge_export.compiler import host_network
from pdedge_export.model.file import ModelFile
from pdedge_export.model.onnx_export import to_onnx
from pdedge_export.model.parity import check_hop, check_int8_cost, outputs_of, reference_runtime
from pdedge_export.model.quantization import quantize

PROBE_VALUES = 2**20  # in all the inputs of one check: 1,337 images, or 97 windows of 300 slices


def package(
    architecture: Architecture[Any],
    network: Guarded,
    manifest: Manifest,
    training: Examples,
    held_out: Examples,
    *,
    quantized: bool = True,
) -> ModelFile:
    """Ranges and limits come from `training`. Parity is checked on `held_out`, topped up from `training`."""
    room = max(64, PROBE_VALUES // training.inputs[0].numel())
    known = spread(training, room)
    probes = Examples(*(torch.cat(pair)[:room] for pair in zip(spread(held_out, room), known, strict=True)))
    guards = network.guards(known)

    float_graph = to_onnx(network.network, known.inputs)
    deployed, outputs = (network, ["logits", "novelty"]) if guards else (network.network, ["logits"])
    calibration = known.inputs.numpy() if architecture.integer_activations else None
    folded = to_onnx(deployed, known.inputs, outputs, fold=True)
    int8_graph = quantize(folded, calibration) if quantized else folded

    samples, inputs = architecture.check_vectors()
    record = {
        "parameters": sum(weights.numel() for weights in network.parameters()),
        **_parity(network.network, float_graph, int8_graph, probes),
    }
    manifest = replace(manifest, waveform=architecture.waveform, guards=guards, training=manifest.training | record)
    return ModelFile(manifest, float_graph, int8_graph, samples, _compiled_logits(int8_graph, inputs))


def _parity(network: nn.Module, float_graph: bytes, int8_graph: bytes, probes: Examples) -> dict[str, Any]:
    in_torch = predict(network, probes.inputs).numpy()
    in_onnx = outputs_of(reference_runtime(float_graph), probes.inputs.numpy())
    in_int8 = outputs_of(reference_runtime(int8_graph), probes.inputs.numpy())
    compiled = _compiled_logits(int8_graph, probes.inputs)
    hops = {
        "torch to onnx": (in_torch, in_onnx),
        "onnx to int8": (in_onnx, in_int8),
        "int8 to compiled": (in_int8, compiled),
    }
    return {
        "parity": {name: asdict(check_hop(name, *logits)) for name, logits in hops.items()},
        "int8_cost_points": check_int8_cost(in_onnx, compiled, probes.labels.numpy()),
    }


def _compiled_logits(graph: bytes, inputs: Tensor) -> NDArray[np.float32]:
    return outputs_of(host_network(graph), inputs.numpy())


def spread(examples: Examples, count: int) -> Examples:
    """At most `count` examples, from all over the set."""
    chosen = torch.randperm(len(examples.labels), generator=torch.Generator().manual_seed(0))[:count]
    return Examples(examples.inputs[chosen], examples.labels[chosen])

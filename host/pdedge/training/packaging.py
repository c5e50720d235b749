"""From a fitted network to a model file: calibrated confidence, guards, ONNX, int8, and parity at each hop."""

import tempfile
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn

from pdedge.classifying.model import Model, load
from pdedge.training.fitting import Examples, predict, sample_of
from pdedge.training.learning import Fitted
from pdedge_device.manifest import TrainingRecord
from pdedge_device.records import to_json
from pdedge_export.compiler import host_network
from pdedge_export.model.file import ModelFile
from pdedge_export.model.onnx_export import to_onnx
from pdedge_export.model.parity import check_hop, check_int8_cost, outputs_of, reference_runtime
from pdedge_export.model.quantization import quantize

PROBE_VALUES = 2**20  # in all the inputs of one check: 1,337 images, or 97 windows of 300 slices
TEMPERATURES = torch.logspace(-1, 1, 201)


def package(fitted: Fitted, *, most_probes: int | None = None, quantized: bool = True) -> ModelFile:
    """Ranges and limits come from the training examples, which also top up the validation ones to check parity."""
    guarded, network, validation = fitted.guarded, fitted.guarded.network, fitted.validation
    room = max(64, PROBE_VALUES // fitted.training.inputs[0].numel())
    known, held_out = (sample_of(part, most_probes or room) for part in (fitted.training, validation))
    probes = Examples(*(torch.cat(pair)[:room] for pair in zip(held_out, known, strict=True)))
    temperature = fit_temperature(predict(network, validation.inputs), validation.labels)
    guards = guarded.guards(known)

    float_graph = to_onnx(network, known.inputs)
    deployed, outputs = (guarded, ["logits", "novelty"]) if guards else (network, ["logits"])
    calibration = known.inputs.numpy() if fitted.architecture.integer_activations else None
    folded = to_onnx(deployed, known.inputs, outputs, fold=True)
    int8_graph = quantize(folded, calibration) if quantized else folded

    samples, inputs = fitted.architecture.check_vectors()
    record = fitted.manifest.training | _parity(network, float_graph, int8_graph, probes)
    manifest = replace(fitted.manifest, temperature=temperature, guards=guards, training=record)
    return ModelFile(manifest, float_graph, int8_graph, samples, outputs_of(host_network(int8_graph), inputs.numpy()))


def self_tested(model: ModelFile) -> Model:
    """The model as `classify` loads it, once it has passed its self-test."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "candidate.pdm")
        model.save(path)
        loaded = load(path)
    loaded.runtime.self_test()
    return loaded


def fit_temperature(logits: Tensor, labels: Tensor) -> float:
    """The divisor of the logits under which the validation labels are likeliest (Guo et al., ICML 2017).

    A small set with no error would drive it to zero, and all confidence to 100%. So the labels are trusted only as far
    as Laplace's rule allows: (n + 1) / (n + 2).
    """
    classes = logits.shape[1]
    smoothing = classes / (classes - 1) / (len(labels) + 2)
    losses = [nn.functional.cross_entropy(logits / t, labels, label_smoothing=smoothing) for t in TEMPERATURES]
    return float(TEMPERATURES[torch.stack(losses).argmin()])


def _parity(network: nn.Module, float_graph: bytes, int8_graph: bytes, probes: Examples) -> TrainingRecord:
    in_torch = predict(network, probes.inputs).numpy()
    in_onnx = outputs_of(reference_runtime(float_graph), probes.inputs.numpy())
    in_int8 = outputs_of(reference_runtime(int8_graph), probes.inputs.numpy())
    compiled = outputs_of(host_network(int8_graph), probes.inputs.numpy())
    hops = {
        "torch to onnx": (in_torch, in_onnx),
        "onnx to int8": (in_onnx, in_int8),
        "int8 to compiled": (in_int8, compiled),
    }
    return {
        "parity": {name: to_json(check_hop(name, *logits)) for name, logits in hops.items()},
        "int8_cost_points": check_int8_cost(in_onnx, compiled, probes.labels.numpy()),
    }

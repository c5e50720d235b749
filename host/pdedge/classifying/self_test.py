"""The test that a model passes before its compiled form is kept."""

from pathlib import Path

import numpy as np
import onnx

from pdedge_device.errors import CheckError
from pdedge_device.runtime import CompiledModel
from pdedge_export.model.file import ModelFile

# Another CPU's rounding moves a logit by 2e-5. Where it tips 8-bit activations over a step, that becomes up to 0.1.
_FLOAT_TOLERANCE, _INTEGER_TOLERANCE = 0.01, 0.2
_USUAL_LOGIT = 15  # larger ones have larger errors


def check_compiled(model: ModelFile, folder: Path, path: Path) -> None:
    """Compares logits, since probabilities hide a fault in any class that the check vectors find unlikely."""
    runtime, found = CompiledModel(folder), []
    for samples in model.check_inputs:
        runtime.classify(samples)
        found.append(runtime.executor.outputs["logits"][0].copy())
    error = np.abs(np.stack(found) - model.check_logits).max()
    quantized = any(node.op_type == "QuantizeLinear" for node in onnx.load_from_string(model.int8_graph).graph.node)
    size = max(np.abs(found).max() / _USUAL_LOGIT, 1)
    if not error <= (tolerance := size * (_INTEGER_TOLERANCE if quantized else _FLOAT_TOLERANCE)) < np.inf:
        raise CheckError(
            f"{path} failed its self-test: expected the logits of its check vectors within {tolerance:.2f}, "
            f"found an error of {error:.2f}; copy or train it again"
        )

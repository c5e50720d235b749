"""Between torch and ONNX: opset 17, static shapes, a batch of one, weights inside the file."""

import io
import warnings
from collections.abc import Sequence

import onnx
import torch
from onnx import numpy_helper
from torch.onnx.utils import register_custom_op_symbolic

OPSET = 17

# ONNX has had the operator since opset 9, but the exporter does not map it.
register_custom_op_symbolic("aten::asinh", lambda graph, x: graph.op("Asinh", x).setType(x.type()), OPSET)


def to_onnx(
    network: torch.nn.Module, example: torch.Tensor, outputs: Sequence[str] = ("logits",), *, fold: bool = False
) -> bytes:
    """Unfolded, the weights keep their torch names; folded, they are laid out as the ONNX operators take them."""
    graph = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but its successor starts at opset 18 and takes seconds a graph.
        # Its other warnings are about dynamic shapes, which we do not have.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.eval(),
            (example[:1],),
            graph,  # type: ignore[arg-type]
            input_names=["input"],
            output_names=outputs,
            opset_version=OPSET,
            dynamo=False,
            do_constant_folding=fold,
        )
    return graph.getvalue()


def weights_of(unfolded: bytes) -> dict[str, torch.Tensor]:
    """The entries of the network's `state_dict` that its graph uses."""
    graph = onnx.load_from_string(unfolded).graph
    weights = {tensor.name: torch.tensor(numpy_helper.to_array(tensor)) for tensor in graph.initializer}
    # The exporter stores equal tensors once, and names the others through an Identity.
    copies = [node for node in graph.node if node.op_type == "Identity" and node.input[0] in weights]
    return weights | {node.output[0]: weights[node.input[0]] for node in copies}

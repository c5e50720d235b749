"""Walks an ONNX graph, folds what is constant, and hands each other node to its operator."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import numpy_helper

from pdedge_device.errors import InputError
from pdedge_device.runtime.description import MemoryLayout, Place
from pdedge_export.codegen.cpus import Cpu
from pdedge_export.codegen.kernel import Library
from pdedge_export.compiler.lowering.program import Program, check_size
from pdedge_export.compiler.lowering.tensor import Quantized, Tensor
from pdedge_export.compiler.operators import OPERATORS
from pdedge_export.compiler.operators.quantization import dequantized

OPSETS = range(13, 21)
MOST_NODES = 5000
INTEGER_OPERATORS = ("Conv", "Gemm")  # the others get their inputs as floats

# numpy's complaints about shapes, and Python's about arguments, are how a malformed node shows itself.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, AssertionError, RecursionError)


@dataclass(frozen=True)
class Lowered:
    library: Library
    weights: bytes
    layout: MemoryLayout
    macs: int


def lower(serialised: bytes, cpu: Cpu, temperature: float | None = None) -> Lowered:
    """With a temperature, the softmax of `logits` at that temperature becomes one more output, `probabilities`."""
    try:
        graph = _parsed(serialised)
        if temperature:
            _add_probabilities(graph, temperature)
        return _lower(graph, Program(cpu))
    except (DecodeError, *MALFORMED) as error:
        raise InputError(f"expected a valid ONNX graph, found a damaged one ({error})") from error


def _parsed(serialised: bytes) -> onnx.GraphProto:
    model = onnx.load_from_string(serialised)
    opset = next((entry.version for entry in model.opset_import if not entry.domain), None)
    if opset not in OPSETS:
        raise InputError(f"expected ONNX opset {OPSETS[0]} to {OPSETS[-1]}, found {opset}")
    if len(model.graph.node) > MOST_NODES:
        raise InputError(f"expected at most {MOST_NODES} ONNX nodes, found {len(model.graph.node)}")
    if unsupported := {_name(node) for node in model.graph.node} - OPERATORS.keys():
        raise InputError(f"expected operators that the compiler supports, found {', '.join(sorted(unsupported))}")
    return model.graph


def _add_probabilities(graph: onnx.GraphProto, temperature: float) -> None:
    graph.initializer.append(numpy_helper.from_array(np.array(temperature, np.float32), "logits.temperature"))
    graph.node.append(onnx.helper.make_node("Div", ["logits", "logits.temperature"], ["logits.calibrated"]))
    graph.node.append(onnx.helper.make_node("Softmax", ["logits.calibrated"], ["probabilities"]))
    graph.output.add(name="probabilities")


def _lower(graph: onnx.GraphProto, program: Program) -> Lowered:
    values: dict[str, Any] = {"": None} | {constant.name: _array(constant) for constant in graph.initializer}
    (declared,) = (entry for entry in graph.input if entry.name not in values)
    shape = [dimension.dim_value for dimension in declared.type.tensor_type.shape.dim]
    if min(shape) < 1:
        raise InputError(f"expected an input of fixed size, found the shape {shape}")
    source = program.allocate(shape)
    values[declared.name] = Tensor.of(source)

    readers = Counter(name for node in graph.node if node.op_type != "Shape" for name in node.input)
    readers.update(output.name for output in graph.output)
    for node in graph.node:
        with program.stage():
            for name, result in zip(node.output, _apply(program, node, values), strict=False):
                shared = isinstance(result, Tensor) and readers[name] > 1
                if name:
                    values[name] = program.computed(result) if shared else result

    outputs = {}
    with program.stage():
        for output in graph.output:
            result = dequantized(program, values[output.name])
            program.assign(out := program.allocate(result.shape), result)
            outputs[output.name] = Place(out.start, out.shape)
    program.finish()
    layout = MemoryLayout(program.scratch_bytes, Place(source.start, source.shape), outputs)
    return Lowered(program.library, bytes(program.weights), layout, program.macs)


def _apply(program: Program, node: onnx.NodeProto, values: dict[str, Any]) -> list[Any]:
    try:
        inputs = [values[name] for name in node.input]
        if node.op_type not in INTEGER_OPERATORS:
            inputs = [dequantized(program, value) for value in inputs]
        attributes = {attribute.name: _attribute(attribute) for attribute in node.attribute}
        if node.op_type == "Split":
            attributes["num_outputs"] = len(node.output)
        results = OPERATORS[node.op_type](program, *inputs, **attributes)
    except (InputError, *MALFORMED) as error:
        raise InputError(f"cannot compile {node.op_type} {node.name!r}: {error}") from error
    results = results if isinstance(results, list) else [results]
    for result in results:
        check_size(math.prod((result.codes if isinstance(result, Quantized) else result).shape))
    return results


def _name(node: onnx.NodeProto) -> str:
    return f"{node.domain}.{node.op_type}" if node.domain else str(node.op_type)


def _array(constant: onnx.TensorProto) -> np.ndarray[Any, Any]:
    if constant.data_location == onnx.TensorProto.EXTERNAL:
        raise InputError(f"expected all weights inside the graph, found {constant.name!r} in an outside file")
    return numpy_helper.to_array(constant)


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if isinstance(value, onnx.TensorProto):
        return _array(value)
    return value.decode() if isinstance(value, bytes) else value

"""The ONNX operators that the compiler supports. A new one is a decorated function, in a module named here."""

from pdedge_export.compiler.operators import arithmetic, linear, quantization, recurrent, reductions, shapes
from pdedge_export.compiler.operators.table import OPERATORS

__all__ = ["OPERATORS", "arithmetic", "linear", "quantization", "recurrent", "reductions", "shapes"]

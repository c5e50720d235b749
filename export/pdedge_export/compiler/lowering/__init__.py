"""From an ONNX graph to kernels. Every operator comes down to two of them: `sweep` and `matmul`."""

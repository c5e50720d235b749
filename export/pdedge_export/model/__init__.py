"""From a torch network to a model file: ONNX, quantization, parity and the format itself."""

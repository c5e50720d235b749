"""Outside libraries at their best settings, on one thread, as functions of a frame or of a network's input."""

import cv2
import ncnn
import numpy as np
import onnx
import onnxruntime
import openvino
import pic_scale
from PIL import Image

from pdedge_device.features import SIDE
from pdedge_device.runtime.lanczos import lanczos_weights

cv2.setNumThreads(1)


def resizers(height, width):
    rows, columns = _matrix(height), _matrix(width).T.copy()
    floats, half_way = np.empty((height, width), np.float32), np.empty((SIDE, width), np.float32)
    # Four output rows at a time need only the band of input rows under their kernels.
    reach = [np.flatnonzero(rows[i : i + 4].any(axis=0)) for i in range(0, SIDE, 4)]
    bands = [
        (
            rows[4 * i : 4 * i + 4, used[0] : used[-1] + 1].copy(),
            floats[used[0] : used[-1] + 1],
            half_way[4 * i : 4 * i + 4],
        )
        for i, used in enumerate(reach)
    ]
    plan = pic_scale.Plan((width, height), (SIDE, SIDE), pic_scale.Resampling.LANCZOS, "L")

    def dense(frame):
        floats[...] = frame
        return rows @ floats @ columns

    def banded(frame):
        floats[...] = frame
        for weights, band, out in bands:
            np.matmul(weights, band, out=out)
        return half_way @ columns

    return {
        "Pillow": lambda frame: np.float32(Image.fromarray(frame).resize((SIDE, SIDE), Image.Resampling.LANCZOS)),
        "pic-scale": lambda frame: np.float32(plan.resize(Image.fromarray(frame))),
        "OpenCV, Lanczos": lambda frame: np.float32(cv2.resize(frame, (SIDE, SIDE), interpolation=cv2.INTER_LANCZOS4)),
        "OpenCV, area": lambda frame: np.float32(cv2.resize(frame, (SIDE, SIDE), interpolation=cv2.INTER_AREA)),
        "numpy, two products": dense,
        "numpy, banded products": banded,
    }


def _matrix(size):
    positions, weights = lanczos_weights(size)
    matrix = np.zeros((SIDE, size), np.float32)
    np.add.at(matrix, (np.arange(SIDE)[:, None], positions.clip(0, size - 1)), weights)
    return matrix


def runtimes(stored):
    """Functions from an input to the logits. The float graph spares them the checks for `unknown`."""
    made = {}
    for form, graph in {"float32": stored.float_graph, "int8": stored.int8_graph}.items():
        made[f"ONNX Runtime, {form}"] = _onnx_runtime(graph)
        made[f"OpenVINO, {form}"] = _openvino(graph)
    if stored.manifest.kind == "image":
        made["OpenCV, float32"] = _opencv(stored.float_graph)
        made["ncnn, float32"] = _ncnn(stored.float_graph, len(stored.manifest.classes))
    return made


def _onnx_runtime(graph):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options)
    return lambda values: session.run(["logits"], {"input": values})[0]


def _openvino(graph):
    core = openvino.Core()
    settings = {"INFERENCE_NUM_THREADS": 1, "PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}
    request = core.compile_model(core.read_model(graph), "CPU", settings).create_infer_request()
    source, logits = request.get_input_tensor().data, request.get_tensor("logits").data

    def infer(values):
        source[...] = values
        request.infer(share_outputs=True)
        return logits

    return infer


def _opencv(graph):
    network = cv2.dnn.readNetFromONNX(np.frombuffer(graph, np.uint8))

    def infer(values):
        network.setInput(values)
        return network.forward()

    return infer


def _ncnn(graph, classes):
    """ncnn reads no ONNX, so the micro-CNN is restated in its format."""
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in onnx.load_from_string(graph).graph.initializer}
    layers = [
        [each for name, each in constants.items() if layer in name] for layer in ("first", "second", "classifier")
    ]
    content = b"".join(bytes(4) + weights.tobytes() + bias.tobytes() for weights, bias in layers)
    network = ncnn.Net()
    network.opt.num_threads, network.opt.use_bf16_storage = 1, False
    network.load_param_mem(f"""7767517
5 5
Input input 0 1 input
Convolution first 1 1 input a 0=16 1=5 5=1 6=400 9=1
Pooling pool 1 1 a b 0=0 1=2 2=2
Convolution second 1 1 b c 0=48 1=5 5=1 6=19200 9=1
InnerProduct classifier 1 1 c logits 0={classes} 1=1 2={3072 * classes}
""")
    network.load_model_mem(content)

    def infer(values, _weights_in_use=content):
        above_floor = values[0] - values.min()
        stretched = above_floor / above_floor.max()
        with network.create_extractor() as extractor:
            extractor.input("input", ncnn.Mat(stretched))
            return np.array(extractor.extract("logits")[1])

    return infer

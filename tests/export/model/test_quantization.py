import numpy as np
import onnx
import pytest
import torch
from onnx import numpy_helper

from pdedge_device.errors import CheckError
from pdedge_export.model.onnx_export import to_onnx, weights_of
from pdedge_export.model.parity import check_hop, check_int8_cost, outputs_of, reference_runtime
from pdedge_export.model.quantization import quantize
from pdedge_models.micro_cnn import MicroCNN


class Recurrent(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = torch.nn.BatchNorm1d(5)
        self.lstm = torch.nn.LSTM(4, 8, batch_first=True, bidirectional=True)
        self.dense = torch.nn.Linear(16, 3)

    def forward(self, inputs):
        return self.dense(self.lstm(self.norm(inputs))[0]).mean(dim=1)


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def constants(graph):
    return {tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load_from_string(graph).graph.initializer}


def difference(network, graph, inputs):
    expected = network(inputs).detach().numpy()
    return np.abs(outputs_of(reference_runtime(graph), inputs.numpy()) - expected).max() / np.abs(expected).max()


def test_the_micro_cnn_has_the_papers_size():
    graph = to_onnx(MicroCNN(), torch.zeros(1, 1, 28, 28))
    assert sum(array.size for array in constants(graph).values()) == 28_883
    assert [opset.version for opset in onnx.load_from_string(graph).opset_import] == [17]


def test_the_micro_cnn_ignores_contrast_and_floor():
    network, images = MicroCNN(), 255 * torch.rand(4, 1, 28, 28)
    torch.testing.assert_close(network(0.2 * images + 30), network(images))
    assert network(torch.zeros(1, 1, 28, 28)).isfinite().all()


def test_weights_have_a_scale_a_channel_and_activations_start_at_zero():
    network, images = MicroCNN(), 255 * torch.rand(20, 1, 28, 28)
    network.second.weight.data[0] *= 0.05
    network.second.weight.data[1] = 0
    graph = quantize(to_onnx(network, images, fold=True), images.numpy())
    stored = constants(graph)
    weights = stored["second.Conv.weight.quantized"]
    assert weights.dtype == np.int8
    assert np.abs(weights).max(axis=(1, 2, 3)).tolist() == [127, 0, *[127] * 46]
    assert stored["second.Conv.bias.quantized"].dtype == np.int32
    assert [(z.dtype, z.item()) for name, z in stored.items() if name.endswith("input.zero")] == [(np.uint8, 0)] * 3
    assert 0 < difference(network, graph, images) < 0.03


def test_a_signed_activation_stays_float():
    network, inputs = torch.nn.Sequential(torch.nn.Linear(6, 3)), torch.randn(20, 6)
    assert difference(network, quantize(to_onnx(network, inputs, fold=True), inputs.numpy()), inputs) < 0.02


def test_weights_alone_can_be_quantized():
    network, inputs = Recurrent(), torch.randn(10, 5, 4)
    graph = quantize(to_onnx(network, inputs, fold=True))
    assert "QuantizeLinear" not in {node.op_type for node in onnx.load_from_string(graph).graph.node}
    assert sum(array.dtype == np.int8 and array.ndim > 1 for array in constants(graph).values()) == 3
    assert 0 < difference(network, graph, inputs) < 0.02


def test_the_float_graph_gives_the_weights_back():
    network = Recurrent()
    expected = {name: tensor for name, tensor in network.state_dict().items() if "num_batches" not in name}
    torch.testing.assert_close(weights_of(to_onnx(network, torch.zeros(1, 5, 4))), expected, rtol=0, atol=0)


@pytest.mark.parametrize("fault", [0.01, np.nan])
def test_a_hop_past_its_limit_fails(fault):
    logits = np.array([[3, -3], [-2, 2]], np.float32)
    assert check_hop("torch to onnx", logits, logits + 1e-6).agreement == 1
    with pytest.raises(CheckError, match="torch to onnx"):
        check_hop("torch to onnx", logits, logits + fault)


def test_int8_may_cost_half_a_point_and_not_three():
    labels = np.zeros(1000, np.int64)

    def logits(errors):
        return np.eye(2, dtype=np.float32)[(np.arange(1000) < errors).astype(int)]

    assert check_int8_cost(logits(10), logits(15), labels) == pytest.approx(0.5)
    with pytest.raises(CheckError, match=r"found 3\.0"):
        check_int8_cost(logits(10), logits(40), labels)

from dataclasses import replace

import numpy as np
import pytest
import torch

from pdedge_export.compiler import host_network
from pdedge_export.model.onnx_export import to_onnx
from pdedge_models.decpd import ABLATIONS, PRESETS, Attention, DecPD, Normalisation, SlicePooling, asinh

COMPACT = PRESETS["compact"]
SHAPES = PRESETS | {name: replace(COMPACT, ablation=name) for name in ABLATIONS}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("name", SHAPES)
def test_a_result_does_not_depend_on_the_rest_of_the_batch(name):
    network, batch = DecPD(7, 25, SHAPES[name], jitter=0.3).eval(), torch.randn(4, 25, 36) * 10
    torch.testing.assert_close(network(batch), torch.cat([network(record[None]) for record in batch]))


@pytest.mark.parametrize("name", SHAPES)
def test_every_weight_takes_part(name):
    network = DecPD(3, 9, SHAPES[name])
    network(torch.randn(4, 9, 36)).square().sum().backward()
    assert [name for name, weights in network.named_parameters() if weights.grad is None] == []


@pytest.mark.parametrize("name", ABLATIONS)
def test_an_ablation_takes_weights_away(name):
    whole, ablated = (sum(map(torch.numel, DecPD(3, 9, shape).parameters())) for shape in (COMPACT, SHAPES[name]))
    assert ablated < whole


@pytest.mark.parametrize(("classes", "slices"), [(2, 1), (20, 61)])
def test_odd_sizes_compile_to_the_same_logits(classes, slices):
    network, features = DecPD(classes, slices).eval(), torch.randn(1, slices, 36) * 5
    network.normalisation.fit(torch.randn(8, slices, 36))
    compiled = host_network(to_onnx(network, features, fold=True))(features.numpy())["logits"]
    np.testing.assert_allclose(compiled, network(features).detach(), atol=1e-4)


@pytest.mark.parametrize("slices", [1, 25, 31, 299, 300, 2000])
def test_pooling_leaves_no_slice_out(slices):
    features = torch.randn(1, slices, 36, requires_grad=True)
    pooled = SlicePooling(slices, 30, 32)(features)
    pooled.sum().backward()
    assert pooled.shape[1] <= 30
    assert features.grad.abs().sum(2).all()


def test_attention_is_torchs_own_with_a_residual():
    ours, theirs = Attention(32, 4), torch.nn.MultiheadAttention(32, 4, batch_first=True)
    theirs.in_proj_weight.data = torch.cat([ours.query.weight, ours.key.weight, ours.value.weight])
    theirs.in_proj_bias.data = torch.cat([ours.query.bias, ours.key.bias, ours.value.bias])
    theirs.out_proj.load_state_dict(ours.merge.state_dict())
    sequence = torch.randn(3, 10, 32)
    attended, weights = theirs(sequence, sequence, sequence, average_attn_weights=False)
    torch.testing.assert_close(ours(sequence), sequence + attended)
    torch.testing.assert_close(ours.weights(sequence), weights)


def test_the_quick_asinh_is_asinh():
    values = torch.cat([torch.logspace(-6, 17, 200), -torch.logspace(-6, 17, 200), torch.zeros(1)])
    torch.testing.assert_close(asinh(values), values.asinh())


def test_normalisation_standardises_any_scale_and_survives_constant_features():
    features = torch.randn(50, 25, 36).exp() * torch.logspace(-8, 4, 36)
    features[..., 0], features[1:, :, 1] = 7.0, 0.0
    normalisation = Normalisation(jitter=0)
    normalisation.fit(features)
    scores = normalisation(features).flatten(0, 1)
    torch.testing.assert_close(scores.mean(0), torch.zeros(36), atol=1e-4, rtol=0)
    torch.testing.assert_close(scores[:, 2:].std(0), torch.ones(34), atol=1e-3, rtol=0)

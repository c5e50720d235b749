import pytest
import torch

from pdedge_models.micro_cnn import FullSizeCNN, MicroCNN
from pdedge_models.mobile_networks import ShuffleUnit, mobilenet_v2, resnet_18, shufflenet_v2


@pytest.mark.parametrize(
    ("build", "published"),
    [(shufflenet_v2, 1_256_247), (mobilenet_v2, 2_227_139), (resnet_18, 11_171_779), (FullSizeCNN, 28_883)],
)
def test_the_parameters_are_as_many_as_the_papers(build, published):
    with torch.device("meta"):
        assert sum(weights.numel() for weights in build(3).parameters()) == published


def test_a_unit_shuffles_its_channels_as_torch_does():
    unit, maps = ShuffleUnit(8, 8, 1).eval(), torch.randn(2, 8, 3, 3)
    joined = torch.cat([maps[:, :4], unit.branch(maps[:, 4:])], 1)
    assert torch.equal(unit(maps), torch.nn.ChannelShuffle(2)(joined))


def test_on_a_small_frame_the_full_size_network_is_the_micro_cnn():
    micro, full, frames = MicroCNN(), FullSizeCNN(), torch.randint(256, (3, 1, 28, 28), dtype=torch.uint8)
    full.load_state_dict(micro.state_dict())
    torch.testing.assert_close(full(frames), micro(frames.float()))

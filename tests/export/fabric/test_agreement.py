"""The fabric's arithmetic beside the CPU's on every real picture, which would take the simulated gateware too long."""

import numpy as np
import pytest

import pdedge
from pdedge_device.converter.profile import Profile
from pdedge_device.fabric.interface import CODE_FRACTION, LEVEL_FRACTION, VALUE_FRACTION
from pdedge_device.framing.encoder import FrameLayout, Payload
from pdedge_device.framing.finder import FrameFinder
from pdedge_device.simulator.analog import AnalogPath, preset
from pdedge_export import fabric
from pdedge_export.fabric.matching import match
from pdedge_export.fabric.network import resized, stretched
from tests.references.random_models import VERSION_1

PICTURES = ("prpd-corona-surface", "generator-examples", "generator-thumbnails", "prpd-screenshots")


@pytest.mark.long
@pytest.mark.parametrize("name", [VERSION_1, "micro-cnn"], ids=["version 1", "built in"])
@pytest.mark.parametrize("chain", ["sim", "ideal", "inverted"])
def test_the_probabilities_are_within_two_hundredths(name, chain, real_data):
    model, layout, differences = pdedge.load(name), FrameLayout(Profile()), []
    network, path = fabric.in_integers(match(model.file.int8_graph)), AnalogPath(preset(chain))
    for sequence, file in enumerate(sorted(file for each in PICTURES for file in (real_data / each).rglob("*.png"))):
        payload = Payload.of(model.read(file))
        frame = FrameFinder(Profile()).find(
            path.carry(layout.encode(payload, sequence, layout.slot(payload.codes.size)))
        )
        on_cpu = model.runtime.classify(frame.samples, frame.gain, frame.offset)
        levels = resized(frame.samples) * int(frame.gain * 2**CODE_FRACTION) >> 2 * CODE_FRACTION - LEVEL_FRACTION
        powers = np.exp(network.logits(stretched(levels)) / 2**VALUE_FRACTION / model.manifest.temperature)
        differences.append(abs(powers / powers.sum() - list(on_cpu.probabilities.values())).max())
    unequal = np.greater(differences, 1e-4).sum()
    print(f"{len(differences)} pictures, {unequal} differ, by {max(differences):.4f} at most")
    assert len(differences) > 300 and max(differences) <= 0.02

"""Each stage by itself, in Amaranth's simulator, against the integer reference and with random weights."""

import numpy as np
import pytest
from amaranth import ClockDomain, Module
from amaranth.sim import Simulator

from pdedge_device.fabric import tables
from pdedge_device.fabric.interface import CODE_FRACTION, LEVEL_FRACTION, Region
from pdedge_export import fabric
from pdedge_export.fabric.matching import match
from pdedge_export.fabric.network import resized, stretched
from pdedge_gateware.design.classifier.calibration import PEDESTAL_FRACTION
from pdedge_gateware.design.classifier.network.array import ARRAY_CYCLES, Array
from pdedge_gateware.design.classifier.network.convolutions import Convolutions
from pdedge_gateware.design.classifier.network.dense import Dense
from pdedge_gateware.design.classifier.network.stretch import Stretch
from pdedge_gateware.design.classifier.resize import Resize
from tests.references.random_models import random_model


class Bench:
    """Each clock ticks only when it is told to."""

    def __init__(self, context, domains):
        self.set, self.get, self._domains = context.set, context.get, domains

    def tick(self, domain="network", cycles=1):
        for level in (1, 0) * cycles:
            self.set(self._domains[domain].clk, level)

    def pulse(self, signal, value=1, domain="network"):
        self.set(signal, value)
        self.tick(domain)
        self.set(signal.as_value() if isinstance(value, dict) else signal, 0)

    def load(self, port, regions):
        for region, words in regions.items():
            for index, word in enumerate(words.tolist()):
                self.pulse(port, {"valid": 1, "region": region, "index": index, "word": word}, "sync")


def simulated(stage, steps):
    m, domains, results = Module(), {name: ClockDomain(name) for name in ("sync", "network")}, []
    m.domains += domains.values()
    m.submodules.stage = stage

    async def testbench(context):
        results.append(steps(Bench(context, domains)))

    simulator = Simulator(m)
    simulator.add_testbench(testbench)
    simulator.run()
    return results[0]


@pytest.fixture(scope="module")
def network():
    return fabric.in_integers(match(random_model(8, seed=1).int8_graph))


def test_the_resize_at_the_fastest_pace_with_the_second_of_two_tables():
    stage, frame = Resize(), np.random.default_rng(0).choice(np.uint8([0, 9, 255]), (33, 29))

    def steps(bench):
        bench.load(stage.load, tables.tables([frame.shape, (28, 28)]))
        bench.set(stage.rows, 33), bench.set(stage.columns, 29), bench.pulse(stage.look_up, domain="sync")
        bench.tick("sync", 10)
        image = np.zeros((28, 28), int)
        for cycle in range(8 * frame.size + 60):
            pixel, phase = divmod(cycle, 8)
            bench.set(
                stage.pixel, {"code": int(frame.flat[pixel % frame.size]), "valid": pixel < frame.size and not phase}
            )
            bench.tick("sync")
            if (cell := bench.get(stage.cell)).valid:
                image[cell.row, cell.column] = cell.code
        return image

    np.testing.assert_array_equal(simulated(stage, steps), resized(frame))


@pytest.mark.parametrize(("gain", "droop"), [(1.31, 0), (-3.99, 4.5), (0.001, -2)])
def test_the_stretch(gain, droop):
    stage, codes = Stretch(), np.random.default_rng(0).integers(-70 << CODE_FRACTION, 325 << CODE_FRACTION, (28, 28))
    line = {
        "gain": int(gain * 2**CODE_FRACTION),
        "pedestal": 229 << PEDESTAL_FRACTION,
        "slope": int(droop / 27 * 2**PEDESTAL_FRACTION),
    }

    def steps(bench):
        for (row, column), code in np.ndenumerate(codes):
            bench.pulse(stage.cell, {"code": int(code), "row": row, "column": column, "valid": 1}, "sync")
        bench.set(stage.line, line), bench.pulse(stage.start)
        image = np.full((28, 28), -1)
        for _ in range(2 * codes.size + 30):
            bench.tick()
            if (place := bench.get(stage.place)).valid:
                image[place.row, place.column] = bench.get(stage.byte)
        return image, bench.get(stage.floor), bench.get(stage.range)

    pedestals = line["pedestal"] + line["slope"] * np.arange(28)[:, None] >> PEDESTAL_FRACTION - CODE_FRACTION
    levels = (codes - pedestals) * line["gain"] >> 2 * CODE_FRACTION - LEVEL_FRACTION
    image, floor, extent = simulated(stage, steps)
    np.testing.assert_array_equal(image, stretched(levels))
    assert (floor, extent) == (levels.min(), np.ptp(levels))


def test_the_array_parts_its_sums_even_at_their_extremes():
    stage, random = Array(), np.random.default_rng(0)
    activations, weights = random.integers(0, 256, (400, 16)), random.integers(-128, 128, (400, 16))
    activations[:, [0, 1, 2, 5]], activations[:, [3, 4]], weights[:, 0], weights[:, 1] = 255, 0, -128, 127

    def steps(bench):
        for pair in zip(activations.tolist(), weights.tolist(), strict=True):
            bench.set(stage.activations, pair[0]), bench.set(stage.weights, pair[1]), bench.tick()
        bench.set(stage.weights, [0] * 16), bench.set(stage.shift, 1), bench.tick(cycles=ARRAY_CYCLES - 1)
        return [bench.tick() or list(bench.get(stage.sums)) for _ in range(17)]

    *sums, afterwards = simulated(stage, steps)
    np.testing.assert_array_equal(sums, weights.T @ activations)
    assert not any(afterwards)


def in_the_gatewares_order(features):
    return features.reshape(48, 4, 2, 4, 2).transpose(1, 0, 2, 4, 3).astype(np.uint8).ravel().view("<u4").tolist()


@pytest.mark.long
@pytest.mark.ci
def test_the_convolutions(network):
    stage, image = Convolutions(), np.random.default_rng(0).integers(0, 256, (28, 28))
    regions = fabric.regions(network)

    def steps(bench):
        bench.load(stage.load, {region: regions[region] for region in (Region.FILTERS, Region.FILTER_SCALES)})
        words = []
        for cycle in range(7400):
            bench.set(stage.place, {"row": cycle // 28 % 28, "column": cycle % 28, "valid": cycle < image.size})
            bench.set(stage.byte, int(image.flat[cycle % image.size])), bench.tick()
            words += [bench.get(stage.features)] * bench.get(stage.valid)
        return words

    assert simulated(stage, steps) == in_the_gatewares_order(network.features(image))


def test_the_dense_layer(network):
    stage, features = Dense(), np.random.default_rng(0).integers(0, 256, (48, 8, 8))

    def steps(bench):
        bench.load(stage.load, {Region.DENSE: fabric.regions(network)[Region.DENSE]})
        bench.pulse(stage.start)
        for word in in_the_gatewares_order(features):
            bench.set(stage.features, word), bench.pulse(stage.valid)
        assert any(bench.tick() or bench.get(stage.done) for _ in range(features.size))
        return list(bench.get(stage.sums))

    assert simulated(stage, steps) == (network.dense.weights @ features.ravel()).tolist()

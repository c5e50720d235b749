"""The whole classifier in the simulated gateware, through its real driver, beside the CPU on the same samples."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest

import pdedge
from pdedge_device.converter import open_converter, whole_block
from pdedge_device.converter.profile import Calibration, Profile
from pdedge_device.errors import CheckError
from pdedge_device.fabric.executor import FabricExecutor
from pdedge_device.fabric.interface import CODE_FRACTION, DECISION_CYCLES, LEVEL_FRACTION, Region, Report
from pdedge_device.fabric.program import Program
from pdedge_device.framing.encoder import FrameLayout, Payload
from pdedge_device.framing.finder import DamagedFrame, FrameFinder
from pdedge_device.framing.slot import NOTICEABLE_DROOP
from pdedge_device.simulator import analog
from pdedge_device.system.clock import VirtualClock
from pdedge_export import fabric
from pdedge_export.fabric.matching import match
from pdedge_export.fabric.network import resized, stretched
from pdedge_gateware.simulation.presets import rtl_profile
from tests.references.random_models import VERSION_1, random_model
from tests.test_stored_data import V1

pytestmark = pytest.mark.long
in_ci = pytest.mark.ci
LAYOUT = FrameLayout(Profile())
HEALTHY = ("sim", "ideal", "inverted")


class Rig:
    def __init__(self, converter, model):
        self.converter, self.model, self.fabric = converter, model.runtime, FabricExecutor(converter)
        self.fabric.load(self.model)

    def both(self, frames, spoil=lambda signal: signal, calibration=None):
        """For each frame the fabric's verdict and the CPU's decision, either None if it found the frame damaged."""
        length = whole_block(LAYOUT.overhead + max(frame.size for frame in frames))
        signals = [spoil(LAYOUT.encode(Payload.of(frame), slot, length)) for slot, frame in enumerate(frames)]
        finder = FrameFinder(self.converter.profile, calibration)
        with self.fabric.running([frame.shape for frame in frames], signals, len(frames), calibration):
            return [(self.fabric.verdict(slot), self._on_cpu(finder)) for slot in range(len(frames))]

    def _on_cpu(self, finder):
        try:
            frame = finder.find(self.converter.read().samples)
        except DamagedFrame:
            return None
        inputs = self.model.prepare(frame.samples, frame.gain, frame.offset)
        self.drooped = abs(frame.droop) > NOTICEABLE_DROOP
        self.model.front_end.remove_droop(inputs, frame.droop * self.drooped)
        return self.model.decide(inputs)


@pytest.fixture
def rig():
    with ExitStack() as opened:

        def open_(preset="ideal", model="micro-cnn"):
            converter = open_converter(rtl_profile(Profile(), preset), VirtualClock())
            opened.callback(converter.close)
            return Rig(converter, pdedge.load(model))

        yield open_


def small(name, shape=(60, 76)):
    frame = pdedge.load().read(V1 / f"inputs/{name}.png")
    rows, columns = (np.arange(side) * full // side for side, full in zip(shape, frame.shape, strict=True))
    return np.maximum.reduceat(np.maximum.reduceat(frame, rows), columns, axis=1)


def assert_alike(pairs):
    """Gives the greatest difference in a probability."""
    assert all(verdict and decision for verdict, decision in pairs)
    assert {verdict.fabric_cycles for verdict, _ in pairs} == {DECISION_CYCLES}
    assert [verdict.decision.reason for verdict, _ in pairs] == [decision.reason for _, decision in pairs]
    differences = [
        abs(verdict.decision.probabilities[name] - probability)
        for verdict, decision in pairs
        for name, probability in decision.probabilities.items()
    ]
    assert max(differences) <= 0.02
    return max(differences)


@in_ci
def test_new_models_and_mixed_sizes_are_bit_exact_without_a_rebuild(rig, tmp_path):
    executor, random = rig(model=VERSION_1).fabric, np.random.default_rng(0)
    frames = [random.integers(0, 256, shape, np.uint8) for shape in [(28, 28), (29, 2048), (300, 28), (57, 83)]]
    for classes in (2, 8):
        (model := random_model(classes, seed=classes)).save(tmp_path / f"{classes}.pdm")
        executor.load(pdedge.load(tmp_path / f"{classes}.pdm").runtime)
        network = fabric.in_integers(match(model.int8_graph))
        for frame, report in zip(frames, executor.reports_on(frames), strict=True):
            levels = resized(frame) << LEVEL_FRACTION - CODE_FRACTION
            assert report[Report.LOGITS :][:classes] == network.logits(stretched(levels)).tolist()
            assert (report[Report.FLOOR], report[Report.RANGE]) == (levels.min(), np.ptp(levels))
            assert report[Report.DECIDED_AT] - report[Report.LAST_SAMPLE_AT] == DECISION_CYCLES


def test_the_largest_frame(rig):
    frame = np.random.default_rng(0).integers(0, 256, (2048, 2048), np.uint8)
    (report,) = rig().fabric.reports_on([frame])
    assert report[Report.RANGE] == np.ptp(resized(frame)) << LEVEL_FRACTION - CODE_FRACTION


@in_ci
@pytest.mark.parametrize(
    ("region", "word", "check"),
    [
        *((Region.FILTERS, word, "the probe") for word in (777, 4850)),
        (Region.DENSE, 0, "the probe"),
        (Region.FILTER_SCALES, 97, "the check vectors"),
    ],
)
def test_one_spoilt_bit_of_a_weight_or_a_bias_is_caught_as_the_model_loads(rig, region, word, check, monkeypatch):
    sound = Program.open

    def spoilt(path):
        program = sound(path)
        program.regions[region][word] ^= 1 << 16
        return program

    monkeypatch.setattr(Program, "open", spoilt)
    with pytest.raises(CheckError, match=f"logits for {check}"):
        rig(model=VERSION_1)


@in_ci
@pytest.mark.parametrize("preset", HEALTHY)
def test_the_same_answers_and_the_same_unknown(rig, preset):
    random, surface = np.random.default_rng(0), small("surface")
    strangers = [0 * surface, surface // 255, 230 + surface // 11, random.integers(0, 256, (40, 50), np.uint8)]
    pairs = rig(preset, VERSION_1).both([small("corona"), small("internal", (90, 45)), surface, *strangers])
    assert_alike(pairs)
    assert len({decision.reason for _, decision in pairs}) == 4  # none, and each guard's


@pytest.mark.parametrize("preset", HEALTHY)
def test_the_same_answers_on_real_images(rig, preset, real_data):
    """Whole frames take 5 s each, so each preset gets another part of the set."""
    files = sorted(real_data.glob("prpd-corona-surface/**/*.png"))[HEALTHY.index(preset) :: 24]
    opened, model = rig(preset), pdedge.load()
    frames = [model.read(file) for file in [*files, *sorted(real_data.glob("generator-examples/**/*.png"))]]
    assert len(frames) > 12
    print(max(assert_alike(opened.both(frames[start : start + 2])) for start in range(0, len(frames), 2)))


@in_ci
def test_droop_is_taken_off_as_on_the_cpu(rig, monkeypatch):
    monkeypatch.setitem(analog.PRESETS, "sim", replace(analog.HEALTHY, droop_time=200_000))
    opened = rig("sim")
    assert_alike(opened.both([small("corona"), small("surface")]))
    assert opened.drooped


@in_ci
def test_a_frame_that_the_cpu_calls_damaged_never_gets_a_report(rig):
    """Each signal has one random flaw in a pilot or the header, of a size near the limit."""
    random, frame = np.random.default_rng(0), small("corona", (28, 28))
    starts = (LAYOUT.lead, whole_block(LAYOUT.overhead + frame.size) - LAYOUT.tail - LAYOUT.pilot)

    def spoil(signal):
        signal, pilot = signal.astype(int), random.choice(starts)
        match random.integers(6):
            case 0:
                signal[pilot + random.integers(6) * LAYOUT.step :][: LAYOUT.step] += random.integers(-25, 26)
            case 1:
                signal[pilot + random.integers(100, 270) :][: random.integers(8, 16)] = random.choice([0, 255])
            case 2:
                signal[LAYOUT.lead + LAYOUT.pilot + random.integers(LAYOUT.header) :][:4] ^= 255
            case 3:
                signal[pilot + LAYOUT.step] += random.integers(-203, 204)
            case 4:
                signal = np.roll(signal, random.choice([-66, -64, -60, 250, 256, 257, 270]))
            case 5:
                signal = 128 + (signal - 128) * random.uniform(0.7, 0.9) + random.integers(-5, 6)
        return signal.clip(0, 255).astype(np.uint8)

    pairs = rig().both([frame] * 240, spoil, Calibration(1, 0, 0))
    assert not any(verdict for verdict, decision in pairs if not decision)
    sound = [pair for pair in pairs if pair[1]]
    assert 60 < len(sound) < 180 and sum(not verdict for verdict, _ in sound) <= 3
    assert_alike([pair for pair in sound if pair[0]])


@pytest.mark.parametrize("preset", sorted(analog.PRESETS.keys() - {*HEALTHY, "dma-stall"}))
def test_under_each_fault_only_sound_frames_are_classified(rig, preset):
    pairs = rig(preset).both([small("corona", (120, 150))] * 6)
    assert [verdict is None for verdict, _ in pairs] == [decision is None for _, decision in pairs]


@in_ci
@pytest.mark.parametrize("slip", [-1, 1])
def test_one_sample_lost_or_doubled_in_the_payload_leaves_no_report(rig, slip):
    def spoil(signal):
        return np.concatenate([signal[:-1000], np.roll(signal[-1000:], slip)])

    assert rig("sim").both([small("corona")] * 2, spoil) == [(None, None)] * 2


@in_ci
def test_a_model_is_loaded_again_after_the_bitstream(rig):
    opened = rig()
    before = opened.both([small("corona")])[0][0]
    opened.converter.overlay.load()
    opened.fabric.load(opened.model)
    assert opened.both([small("corona")])[0][0].decision == before.decision


@in_ci
def test_a_second_executor_takes_no_report_of_the_first_for_its_own(rig):
    first = rig()
    assert_alike(first.both([small("corona")]))
    assert_alike(Rig(first.converter, pdedge.load()).both([small("surface")]))

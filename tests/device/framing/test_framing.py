from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pdedge_device.converter.profile import Calibration, Profile
from pdedge_device.framing.encoder import FrameLayout, Payload
from pdedge_device.framing.finder import DamagedFrame, FrameFinder
from pdedge_device.simulator.analog import HEALTHY, PRESETS, AnalogPath, Chain

PROFILE = Profile()
LAYOUT = FrameLayout(PROFILE)
IMAGE = np.random.default_rng(0).integers(0, 256, (60, 90), np.uint8)
SMOOTH = np.add.outer(np.arange(440) / 4, np.arange(570) / 4).astype(np.uint8)
quick = settings(derandomize=True, deadline=None, database=None, max_examples=100)


def signal_of(values, sequence=0):
    return LAYOUT.encode(Payload.of(values), sequence, LAYOUT.overhead + values.size + 500)


def received(values, chain, sequence=0, calibration=None):
    return FrameFinder(PROFILE, calibration).find(AnalogPath(chain).carry(signal_of(values, sequence)))


def values_of(frame):
    return frame.gain * frame.samples + frame.offset


def test_framing_adds_under_one_percent_to_a_full_frame():
    assert LAYOUT.slot(570 * 440) < 1.01 * 570 * 440


def test_nothing_comes_near_the_rails():
    signal = signal_of(IMAGE)
    assert signal.min() >= 0.1 * 255
    assert signal.max() <= 0.9 * 255


def test_the_payload_is_a_view_of_the_block():
    block = signal_of(IMAGE)
    frame = FrameFinder(PROFILE).find(block)
    assert np.shares_memory(frame.samples, block)
    assert frame.age == LAYOUT.tail


@quick
@given(
    gain=st.floats(0.88, 1.12),
    offset=st.floats(-6, 6),
    inverted=st.booleans(),
    delay=st.integers(0, 250),
    sequence=st.integers(0, 2**16 - 1),
    shape=st.tuples(st.integers(1, 60), st.integers(2, 90)),
)
def test_any_linear_chain_is_undone(gain, offset, inverted, delay, sequence, shape):
    image = IMAGE[: shape[0], : shape[1]]
    frame = received(image, Chain(gain=gain, offset=offset, inverted=inverted, delay=delay), sequence)
    assert frame.sequence == sequence
    assert frame.samples.shape == shape
    assert abs(values_of(frame) - image).max() < 2.2  # two converters' steps, and the pilots' own


@pytest.mark.parametrize("seed", range(8))
def test_a_chain_at_its_limits_damages_nothing(seed):
    sign = (-1) ** seed
    chain = Chain(1 + 0.12 * sign, 6 * (-1) ** (seed // 2), seed > 3, 0.25, 253_000 / 0.02, 64, 0.75, 1.0, 1.5)
    frame = FrameFinder(PROFILE).find(AnalogPath(chain, seed=seed).carry(signal_of(SMOOTH, seed)))
    assert np.median(abs(values_of(frame) - SMOOTH)) < 2


def test_droop_is_measured_between_the_pilots():
    dark = np.zeros((440, 570), np.uint8)
    dark[0, 0] = 255
    frame = received(dark, replace(HEALTHY, droop_time=253_000 / 0.02))
    rows = values_of(frame).mean(axis=1)
    assert frame.droop > 2
    assert abs(rows - frame.droop * np.linspace(-0.5, 0.5, 440))[1:].max() < 0.5


def test_successive_dark_frames_do_not_charge_a_capacitor():
    dark = np.zeros((100, 100), np.uint8)
    assert np.concatenate([signal_of(dark, 0), signal_of(dark, 1)]).mean() == pytest.approx(127.5, abs=0.5)


@pytest.mark.parametrize(("scale", "level"), [(1e-9, 0), (0.02, 0.3), (3e4, -1e5)])
def test_a_record_regains_its_physical_scale(scale, level):
    record = (np.sin(np.arange(10_000) / 30) * scale + level).astype(np.float32)
    frame = received(record, PRESETS["inverted"])
    assert frame.samples.shape == record.shape
    assert np.sqrt(np.mean((values_of(frame) - record) ** 2)) < 0.01 * scale


def test_a_flat_input_stays_flat():
    assert np.all(values_of(received(np.full((9, 9), 7, np.uint8), HEALTHY)) == 7)


@pytest.mark.parametrize(
    ("preset", "reason"),
    [
        ("open-cable", "no frame"),
        ("stuck-bit", "off their line"),
        ("swapped-bits", "off their line"),
        ("clipping", "off their line"),
        ("ac-coupled", "clipped|off their line"),
        ("dropped-samples", "trailer is misplaced|flat"),
    ],
)
def test_a_faulty_chain_gives_a_damaged_frame(preset, reason):
    block = np.resize(AnalogPath(PRESETS[preset]).carry(signal_of(SMOOTH)), len(signal_of(SMOOTH)))
    with pytest.raises(DamagedFrame, match=reason):
        FrameFinder(PROFILE).find(block)


def test_too_much_gain_clips_the_pilots():
    with pytest.raises(DamagedFrame, match="clipped"):
        received(IMAGE, Chain(gain=1.3))


@pytest.mark.parametrize("sequence", [0, 1])
def test_pilots_are_held_to_the_stored_calibration(sequence):
    stored = Calibration(gain=-0.96, offset=251.6, delay=7)
    assert received(IMAGE, PRESETS["inverted"], sequence, stored).sequence == sequence
    for changed in (HEALTHY, replace(HEALTHY, inverted=True, gain=0.7)):
        with pytest.raises(DamagedFrame, match="stored calibration"):
            received(IMAGE, changed, sequence, stored)


@quick
@given(place=st.floats(0, 1), slip=st.integers(-200, 200).filter(bool))
def test_even_one_sample_lost_or_repeated_is_noticed(place, slip):
    block = AnalogPath(replace(HEALTHY, noise=0.75, bandwidth=0.25)).carry(signal_of(IMAGE))
    first = LAYOUT.lead + LAYOUT.pilot + 200
    cut = first + int(place * (len(block) - LAYOUT.tail - LAYOUT.pilot - 200 - first))
    with pytest.raises(DamagedFrame):
        FrameFinder(PROFILE).find(np.concatenate([block[:cut], block[cut + slip :], block[-200:]])[: len(block)])


def test_every_flipped_header_symbol_is_noticed():
    for start in range(LAYOUT.lead + LAYOUT.pilot, LAYOUT.lead + LAYOUT.pilot + LAYOUT.header, LAYOUT.symbol):
        block = signal_of(IMAGE)
        block[start : start + LAYOUT.symbol] ^= 255
        with pytest.raises(DamagedFrame, match="checksum"):
            FrameFinder(PROFILE).find(block)


@settings(quick, max_examples=300)
@given(
    length=st.integers(0, 9000),
    scribbles=st.lists(st.tuples(st.integers(-700, 2000), st.integers(1, 300), st.integers(0, 255)), max_size=4),
)
def test_fuzzed_blocks_are_damaged_or_sound(length, scribbles):
    for block in (signal_of(IMAGE), signal_of(IMAGE)[:length]):
        for start, run, code in scribbles:
            block[start:][:run] = code
        try:
            frame = FrameFinder(PROFILE).find(block)
        except DamagedFrame:
            continue
        assert frame.samples.shape == IMAGE.shape
        assert frame.gain == pytest.approx(255 / 203, rel=0.12)

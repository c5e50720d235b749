"""The real driver on the real gateware. Long, for Yosys takes a minute to prepare itself on a fresh machine."""

from contextlib import ExitStack, contextmanager

import numpy as np
import pytest

from pdedge_device.converter import ConverterStatus, LadderError, StallError, open_converter, play_and_capture
from pdedge_device.converter.profile import Profile
from pdedge_device.drivers.registers import BASE_ADDRESS, LONGEST_DELAY
from pdedge_device.simulator.sensor import Clip
from pdedge_device.system.clock import Clock, VirtualClock
from pdedge_gateware.simulation.presets import rtl_profile
from tests.device.drivers.ring_contract import RingContract, noise, pause, read_all

pytestmark = pytest.mark.long
in_ci = pytest.mark.ci


@pytest.fixture
def board():
    with ExitStack() as opened:

        def open_(preset="ideal", clock=None, **changes):
            converter = open_converter(rtl_profile(Profile(**changes), preset), clock or VirtualClock())
            opened.callback(converter.close)
            return converter

        yield open_


@in_ci
class TestContract(RingContract):
    @pytest.fixture
    def converter(self, board):
        converter = board()
        converter.backlog = 8192
        return converter

    @contextmanager
    def stall(self, converter):
        converter.chip.fabric.wires.refusing = True
        yield
        converter.chip.fabric.wires.refusing = False


def test_a_stall_of_250_ms_loses_no_frame_and_a_longer_one_is_counted(board):
    converter, signals = board(), noise(3, 252_032)
    with converter.running(252_032, signals, 24):
        converter.read()
        pause(converter, 0.25)
        assert [converter.read().slot for _ in range(7)] == list(range(1, 8))
        pause(converter, 0.5)
        assert read_all(converter, signals) == [*range(8, 18), *range(20, 24)]
    assert converter.status() == ConverterStatus(lost_samples=2 * 252_032)


@in_ci
@pytest.mark.parametrize("coding", ["offset-binary", "twos-complement"])
@pytest.mark.parametrize("pipeline", [0, 3, LONGEST_DELAY])
def test_both_converters_start_on_the_same_sample_at_every_settled_phase(board, coding, pipeline):
    converter, [signal] = board(coding=coding, options={"adc_pipeline": pipeline}), noise(1, 128)
    exact = []
    for phase in range(converter.phases):
        converter.set_phase(phase)
        exact.append(np.array_equal(play_and_capture(converter, signal).samples, signal))
    assert exact == [False] * 5 + [True] * 20  # the DAC takes 35 ns to settle, and a tick is 6.7


@in_ci
def test_a_digital_profile_needs_no_cable(board):
    converter, [signal] = board("open-cable", digital=True), noise(1, 1024)
    assert np.array_equal(play_and_capture(converter, signal).samples, signal)
    assert converter.description == "simulated gateware, digital loopback, no converter"


@in_ci
def test_peak_mode_keeps_the_signed_peak_of_each_five_conversions(board, monkeypatch):
    converter = board()
    conversions = np.random.default_rng(0).integers(0, 256, 20_000).astype(np.uint16)
    conversions[::7], conversions[1::7] = 8, 248  # equally strong: the earlier must win
    stream = iter(conversions)
    with converter.running(1024, slots=1, peak=True):
        monkeypatch.setattr(
            converter.chip.surroundings, "_convert", lambda codes, dac, adc: np.fromiter(stream, np.uint16, len(adc))
        )
        kept = converter.read().samples
    groupings = (conversions[start:][:10_000].reshape(-1, 5) for start in range(5))
    peaks = [groups[np.arange(2000), abs(groups.astype(int) - 128).argmax(axis=1)] for groups in groupings]
    assert sum(kept.tobytes() in candidate.astype(np.uint8).tobytes() for candidate in peaks) == 1


@in_ci
@pytest.mark.parametrize(
    ("preset", "marginal"), [("sim", [0]), ("late-adc", [3]), ("marginal-capture", [0, 1, 2, 3, 4])]
)
def test_a_marginal_capture_tick_makes_false_pulses(board, preset, marginal):
    converter, spoilt = board(preset), []
    for tick in range(converter.capture_ticks):
        converter.set_capture_tick(tick)
        heard = play_and_capture(converter, np.tile(np.uint8([120, 132]).repeat(4), 128), peak=True).samples
        spoilt += [tick] * bool(abs(heard[16:].astype(int) - 128).max() > 10)
    assert spoilt == marginal


@in_ci
def test_sync_edges_are_stamped_and_chatter_is_not(board):
    converter, samples = board(), np.full(96_000, 128, np.uint8)
    edges = [30_000, 44_000, 70_000]  # the input is high for 12,000 samples, so the second has had too little low level
    samples[edges] = 255
    converter.hear([Clip(samples, edges)])
    with converter.running(96_000, slots=1):
        block = converter.read()
    pulses = np.flatnonzero(block.samples == 255)
    assert len(pulses) == 3
    assert block.sync == pytest.approx(pulses[[0, 2]], abs=7)  # the sync input has no pipeline to pass


@in_ci
def test_a_memory_that_stops_ends_the_run_but_spoils_no_block(board):
    converter, signals = board(None, options={"chain": {"stall_after": 10_000}}), noise(3, 4096)
    for _ in range(2):
        with converter.running(4096, signals):
            assert all(np.array_equal(converter.read().samples, signals[slot]) for slot in range(2))
            with pytest.raises(StallError, match="the memory fell behind"):
                converter.read()
    with converter.running(4096), pytest.raises(StallError, match="fell behind the ADC"):
        read_all(converter, [converter.profile.rest(4096)])


@in_ci
@pytest.mark.parametrize(("preset", "step"), [("wrong-clock", "clock"), ("bad-memory", "memory")])
def test_a_flawed_board_fails_its_step(board, preset, step):
    with pytest.raises(LadderError) as raised:
        board(preset)
    assert raised.value.step == step


@in_ci
def test_addresses_without_a_register_answer(board):
    chip = board().chip
    assert [chip.access(BASE_ADDRESS + offset) for offset in (0x1C, 0x1000, 0x3FFF_FFFC)] == [0, 0, 0]


@in_ci
def test_the_cpus_work_takes_time_and_the_simulations_takes_none(board):
    converter = board(clock=Clock())
    with converter.running(60_032):
        converter.read()
        block = converter.read()
        assert converter.clock.now() - block.time < 3e-3  # the block itself took some 200 ms to simulate
        while converter.clock.now() - block.time < 12e-3:
            pass
        assert len(converter.arrived()) == 60_032

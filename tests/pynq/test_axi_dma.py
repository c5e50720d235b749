import numpy as np
import pynq
import pytest

from pdedge_device.converter import ConverterStatus, StallError, play_and_capture
from pdedge_device.drivers.registers import Control, Register
from tests.device.converter.contract import ConverterContract
from tests.pynq.boards import AN108, gateware_board, stalled
from tests.pynq.fabrics import ModelCore
from tests.pynq.fake_zynq import INTERNAL_ERROR, SLAVE_ERROR

RATE = 6e6
FRAME, RECORD = 252_032, 120_000  # samples


@pytest.fixture
def zynq():
    return gateware_board(lambda zynq: ModelCore())


@pytest.fixture
def converter(plug_in, zynq):
    return plug_in(zynq, AN108)()


def noise(count, length):
    return list(np.random.default_rng(length).integers(0, 256, (count, length), np.uint8))


def pause(converter, seconds):
    converter.clock.sleep_until(converter.clock.now() + seconds)


def read_all(converter, signals):
    slots = []
    while block := converter.read():
        assert np.array_equal(block.samples, signals[block.slot % len(signals)])
        slots.append(block.slot)
    return slots


def freeze_once(clock, moment, seconds):
    """The whole process stops at that moment, even between a transfer's end and the next one's start."""

    def sleep_until(until):
        type(clock).sleep_until(clock, until)
        if until >= moment:
            del clock.sleep_until
            clock.sleep_until(moment + seconds)

    clock.sleep_until = sleep_until


class TestContract(ConverterContract):
    def stall(self, converter):
        return stalled(pynq.Device.active_device.receiver)


@pytest.mark.parametrize("length", [FRAME, RECORD, 30_016])
def test_a_stall_of_15_ms_at_any_moment_loses_nothing(converter, length):
    signals, slots, period = noise(3, length), 500_000 // length + 3, length / RATE
    for moment in [*np.linspace(period, 2 * period, 9), 2 * period - 1e-4, 2 * period + 3e-5]:
        with converter.running(length, signals, slots):
            freeze_once(converter.clock, converter.clock.now() + moment, 15e-3)
            assert read_all(converter, signals) == list(range(slots))
        assert "sleep_until" not in vars(converter.clock)
        assert converter.status() == ConverterStatus()


@pytest.mark.parametrize("playing", [True, False])
@pytest.mark.parametrize(("late", "lost"), [(21e-3, []), (23e-3, [2]), (100e-3, [2, 3, 4])])
def test_a_reader_later_than_the_fifo_allows_loses_counted_slots(converter, playing, late, lost):
    signals = noise(3, FRAME) if playing else [np.full(FRAME, 128)]
    with converter.running(FRAME, signals if playing else (), 7):
        converter.read()
        pause(converter, FRAME / RATE + late)
        assert read_all(converter, signals) == [slot for slot in range(1, 7) if slot not in lost]
    assert converter.status().lost_samples == len(lost) * FRAME
    assert converter.status().underruns == (playing and late > 50e-3)


def test_a_run_whose_last_slots_are_lost_ends(converter):
    with converter.running(FRAME, signals := noise(1, FRAME), 4):
        pause(converter, 1)
        assert read_all(converter, signals) == [0]
    assert converter.status().lost_samples == 3 * FRAME


def test_a_block_is_the_dma_buffer_itself_and_outlives_the_run(converter, zynq):
    with converter.running(FRAME, signals := noise(1, FRAME), 2):
        assert zynq.events[-3:] == ["arm", "send", "send"]
        block = converter.read()
    [buffer] = zynq.allocations.values()
    assert np.shares_memory(block.samples, buffer)
    assert np.array_equal(block.samples, signals[0])


def test_a_block_is_read_promptly_and_timed_by_the_gateware_even_when_read_late(converter, zynq):
    zynq.fabric.speed = 1.0005
    with converter.running(RECORD):
        began = converter.clock.now()
        for slot in range(100):
            pause(converter, 0.03 * (slot == 50))
            block = converter.read()
            assert block.time == pytest.approx(began + (slot + 1) * 0.02 / 1.0005, abs=2e-5)
            assert converter.clock.now() - block.time < (0.3e-3 if slot != 50 else 11e-3)


def test_sync_edges_and_times_survive_the_wrap_of_the_counters(converter, zynq):
    length = 2**22
    zynq.fabric.mains = [1000, 121_000, 2**32 + 3 * length + 5]
    with converter.running(length):
        began = converter.clock.now()
        assert converter.read().sync == (1000, 121_000)
        converter.read()
        pause(converter, (2**32 - 2 * length) / RATE)
        converter.read()
        blocks = [converter.read() for _ in range(3)]
    assert [block.slot for block in blocks] == [1025, 1026, 1027]
    assert [block.sync for block in blocks] == [(1000, 121_000)] * 2 + [tuple(zynq.fabric.mains)]
    assert blocks[-1].time == pytest.approx(began + 1028 * length / RATE, abs=1e-4)


def test_peak_mode_measures_from_the_resting_level(converter, zynq):
    zynq.fabric.offset = -7
    with converter.running(RECORD, peak=True):
        assert converter.read().slot == 0
        assert zynq.fabric.settings[Register.ZERO] == 121
        assert zynq.fabric.settings[Register.CONTROL] == Control.ENABLE | Control.RUN | Control.PEAK


@pytest.mark.parametrize(
    ("side", "error", "words"), [("receiver", INTERNAL_ERROR, "TLAST"), ("sender", SLAVE_ERROR, "slave error")]
)
def test_a_halt_is_told_in_words_and_the_next_run_recovers(converter, zynq, side, error, words):
    [signal] = noise(1, FRAME)
    for _ in range(2):
        with converter.running(FRAME, [signal]):
            converter.read()
            getattr(zynq, side).fail(error)
            with pytest.raises(StallError, match=f"{side}: .*{words}"):
                converter.read()
        assert converter.status().stalled and words in converter.status().faults[-1]
        assert np.array_equal(play_and_capture(converter, signal).samples, signal)
    assert zynq.events.count("download") == 1


def test_a_dma_that_will_not_reset_is_cured_by_loading_the_overlay_again(converter, zynq):
    [signal] = noise(1, FRAME)
    converter.set_phase(4)
    with converter.running(FRAME, [signal]):
        zynq.receiver.wedged = True
    assert np.array_equal(play_and_capture(converter, signal).samples, signal)
    assert zynq.fabric.settings[Register.PHASE] == 4


@pytest.mark.parametrize("side", ["sender", "receiver"])
def test_a_stall_of_either_side_is_a_result_of_a_capture(converter, zynq, side):
    with stalled(getattr(zynq, side)):
        samples, status = play_and_capture(converter, noise(1, FRAME)[0])
    assert status.stalled and not len(samples)

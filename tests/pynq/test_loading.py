import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pynq
import pytest

from pdedge_device.drivers import library, overlay
from pdedge_device.drivers.registers import IDENTITY
from pdedge_device.errors import BoardError, InputError, SetupError
from tests.pynq.boards import AN108, LOOPBACK, gateware_board, loopback_board
from tests.pynq.fabrics import Fifo, ModelCore
from tests.pynq.fake_zynq import IO_PLL


@pytest.fixture
def zynq():
    return gateware_board(lambda zynq: ModelCore())


def test_the_clock_is_set_by_frequency_not_by_the_dividers_of_the_hwh(plug_in, zynq):
    plug_in(zynq, AN108)()
    assert zynq.fclk0_mhz == 100


@pytest.mark.filterwarnings("ignore:Setting frequency")
def test_a_pll_that_cannot_give_the_clock_is_refused(plug_in, zynq):
    zynq.slcr[IO_PLL] = 21 << 12
    with pytest.raises(BoardError, match=r"FCLK0 at 100 MHz, found (105|95\.45) MHz"):
        plug_in(zynq, AN108)()


@pytest.mark.parametrize(
    ("attribute", "value", "message"),
    [
        ("speed", 2 / 3, "at 120 MHz, found 80.* MHz.*crystal"),
        ("identity", IDENTITY + 1, "version 1, found version 2"),
        ("identity", 0xDEADBEEF, "identity 0xdeadbeef"),
    ],
)
def test_the_loaded_logic_is_checked_and_a_refusal_frees_the_fpga(
    plug_in, zynq, monkeypatch, attribute, value, message
):
    open_converter = plug_in(zynq, AN108)
    with monkeypatch.context() as patch, pytest.raises(BoardError, match=message):
        patch.setattr(ModelCore, attribute, value)
        open_converter()
    open_converter()


@pytest.mark.parametrize(
    ("board", "profile", "message"),
    [
        (lambda: gateware_board(None, c_sg_length_width=14), AN108, "18 bits or more, found 14"),
        (lambda: loopback_board(Fifo, c_sg_length_width=17), LOOPBACK, "18 bits or more, found 17"),
        (lambda: loopback_board(Fifo, c_include_sg=1), LOOPBACK, "simple mode"),
        (lambda: loopback_board(Fifo, c_include_s2mm=0), LOOPBACK, "one DMA receiver, found 0"),
        (lambda: loopback_board(Fifo), AN108, "a block `pdedge`"),
    ],
)
def test_an_unsuitable_overlay_is_refused_before_it_is_loaded(plug_in, board, profile, message):
    zynq = board()
    with pytest.raises(BoardError, match=message):
        plug_in(zynq, profile)()
    assert not zynq.events


def test_a_block_must_fit_the_length_register_with_its_trailer(plug_in):
    zynq = gateware_board(lambda zynq: ModelCore(), c_sg_length_width=18)
    converter = plug_in(zynq, AN108)()
    assert converter.longest_block == 2**18 - 64
    with converter.running(converter.longest_block):
        assert converter.read().slot == 0


@pytest.mark.parametrize(
    "change", [{"bits": 12}, {"sample_rate": 5e6}, {"options": {"adc_pipeline": 16}}, {"overlay": None}]
)
def test_a_profile_that_the_gateware_cannot_follow_is_refused(plug_in, zynq, change):
    with pytest.raises(InputError, match="expected"):
        plug_in(zynq, AN108)(**change)


def test_missing_and_stray_files_are_named(plug_in, zynq, tmp_path):
    open_converter = plug_in(zynq, AN108)
    with pytest.raises(BoardError, match=r"could not find .*absent\.bit"):
        open_converter(overlay=str(tmp_path / "absent.bit"))
    (tmp_path / "design.xsa").touch()
    with pytest.raises(BoardError, match=r"no design\.xsa"):
        open_converter()
    (tmp_path / "design.hwh").unlink()
    with pytest.raises(BoardError, match=r"expected design\.hwh"):
        open_converter()


def test_pynqs_cache_of_metadata_is_dropped_before_it_is_read(plug_in, zynq, tmp_path):
    state, parse = pynq.pl_server.global_state, zynq.metadata
    state.save_global_state(state.GlobalState(bitfile_name=str(tmp_path / "design.bit"), active_name="", timestamp=""))
    assert state.global_state_file_exists()
    zynq.metadata = lambda: pytest.fail("the cache would be used") if state.global_state_file_exists() else parse()
    plug_in(zynq, AN108)()


@pytest.mark.parametrize("identity", [IDENTITY, 0])
def test_pynq_keeps_no_record_of_a_bitstream_that_a_later_flash_may_remove(plug_in, zynq, monkeypatch, identity):
    state, download = pynq.pl_server.global_state, zynq.download

    def download_on_record(bitstream, parser):  # as pynq's EmbeddedDevice does
        state.save_global_state(state.GlobalState(bitfile_name=bitstream.bitfile_name, active_name="", timestamp=""))
        download(bitstream, parser)

    zynq.download = download_on_record
    monkeypatch.setattr(ModelCore, "identity", identity)
    with suppress(BoardError):
        plug_in(zynq, AN108)().close()
    assert zynq.events == ["download"] and not state.global_state_file_exists()


def test_a_damaged_hwh_gets_one_line(plug_in, zynq, tmp_path):
    (tmp_path / "design.hwh").write_text("<html>\nNot found")
    with pytest.raises(BoardError, match=r"^pynq could not load .*check the \.bit and \.hwh files.*$"):
        plug_in(zynq, AN108)()


def test_no_overlay_is_loaded_while_boot_py_may_load_its_own(plug_in, zynq, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    (systemctl := tmp_path / "systemctl").touch(0o755)
    systemctl.write_text("#!/bin/sh\necho 'JOB UNIT TYPE STATE\n71 bootpy.service start running'")
    with pytest.raises(BoardError, match=r"bootpy\.service still at work"):
        plug_in(zynq, AN108)()
    assert not zynq.events
    systemctl.write_text("#!/bin/sh\necho No jobs running.")
    plug_in(zynq, AN108)()


def test_the_fpga_has_one_user_at_a_time(plug_in, zynq):
    open_converter = plug_in(zynq, AN108)
    first = open_converter()
    with pytest.raises(BoardError, match="in use by pdedge"):
        open_converter()
    assert zynq.events == ["download"]
    first.close()
    assert not overlay.IN_USE.exists()
    open_converter()


def test_the_overlay_is_held_until_its_last_borrower_leaves(plug_in, zynq):
    open_converter = plug_in(zynq, AN108)
    converter = open_converter()
    with converter.overlay.borrowed():
        converter.close()
        with pytest.raises(BoardError, match="in use by pdedge"):
            open_converter()
        assert zynq.events == ["download"]
    open_converter()


def kill(converter):
    """Its lock is freed, and its DMA runs on."""
    converter.start(120_000)
    converter.overlay._held.close()
    converter.stop = converter.overlay.forget_channels = lambda: None


def test_the_dma_of_a_killed_process_is_stopped_before_an_overlay_loads(plug_in, zynq):
    open_converter = plug_in(zynq, AN108)
    kill(open_converter())
    open_converter()
    assert zynq.events == ["download", "arm", "download"]


def test_its_addresses_are_left_alone_once_another_overlay_is_loaded(plug_in, zynq):
    open_converter = plug_in(zynq, AN108)
    kill(open_converter())
    zynq.bitfile_name, zynq.blocks = "base.bit", {}
    assert open_converter().backlog


def test_it_opens_on_any_thread(plug_in, zynq, monkeypatch):
    def probe():
        asyncio.get_event_loop()  # as pynq's XrtDevice does
        return [zynq]

    open_converter = plug_in(zynq, AN108)
    monkeypatch.delattr(pynq.Device, "_active_device")
    monkeypatch.setattr(type(pynq.Device), "devices", property(lambda _: probe()))
    with ThreadPoolExecutor() as pool:
        assert pool.submit(open_converter).result().backlog


@pytest.mark.filterwarnings("ignore:No devices found")
def test_a_wrong_environment_is_explained(monkeypatch):
    monkeypatch.delenv("XILINX_XRT", raising=False)
    with pytest.raises(SetupError, match=r"XILINX_XRT unset.*xrt_setup\.sh"):
        library.import_pynq()
    monkeypatch.setattr(pynq, "__version__", "4.0.0")
    with pytest.raises(SetupError, match=r"found 4\.0\.0"):
        library.import_pynq()
    monkeypatch.setitem(sys.modules, "pynq.lib", None)
    with pytest.raises(SetupError, match="--board"):
        library.import_pynq()


def test_a_user_other_than_root_is_told_so(plug_in, zynq):
    def refuse(address, length):
        raise OSError("Root permissions required.")

    open_converter = plug_in(zynq, AN108)
    zynq.read_registers = refuse
    with pytest.raises(BoardError, match=r"Root permissions.*as root"):
        open_converter()

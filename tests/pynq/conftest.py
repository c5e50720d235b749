"""These tests need the real pynq library, hence an environment of their own: see tests/environments."""

from contextlib import ExitStack
from dataclasses import replace

import pytest

from pdedge_device.converter import open_converter
from tests.device.drivers.model_chip import BITSTREAM


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    """plug_in(zynq, profile) puts a fake chip beneath pynq, and gives a function that opens the profile's converter."""
    from tests.pynq.boards import put_beneath_pynq

    bitstream = tmp_path / "design.bit"
    bitstream.write_bytes(BITSTREAM)
    bitstream.with_suffix(".hwh").touch()

    def plug_in(zynq, profile):
        put_beneath_pynq(zynq, tmp_path, monkeypatch)

        def open_(**changes):
            converter = open_converter(replace(profile, **{"overlay": str(bitstream), **changes}), zynq.clock)
            opened.callback(converter.close)
            return converter

        return open_

    with ExitStack() as opened:
        yield plug_in

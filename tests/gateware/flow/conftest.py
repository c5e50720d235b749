import pytest

from pdedge_gateware.flow.chip import Chip
from pdedge_gateware.flow.netlist import read_netlist
from tests.gateware.flow import recording


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recording")
    recording.unpack(folder)
    return folder


@pytest.fixture(scope="session")
def chip(recorded):
    return Chip(recorded / "database", recording.TARGET.part)


@pytest.fixture
def netlist(recorded):
    """A copy that a test may spoil."""
    return read_netlist((recorded / "routed.json").read_bytes())

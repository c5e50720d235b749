import pytest

from pdedge_gateware.design.core import Core
from pdedge_gateware.design.dma import Ring
from tests.gateware.proof import holds_for_ever, is_broken_within

# Each: what is replaced, the claim that it breaks, and the cycles which that takes.
SPOILT = {
    "a ring that goes round a line late": (Ring, "_is_last", lambda ring: ring.line == ring.end, "within_rings", 36),
    "a ring that can move in a run": (Core, "_settable", lambda core: 1, "within_rings", 24),
    "arming without the key": (Core, "_arms", lambda core, word: word != 0, "idle_until_armed", 16),
}


def test_the_dma_is_idle_until_armed_and_never_leaves_its_rings(tmp_path):
    assert holds_for_ever(tmp_path)


@pytest.mark.parametrize("flaw", SPOILT)
def test_the_proof_fails_on_a_spoilt_design(tmp_path, monkeypatch, flaw):
    monkeypatch.setattr(*SPOILT[flaw][:3])
    assert not holds_for_ever(tmp_path)


@pytest.mark.long
@pytest.mark.parametrize("flaw", SPOILT)
def test_a_spoilt_design_really_breaks_its_claim(tmp_path, monkeypatch, flaw):
    monkeypatch.setattr(*SPOILT[flaw][:3])
    assert is_broken_within(tmp_path, *SPOILT[flaw][3:])

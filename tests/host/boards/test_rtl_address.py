import pytest

from pdedge.boards import open_board, rtl_profile
from pdedge.profiles import load_profile
from pdedge_device.errors import InputError


def test_the_profile_keeps_its_options_and_is_an108_by_default():
    profile = rtl_profile(None, "late-adc")
    assert (profile.name, profile.driver) == ("an108", "rtl")
    assert profile.options == load_profile("an108").options | {"preset": "late-adc"}


def test_an_unknown_preset_is_refused_before_anything_is_built():
    with pytest.raises(InputError, match=r"inverted.*bad-memory.*found 'wet'"), open_board("rtl:wet"):
        pass

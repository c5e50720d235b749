import json

import pytest

from pdedge_device.converter.profile import Calibration, Limits, Profile
from pdedge_device.errors import InputError
from pdedge_device.replay.calibrations import load_calibration, store_calibration

CALIBRATION = Calibration(gain=-0.97, offset=251.5, delay=7, phase=12)


@pytest.fixture(autouse=True)
def own_calibrations(tmp_path, monkeypatch):
    monkeypatch.setenv("PDEDGE_CALIBRATIONS", str(tmp_path))


def test_a_calibration_belongs_to_the_hardware_of_its_profile():
    store_calibration(Profile(), CALIBRATION)
    assert load_calibration(Profile(name="renamed", limits=Limits(noise=2))) == CALIBRATION
    assert load_calibration(Profile(sample_rate=3e6)) is None


def test_a_phase_of_the_first_gateware_keeps_its_instant():
    path = store_calibration(Profile(), CALIBRATION, phases=25)
    assert load_calibration(Profile(), phases=25) == CALIBRATION
    first = {key: value for key, value in json.loads(path.read_text()).items() if key not in ("phases", "capture_tick")}
    path.write_text(json.dumps(first))
    assert load_calibration(Profile(), phases=25).phase == 15  # 12 of 20


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"version": 2}', "found 2; upgrade"), ('{"version": 1}', "damaged"), ("[]", "damaged"), ('{"ver', "damaged")],
)
def test_a_newer_or_damaged_calibration_is_refused(content, message):
    store_calibration(Profile(), CALIBRATION).write_text(content)
    with pytest.raises(InputError, match=message):
        load_calibration(Profile())

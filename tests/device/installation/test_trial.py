import pytest

from pdedge_device.errors import BoardError
from pdedge_device.installation import install
from pdedge_device.installation.slots import Slot
from pdedge_device.release import Release


def test_a_release_that_hangs_has_failed_to_start(tmp_path, monkeypatch):
    (tmp_path / "pdedge_device").mkdir()
    (tmp_path / "pdedge_device/__init__.py").write_text("import time; time.sleep(600)")
    monkeypatch.setattr(install, "TRIAL_DEADLINE", 0.2)
    with pytest.raises(BoardError, match=r"failed to start: no result within 0\.2 s"):
        install.run_trial(Slot(tmp_path, Release("0", "armv7l", {})), "converters")

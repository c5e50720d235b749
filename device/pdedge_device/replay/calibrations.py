"""What the last passing loopback found. It stays on the board, so it holds for every host and every link."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from datetime import datetime, timezone
from pathlib import Path

from pdedge_device.converter.profile import Calibration, Profile
from pdedge_device.errors import SetupError
from pdedge_device.files import write_atomically
from pdedge_device.records import Format, Inline
from pdedge_device.release import root

FOLDER_VARIABLE = "PDEDGE_CALIBRATIONS"


@dataclass(frozen=True)
class StoredCalibration:
    profile: str
    measured: str
    calibration: Inline[Calibration]


CALIBRATION = Format("a calibration", StoredCalibration, 1, "run `pdedge loopback`")


def store_calibration(profile: Profile, calibration: Calibration) -> Path:
    stored = StoredCalibration(profile.name, datetime.now(timezone.utc).isoformat(timespec="seconds"), calibration)
    path = _path(profile)
    try:
        write_atomically(path, CALIBRATION.dumps(stored, indent=2) + "\n")
    except OSError as error:
        raise SetupError(
            f"the loopback passed, but its calibration cannot be stored in {path.parent} ({error.strerror}): "
            f"set {FOLDER_VARIABLE} to a folder that you can write"
        ) from error
    return path


def load_calibration(profile: Profile) -> Calibration | None:
    path = _path(profile)
    return CALIBRATION.loads(path.read_bytes(), path).calibration if path.exists() else None


def _path(profile: Profile) -> Path:
    """Another name or other limits leave a calibration valid; any other change to the profile does not."""
    folder = os.environ.get(FOLDER_VARIABLE) or root() / "calibrations"
    hardware = {key: value for key, value in asdict(profile).items() if key not in ("name", "limits")}
    digest = hashlib.sha256(json.dumps(hardware, sort_keys=True).encode()).hexdigest()
    return Path(folder) / f"{digest[:16]}.json"

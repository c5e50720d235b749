"""The first boot of a card: installs the release that lies on its FAT partition, as a zip that Python can run."""

import zipfile
from pathlib import Path

from pdedge_device.errors import PdedgeError
from pdedge_device.files import write_atomically
from pdedge_device.installation.install import Installer
from pdedge_device.release import RECORD, RELEASE, root
from pdedge_device.system.lock import exclusive

BUNDLE = "pdedge-release.zip"
FAILED_BUNDLE = "pdedge-release.failed"
OUTCOME = "pdedge-install.txt"


def install_bundle(bundle: Path) -> int:
    """The bundle goes once it has been tried to the end, so that no later boot undoes a newer flash or a rollback."""
    try:
        with exclusive("installer", "the install from the card"), zipfile.ZipFile(bundle) as archive:
            outcome = Installer(root()).install(RELEASE.loads(archive.read(RECORD)), archive.read)
    except (PdedgeError, zipfile.BadZipFile) as error:
        _report(bundle, f"not installed: {error}")
        bundle.replace(bundle.with_name(FAILED_BUNDLE))
        return 1
    _report(bundle, f"installed release {outcome.release}")
    bundle.with_name(FAILED_BUNDLE).unlink(missing_ok=True)
    bundle.unlink()
    return 0


def _report(bundle: Path, outcome: str) -> None:
    print(outcome)
    write_atomically(bundle.with_name(OUTCOME), f"{outcome}\n")  # where any computer can read it

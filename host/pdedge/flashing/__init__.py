"""Installs a release on a board or a card."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pdedge.boards.remote import BOARD_ARCHITECTURE
from pdedge.flashing.boot_partition import add_to_mounted
from pdedge.flashing.building import Contents
from pdedge.flashing.card import write_card
from pdedge.flashing.installing import install
from pdedge.flashing.present import Present
from pdedge_device.errors import InputError
from pdedge_device.installation.install import Flashed
from pdedge_device.monitor.settings import MonitorSettings


def flash(
    board: str | None = None,
    *,
    card: str | Path | None = None,
    image: str | Path | None = None,
    models: Sequence[str | Path] = (),
    profile: str | Path | None = None,
    overlay: str | Path | None = None,
    monitor: MonitorSettings | bool | None = None,
    confirm: Callable[[str], bool] = lambda erased: False,
    allow_fixed_disk: bool = False,
) -> Flashed:
    """Installs over `board`'s link, writes `image` to `card`, or adds the release to the boot partition at `card`.

    Nothing is erased unless `confirm`, given a description of what would be, returns True. `monitor` adds the
    monitor service or, if False, removes it; a board keeps the one that it has. On `sim` it is a rehearsal.
    """
    if bool(board) == bool(card) or (image and not card):
        raise InputError("expected one route: --board BOARD, --image IMAGE --card TARGET, or --card BOOT_PARTITION")
    contents = Contents.gather(models, profile, overlay, MonitorSettings() if monitor is True else monitor)
    if not card:
        return install(str(board), contents)
    contents = contents.completed(Present())
    contents.check_overlay_is_there(Present())
    package = contents.package(BOARD_ARCHITECTURE)
    if image:
        write_card(Path(image), Path(card), package, confirm, allow_fixed_disk)
    else:
        add_to_mounted(Path(card), package)
    release = package.release
    name = contents.profile_or_default.name
    return Flashed(release.name, release.models, name, monitors=release.monitors, notes=[*contents.notes])

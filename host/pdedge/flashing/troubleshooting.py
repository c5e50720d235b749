"""Finds out what is wrong with a board: `doctor` and `logs`."""

import time
from contextlib import closing, suppress
from pathlib import Path, PurePosixPath

from pdedge.boards import open_board, rtl_profile
from pdedge.boards.remote import connect_for_maintenance, is_rehearsal, rehearsal_folder
from pdedge.classifying.model import load
from pdedge.flashing.installing import CHECK_DEADLINE, rehearsal_notice
from pdedge.support.progress import progress
from pdedge_device.converter import LadderError
from pdedge_device.errors import BoardError, InputError, PdedgeError
from pdedge_device.files import output_folder, replacing, write_atomically
from pdedge_device.installation.doctor import Finding, ladder_findings
from pdedge_device.installation.ladder import Rung, climb
from pdedge_device.installation.maintenance import Maintenance


def doctor(board: str = "sim") -> list[Finding]:
    """Examines a board, whether or not it has a release. For `sim`, checks that this computer can stand in for one."""
    kind, _, preset = board.partition(":")
    if kind == "rtl":
        return _examine_gateware(preset)
    if not is_rehearsal(board):
        return _examine(board)
    findings = _examine_simulated(board)
    if (rehearsal_folder() / "current").is_symlink():
        findings += [Finding("rehearsal", "ok", rehearsal_notice()), *_examine(board)]
    return findings


def logs(board: str, output: str | Path | None = None) -> list[Path]:
    """Copies the board's logs, and systemd's journal of its boot script, into a new or empty folder."""
    if output and Path(output).exists() and any(Path(output).iterdir()):
        raise InputError(f"expected a new or empty folder, found files in {output}: name another")
    with closing(connect_for_maintenance(board)) as client, output_folder(output, Path("pdedge-logs")) as folder:
        maintenance = client.service(Maintenance)
        sizes = maintenance.logs()
        paths = [_fetch(maintenance, name, sizes[name], folder) for name in progress(sorted(sizes), "Fetching")]
        if journal := maintenance.journal():
            paths.append(folder / "journal.txt")
            write_atomically(paths[-1], journal)
    return paths


def _fetch(maintenance: Maintenance, name: str, size: int, folder: Path) -> Path:
    path = folder.joinpath(*PurePosixPath(name).parts)
    if not path.resolve().is_relative_to(folder.resolve()):
        raise BoardError(f"expected the name of a log, found {name!r}")
    with replacing(path) as file:
        while file.tell() < size and (piece := maintenance.read_log(name, file.tell())):
            file.write(piece)
    return path


def _examine(address: str) -> list[Finding]:
    with closing(connect_for_maintenance(address)) as client:
        return client.service(Maintenance, CHECK_DEADLINE).doctor(time.time())


def _examine_gateware(preset: str) -> list[Finding]:
    rungs: list[Rung] = []
    with suppress(LadderError):  # its step is among the rungs
        climb(rtl_profile(None, preset), rungs.append).close()
    place = Finding("converters", "note", "simulated gateware, on this computer", "name a real board with --board")
    return [place, *ladder_findings(rungs)]


def _examine_simulated(address: str) -> list[Finding]:
    with open_board(address) as board:
        findings = [
            Finding("Python", "ok", f"{board.machine.python}, numpy {board.machine.numpy}"),
            Finding("CPU", "ok", board.machine.cpu),
            Finding("converters", "note", "simulated, on this computer", "name a real board with --board"),
        ]
    try:
        load("micro-cnn").runtime.self_test()
    except PdedgeError as error:
        return [*findings, Finding("compiler", "problem", str(error), "install pdedge again, in a fresh environment")]
    return [*findings, Finding("compiler", "ok", "the check vectors of micro-cnn pass")]

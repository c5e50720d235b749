"""A board as the host sees it: simulated in a local process, or real across ssh or a serial console."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import platformdirs

from pdedge.boards.client import Client
from pdedge.boards.link import Link, ProcessLink
from pdedge.boards.remote import connect_to_release, target_for
from pdedge.classifying.model import Model
from pdedge.profiles import load_profile
from pdedge_device.converter import Codes
from pdedge_device.converter.profile import Profile
from pdedge_device.errors import InputError
from pdedge_device.replay import calibrations
from pdedge_device.replay.latency import Outcome
from pdedge_device.replay.rig import Deployment, Rig
from pdedge_device.simulator import analog


class Board(Rig):
    def __init__(self, address: str, client: Client, profile: Profile | None) -> None:
        super().__init__(client, profile)
        self.address = address

    def deploy(self, model: Model) -> Deployment:
        folder = model.compiled(target_for(self.machine.architecture))
        return Deployment(model.path.stem, folder, model.runtime)

    def replay(self, model: Model, inputs: Iterable[Codes], keep: int = 0) -> Iterator[Outcome]:
        """What becomes of each image or record. The first `keep` outcomes hold what was sent and received."""
        deployed = self.deploy(model)
        return self.send(deployed, (self.fit(deployed, model.read(values)) for values in inputs), keep)


@contextmanager
def open_board(address: str = "sim", profile: Profile | str | Path | None = None) -> Iterator[Board]:
    """`sim`, `sim:PRESET`, `ssh://user@host` or `serial://PORT`. A real board defaults to its installed profile."""
    chosen = load_profile(profile) if isinstance(profile, str | Path) else profile
    kind, _, preset = address.partition(":")
    if kind == "sim":
        chosen = _simulated(chosen or load_profile("sim"), preset)
        client = Client(_simulated_link())
    elif kind in ("ssh", "serial"):
        client = connect_to_release(address)
    else:
        raise InputError(f"expected a board: sim, sim:PRESET, ssh://user@host or serial://PORT, found {address!r}")
    with closing(client):
        yield Board(address, client, chosen)


def _simulated_link() -> Link:
    defaults = {calibrations.FOLDER_VARIABLE: str(platformdirs.user_data_path("pdedge") / "calibrations")}
    environment = {**defaults, **os.environ, "OPENBLAS_NUM_THREADS": "1"}  # idle ones would spin beside the loop
    return ProcessLink([sys.executable, "-Pm", "pdedge_device", "agent"], environment)


def _simulated(profile: Profile, preset: str) -> Profile:
    """Any profile can be rehearsed: its rate, bits and limits stay, and the analog model stands in for its driver."""
    options = profile.options if profile.driver == "simulated" else {}
    if preset := preset or ("ideal" if profile.digital else ""):
        analog.preset(preset)
        options = {**options, "preset": preset}
    return replace(profile, driver="simulated", options=options)

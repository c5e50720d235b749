"""The overlay in the FPGA and the lock on it, and the converters that borrow them."""

from __future__ import annotations

import json
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from pdedge_device.converter import Converter
from pdedge_device.converter.profile import Profile
from pdedge_device.drivers.dma import reset_channels
from pdedge_device.drivers.library import ENVIRONMENT, explained, import_pynq
from pdedge_device.errors import BoardError, InputError
from pdedge_device.files import write_atomically
from pdedge_device.release import find_overlay
from pdedge_device.system.clock import Clock
from pdedge_device.system.lock import exclusive
from pdedge_device.system.systemd import check_booted

# Names the DMA channels of an open converter, so it is there only if the last one was killed. /run ends with a boot.
IN_USE = Path("/run/pdedge-dma.json")
SETTLING = 2e-3  # seconds after a download, for clocks to lock and resets to end


class Overlay:
    """Whatever uses the FPGA borrows this. The first borrower takes the lock, and the last to leave frees it."""

    def __init__(self, profile: Profile, clock: Clock) -> None:
        self.pynq = import_pynq()
        self._profile, self._clock = profile, clock
        self._borrowers = 0
        check_booted()
        self.path = self._find_bitstream()

    @contextmanager
    def borrowed(self) -> Iterator[Overlay]:
        """Hold this from before the overlay loads until every DMA has stopped. Its `design` is pynq's own Overlay."""
        if not self._borrowers:
            self._acquire()
        self._borrowers += 1
        try:
            yield self
        finally:
            self._borrowers -= 1
            if not self._borrowers:
                self._held.close()

    def load(self) -> None:
        with self.explained():
            self.design.download()
        self._clock.sleep_until(self._clock.now() + SETTLING)

    def note_channels(self, addresses: list[int]) -> None:
        """Should this process be killed, the next one halts these DMA channels."""
        write_atomically(IN_USE, json.dumps({"bitstream": str(self.path), "channels": addresses}))

    def forget_channels(self) -> None:
        IN_USE.unlink(missing_ok=True)

    def explained(self) -> AbstractContextManager[None]:
        return explained(f"load {self.path}", f"check the .bit and .hwh files, and run {ENVIRONMENT}")

    def _acquire(self) -> None:
        with ExitStack() as held, self.explained():
            held.enter_context(exclusive("FPGA", f"pdedge with the profile {self._profile.name}"))
            self._halt_abandoned_dma()
            self.pynq.PL.reset()  # or pynq 3.0 serves the address map of a design that once had this path
            # And if its record named a release that has since been removed, it would load no overlay at all.
            held.callback(self.pynq.PL.reset)
            self.design = self.pynq.Overlay(str(self.path), download=False)
            self._held = held.pop_all()

    def _find_bitstream(self) -> Path:
        if self._profile.overlay is None:
            raise InputError(f"expected an `overlay` in the profile {self._profile.name}, found none")
        name = find_overlay(self._profile.overlay)
        with explained(f"find {name}", "install it with `pdedge flash --overlay`"):
            path = Path(self.pynq.Bitstream(name).bitfile_name)
        if not path.with_suffix(".hwh").is_file():
            raise BoardError(f"expected {path.stem}.hwh beside {path}, found none; Vivado writes one with each design")
        if Path(name).is_file() and path.with_suffix(".xsa").exists():
            raise BoardError(f"expected no {path.stem}.xsa beside {path}, for pynq would load that instead; move it")
        return path

    def _halt_abandoned_dma(self) -> None:
        """Loading an overlay in the middle of a burst can wedge the memory port. But an address that no longer exists
        hangs the chip, so the channels are touched only if pynq agrees that their overlay is still loaded."""
        try:
            abandoned = json.loads(IN_USE.read_bytes())
            IN_USE.unlink()
            loaded = self.pynq.PL.bitfile_name
        except FileNotFoundError:  # no record, or pynq's names a bitstream that has been removed
            return
        if loaded == abandoned["bitstream"]:
            reset_channels(abandoned["channels"], self._clock)


class OverlayConverter(Converter):
    def __init__(self, profile: Profile, clock: Clock) -> None:
        super().__init__(profile, clock)
        self.overlay = Overlay(profile, clock)
        with ExitStack() as held, self.overlay.explained():
            self._design = held.enter_context(self.overlay.borrowed()).design
            channels = self._inspect()
            self._load()
            self._attach()
            self.overlay.note_channels(channels)
            held.callback(self._halt_for_good)
            self._held = held.pop_all()

    def close(self) -> None:
        self._held.close()

    @abstractmethod
    def _inspect(self) -> list[int]:
        """Refuses an unsuitable overlay before it is loaded. Gives the addresses of the DMA channels to be used."""

    def _load(self) -> None:
        self.overlay.load()

    def _attach(self) -> None:
        """Checks and sets up the loaded overlay."""

    def _halt_for_good(self) -> None:
        self.stop()
        self.overlay.forget_channels()

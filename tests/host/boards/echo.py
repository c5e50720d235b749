"""A service for the tests of the link."""

import os
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from pdedge_device import errors
from pdedge_device.converter.profile import Calibration
from pdedge_device.rpc.services import remote


class Echo:
    @remote
    def echo(self, value: Any) -> Any:
        print("a stray print", flush=True)
        os.write(1, b"\x89PDE from a library")
        return value

    @remote
    def delayed(self, calibration: Calibration, by: int) -> list[Calibration]:
        return [replace(calibration, delay=calibration.delay + by)]

    @remote
    def fail(self, kind: str) -> None:
        raise getattr(errors, kind, KeyError)("the cause")

    @remote
    def once_there_is(self, path: str) -> str:
        while not Path(path).exists():
            time.sleep(0.01)
        return "late"

"""`make bitstream`: builds in the folder given, ships the result, and prints its figures as one line of JSON."""

import json
import lzma
import sys
from pathlib import Path

from pdedge_device.errors import PdedgeError
from pdedge_device.files import write_atomically
from pdedge_device.records import to_json
from pdedge_gateware import project, shipped


def ship(folder: Path) -> None:
    build = project.build_gateware(folder, lambda step: print(step, file=sys.stderr))
    write_atomically(shipped.BITSTREAM, lzma.compress((folder / project.BITSTREAM).read_bytes()))
    write_atomically(shipped.FIGURES, (folder / project.FIGURES).read_bytes())
    print(json.dumps(to_json(build)))


if __name__ == "__main__":
    try:
        ship(Path(sys.argv[1]))
    except PdedgeError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)

"""What a release must do before it becomes current. Each stage prints what it found, or exits with the reason."""

import sys
from contextlib import closing

from pdedge_device.converter import BLOCK_MULTIPLE, open_converter, play_and_capture
from pdedge_device.errors import BoardError, PdedgeError
from pdedge_device.monitor import service
from pdedge_device.release import installed_models, installed_profile
from pdedge_device.runtime import CompiledModel


def models() -> str:
    for folder in installed_models().values():
        CompiledModel(folder).self_test()
    return f"the check vectors of {', '.join(installed_models())} pass"


def converters() -> str:
    """An overlay may load and still move no sample, so one block goes round."""
    with closing(open_converter(installed_profile())) as converter:
        status = play_and_capture(converter, converter.profile.rest(BLOCK_MULTIPLE)).status
    if status.stalled:
        raise BoardError(
            f"expected a block from the converters, found {', '.join(status.faults)}; check the overlay and the wiring"
        )
    return converter.description


if __name__ == "__main__":
    try:
        print({"models": models, "converters": converters, "monitor": service.trial}[sys.argv[1]]())
    except PdedgeError as error:
        sys.exit(str(error))

"""The one failure of the flow that is worth another try."""

from pdedge_device.errors import CheckError


class BadSeedError(CheckError):
    """This placement or its routing failed, where another may pass."""

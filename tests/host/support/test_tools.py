import sys

import pytest

from pdedge.support import tools
from pdedge_device.errors import SetupError


def test_a_missing_tool_and_one_that_hangs_are_trouble_with_this_computer(monkeypatch):
    with pytest.raises(SetupError, match="absent-tool on the PATH, found none: install it"):
        tools.find_tool("absent-tool", "install it")
    monkeypatch.setattr(tools, "DEADLINE", 0.1)
    with pytest.raises(SetupError, match=r"within 0\.1 s"):
        tools.run_tool([sys.executable, "-c", "import time; time.sleep(60)"])

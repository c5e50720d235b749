import re

from pdedge_device.drivers.registers import Register


def test_the_manual_lists_every_register_at_its_offset(pytestconfig):
    manual = (pytestconfig.rootpath / "docs/hardware.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (0x\w\w) \| `(\w+)` \|", manual, re.MULTILINE)
    assert [(int(offset, 16), name) for offset, name in rows] == [(register, register.name) for register in Register]

"""The shipped bitstream belongs to today's sources, and the manual gives its figures."""

import ast
import hashlib
import json
import shutil

import pytest

from pdedge_device import bitfile
from pdedge_device.errors import InputError
from pdedge_gateware import shipped
from pdedge_gateware.identity import PACKAGES, digest, identity, sources

SYNC_WORD = bytes.fromhex("aa995566")
WRITE_IDCODE_OF_THE_7Z020 = bytes.fromhex("30018001 03727093")

SAMPLE_SOURCE = '''
"""A docstring."""
class Part(Base):
    def size(self, *, wide: bool = False) -> int:
        return {**self.table, "é": -1.5}[f"{self.name!r:>{wide}} {0x10:02x}"][1:] if wide else None
'''


@pytest.fixture(scope="module")
def figures():
    return json.loads(shipped.FIGURES.read_bytes())


@pytest.fixture(scope="module")
def content():
    return shipped.bitstream()


def test_the_sources_have_not_changed_since_the_build(content):
    assert bitfile.identity(content) == identity(), "the design has changed: run `make bitstream`"


def test_the_figures_are_those_of_this_file_and_meet_the_goal(content, figures):
    assert (figures["sha256"], figures["identity"]) == (hashlib.sha256(content).hexdigest(), f"0x{identity():08X}")
    assert figures["slack"] >= 0.10 and figures["hold_ns"] >= 0
    payload = bitfile.parse(content).payload
    assert 0 < payload.find(SYNC_WORD) < payload.find(WRITE_IDCODE_OF_THE_7Z020) < 1024


def test_the_results_page_gives_the_figures(figures, pytestconfig):
    page = (pytestconfig.rootpath / "docs/results.md").read_text(encoding="utf-8")
    for path in figures["paths"]:
        assert (
            f"| {path['endpoints']:,} | {path['needed_ns']:.2f} | {path['allowed_ns']:.2f} | {path['slack']:.1%} |"
            in page
        )
    assert "| {luts:,} | {flip_flops:,} | {block_rams:g} | {dsps} |".format(**figures["resources"]) in page


@pytest.mark.parametrize(
    ("package", "file", "addition", "changes"),
    [
        ("pdedge_gateware", "design/dma.py", "SPARE = 1", True),
        ("pdedge_gateware", "constraints.py", "SPARE = 1", True),
        ("pdedge_device", "drivers/registers.py", "SPARE = 1", True),
        ("pdedge_gateware", "design/dma.py", '\r\n# A remark.\r\n"""A docstring."""', False),
        ("pdedge_gateware", "pin_file.py", "SPARE = 1", False),
    ],
)
def test_the_identity_follows_the_designs_code_alone(package, file, addition, changes, tmp_path):
    copy = shutil.copytree(PACKAGES[package], tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    with (copy / file).open("a") as source:
        source.write(addition)
    assert (digest(sources(PACKAGES | {package: copy})) != identity()) == changes


def test_the_identity_covers_every_file_of_the_design():
    root = PACKAGES["pdedge_gateware"]
    files = (root / "design").rglob("[!_]*.py")
    design = {".".join(file.relative_to(root.parent).with_suffix("").parts) for file in files}
    assert design and design <= sources(PACKAGES).keys()


def test_the_hash_is_the_same_in_every_version_of_python():
    assert digest({"sample": ast.parse(SAMPLE_SOURCE)}) == 1283107491


def test_a_header_tells_our_design_from_others():
    ours = bitfile.Bitfile("pdedge", "7z020clg400", 0x0012ABCD, b"words")
    packed = bitfile.pack(ours)
    assert (bitfile.parse(packed), bitfile.identity(packed)) == (ours, 0x0012ABCD)
    as_vivado_writes = packed.replace(b"0012ABCD;Version=open", b"0X0012abcd;Version=24")
    assert bitfile.identity(as_vivado_writes) == 0x0012ABCD
    for old, new in (b"pdedge", b"others"), (b"7z020", b"7z010"), (b"0012ABCD", b"FFFFFFFF"):
        assert bitfile.identity(packed.replace(old, new)) is None
    for damaged in (packed + b"more", *(packed[:length] for length in range(len(packed)))):
        with pytest.raises(InputError):
            bitfile.identity(damaged)

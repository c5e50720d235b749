"""NEON faults on an address that breaks its `[r0:64]` qualifier. QEMU does not, so the assembly is read instead."""

import re

import pytest

import pdedge
from pdedge_export.codegen import toolchain
from pdedge_export.codegen.cpus import CPUS
from pdedge_export.codegen.kernel import Library
from pdedge_export.codegen.values import I16, U8, Value
from pdedge_export.compiler.graph import lower
from pdedge_export.frontend import KERNELS
from pdedge_export.model.file import ModelFile
from tests.export.compiler.graphs import FLOAT_GRAPHS

pytestmark = pytest.mark.arm
A9 = CPUS["cortex-a9"]
QUALIFIED = re.compile(r"\sv(?:ld|st)\d\.(?P<element>\d+)\s.*\[(?P<base>\w+):(?P<bits>\d+)\]")


def risky_accesses(library):
    """Accesses that demand more than their element's alignment, other than of the stack or a literal pool."""
    lines = toolchain.assembly(library).splitlines()
    return [
        line
        for number, line in enumerate(lines)
        if (access := QUALIFIED.match(line))
        and int(access["bits"]) > min(int(access["element"]), 32)
        and not re.search("Spill|Reload", line)
        and not _is_compilers_own(access["base"], lines[:number])
    ]


def _is_compilers_own(holder, lines_before):
    """Follows an address back, through copies and spills, to where it was made."""
    for line in reversed(lines_before):
        if not (found := re.match(r"\s(\w+)\s+(\w+), ([^@]*?)\s*(@.*)?$", line)):
            continue
        operation, target, source, _ = found.groups()
        if operation == "str" and source == holder:
            holder = target
        elif target == holder and not operation.startswith(("str", "cmp", "tst", "vst", "vld")):
            if source.startswith(("sp", ".LCPI")):
                return True
            if "Reload" in line or operation == "mov":
                holder = source
            elif not source.startswith(f"{holder}, #"):
                return False
    return holder == "sp"


@pytest.mark.parametrize("name", ["micro-cnn", "decpd"])
def test_built_in_models_assume_no_alignment(name):
    model = ModelFile.open(pdedge.load(name).path)
    assert risky_accesses(KERNELS[model.manifest.kind](A9, model.manifest.front_end)) == []
    assert risky_accesses(lower(model.int8_graph, A9).library) == []


@pytest.mark.parametrize("name", FLOAT_GRAPHS)
def test_operators_assume_no_alignment(name):
    assert risky_accesses(lower(FLOAT_GRAPHS[name], A9).library) == []


def test_a_load_that_assumes_alignment_is_caught():
    library = Library(A9)
    with library.kernel("widen", [U8], [I16]) as k:
        source, out = k.arguments
        out.store(Value(k, U8, k.builder.load(source.llvm, typ=U8.llvm(16), align=16)).to(I16))
    assert len(risky_accesses(library)) == 1

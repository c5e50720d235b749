import pytest

import pdedge
from pdedge_export.compiler.graph import lower
from pdedge_export.model.file import ModelFile
from tests.arm.emulator import run_on_arm
from tests.arm.test_alignment import risky_accesses
from tests.arm.test_kernels import A9, SELF_TEST
from tests.host.studies.untrained import LARGE, save_untrained

pytestmark = pytest.mark.arm


@pytest.mark.parametrize("name", LARGE)
def test_a_large_network_passes_its_check_vectors_and_assumes_no_alignment(name, tmp_path):
    save_untrained(name, path := tmp_path / "model.pdm")
    assert run_on_arm("-c", SELF_TEST, pdedge.load(path).compiled("cortex-a9")).stdout.strip() == name
    assert risky_accesses(lower(ModelFile.open(path).int8_graph, A9).library) == []

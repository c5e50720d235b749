"""What `make lint` cannot see: circles between single files, and skips that would pass unnoticed in CI."""

import os
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import grimp
import pytest

PACKAGES = ("pdedge", "pdedge_device", "pdedge_export", "pdedge_gateware", "pdedge_models")


def test_no_files_import_each_other_in_a_circle():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # raises CycleError, which names the files
    assert order.index("pdedge_device.errors") < order.index("pdedge_device.runtime") < order.index("pdedge.replaying")


@pytest.mark.parametrize(
    ("test", "passes"),
    [
        ("def test(): pytest.skip('no browser')", False),
        ("def test(): pytest.xfail('a missed target')", False),
        ("pytest.importorskip('absent')", False),
        ("def test(real_data): pass", True),
    ],
)
def test_in_ci_a_skip_fails_unless_it_is_listed(test, passes, tmp_path):
    shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
    (tmp_path / "test_it.py").write_text(f"import pytest\n{test}\n")
    environment = {name: value for name, value in os.environ.items() if name != "PDEDGE_DATA"}
    environment |= {"CI": "true", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert (done.returncode == 0, "ALLOWED_SKIPS" not in done.stdout) == (passes, passes), done.stdout

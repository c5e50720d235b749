"""nextpnr and Project X-Ray from Debian's packages, unpacked with their own libc into the cache."""

import os
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import platformdirs

from pdedge_device.errors import CheckError, SetupError
from pdedge_gateware.flow import programs

SUITE = "forky"  # Debian testing, by the name that it keeps once it is released
NEXTPNR = "nextpnr-himbaechel-xilinx"
PACKAGES = (NEXTPNR, "prjxray", "prjxray-database")
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
CHIP_DATABASE = "usr/share/nextpnr/himbaechel/xilinx/chipdb-xc7z020.bin"
XRAY_DATABASE = "usr/share/prjxray/database/zynq7"
DOWNLOAD_DEADLINE = 600  # seconds
LOCAL_DEADLINE = 120

# Proxies and credentials stay as the machine has them. Its state, its pins and its hooks, which write to /var, do not.
APT_SETTINGS = """
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Default-Release;
Dir::State "{folder}";
Dir::State::lists "{folder}/lists";
Dir::State::status "{folder}/status";
Dir::Cache "{folder}";
Dir::Cache::archives "{folder}/archives";
Dir::Log "{folder}";
Dir::Etc::sourcelist "{folder}/sources.list";
Dir::Etc::sourceparts "{folder}/none";
Dir::Etc::preferences "{folder}/status";
Dir::Etc::preferencesparts "{folder}/none";
"""


@dataclass(frozen=True)
class Toolchain:
    root: Path

    @property
    def chip_database(self) -> Path:
        return self.root / CHIP_DATABASE

    @property
    def xray_database(self) -> Path:
        return self.root / XRAY_DATABASE

    @property
    def versions(self) -> dict[str, str]:
        return dict(line.split() for line in (self.root / "versions").read_text().splitlines())

    def run(self, program: str, *arguments: str | Path, log: Path, deadline: float = LOCAL_DEADLINE) -> None:
        loader = next(self.root.glob("usr/lib/*-linux-gnu/ld-linux-*.so.?"))
        command = [loader, "--library-path", str(loader.parent), self.root / "usr/bin" / program, *arguments]
        # nextpnr embeds the Python that it was packaged with.
        programs.run(program, command, log, deadline, PYTHONHOME=str(self.root / "usr"), PYTHONPATH="")


def toolchain(tell: Callable[[str], None]) -> Toolchain:
    """Fetches the tools if the cache has none. Their folder appears whole or not at all."""
    cache = Path(os.environ.get("PDEDGE_CACHE") or platformdirs.user_cache_dir("pdedge")).resolve()
    root = cache / f"fpga-tools-{SUITE}-{platform.machine()}"
    if root.is_dir():
        return Toolchain(root)
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb") and KEYRING.exists()):
        raise SetupError(
            "expected Debian's apt and its archive keys, found another system; "
            "build in a Debian container, or with Vivado"
        )
    tell(f"Fetching nextpnr and Project X-Ray from Debian {SUITE} into {root}")
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as workshop:
        draft = Path(workshop, "draft")
        _unpack(_download(Path(workshop), cache / "fpga-tools.log"), draft, cache / "fpga-tools.log")
        try:
            draft.rename(root)
        except OSError:
            if not root.is_dir():  # otherwise another build got there first
                raise
    return Toolchain(root)


def mirrors(targets: str) -> list[str]:
    """The sources that may be Debian's archive, from apt's lines of address, release and component."""
    rows = (line.split() for line in targets.splitlines())
    return list(dict.fromkeys(row[0] for row in rows if row[2:] == ["main"] and "-" not in row[1]))


def _download(folder: Path, log: Path) -> list[Path]:
    for name in ("lists/partial", "archives/partial", "none"):
        (folder / name).mkdir(parents=True)
    (folder / "status").touch()
    (folder / "apt.conf").write_text(APT_SETTINGS.format(folder=folder))
    apt: list[str | Path] = ["apt-get", "--config-file", folder / "apt.conf", "--quiet"]
    problem = "no Debian mirror in apt's sources"
    for mirror in mirrors(_apt_targets()):
        (folder / "sources.list").write_text(f"deb [signed-by={KEYRING}] {mirror} {SUITE} main\n")
        try:
            programs.run("apt-get", [*apt, "update", "--error-on=any"], log, DOWNLOAD_DEADLINE)
            install = [*apt, "install", "--download-only", "--yes", "--no-install-recommends", *PACKAGES]
            programs.run("apt-get", install, log, DOWNLOAD_DEADLINE)
        except CheckError as error:
            problem = str(error).partition(", found ")[2]
        else:
            return sorted((folder / "archives").glob("*.deb"))
    raise SetupError(f"expected apt to fetch {NEXTPNR} from Debian {SUITE}, found {problem}")


def _apt_targets() -> str:
    """With no release information, apt answers even before its first update."""
    command = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE) $(COMPONENT)"]
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=LOCAL_DEADLINE).stdout
    except subprocess.TimeoutExpired:
        raise SetupError(f"expected apt-get to list its sources within {LOCAL_DEADLINE} s, found it running") from None


def _unpack(packages: list[Path], root: Path, log: Path) -> None:
    for package in packages:
        programs.run("dpkg-deb", ["dpkg-deb", "--extract", package, root], log, LOCAL_DEADLINE)
    for wanted in (root / CHIP_DATABASE, root / XRAY_DATABASE):
        if not wanted.exists():
            raise SetupError(f"expected /{wanted.relative_to(root)} in Debian's packages, found none; upgrade pdedge")
        for other_chip in set(wanted.parent.iterdir()) - {wanted}:
            shutil.rmtree(other_chip) if other_chip.is_dir() else other_chip.unlink()
    named = (unquote(package.name).split("_") for package in packages)
    (root / "versions").write_text("".join(f"{name} {version}\n" for name, version, _ in named if name in PACKAGES))

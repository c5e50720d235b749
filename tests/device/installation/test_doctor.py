from pdedge_device.installation import doctor

# By `openssl passwd -6 -salt pynq`, of "xilinx" and of "another".
STOCK = "$6$pynq$1vQ2flXCw8LyAWyVOS24cqTPoalG4Mbnx5QBXgNlV1FL5Zh/yjcvMsxvLkjsBi5oHa41OMnHGM21i0tjYNKrV."
OWN = "$6$pynq$USkwgFtF.zDhLyUDbgk30jTtAMnWKAIslzVFacwn3c.UtMQmfySFupnbizPRM1LWkRGz8SdxPRNnZXbanKGjz0"


def test_findings_on_a_cramped_board_with_a_stock_password(tmp_path, monkeypatch):
    monkeypatch.setenv("PDEDGE_ROOT", str(tmp_path / "opt/pdedge"))
    monkeypatch.delenv("XILINX_XRT", raising=False)
    for path, text in {
        "etc/os-release": 'PRETTY_NAME="PYNQ Linux, based on Ubuntu 22.04"\n',
        "etc/passwd": "xilinx:x:1000:1000::/home/xilinx:/bin/bash\n",
        "etc/shadow": f"root:{OWN}:19000::::::\nxilinx:{STOCK}:19000::::::\n",
        "proc/meminfo": "MemAvailable:      20000 kB\nCmaTotal:         131072 kB\n",
        "boot/pdedge-release.failed": "",
        "boot/pdedge-install.txt": "not installed: no room\n",
    }.items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(text)

    findings = doctor.examine(host_time=0, system=tmp_path)
    assert {
        ("password", "note", "xilinx has the stock password"),
        ("password", "ok", "root has a password of its own"),
        ("memory", "problem", "20 MB available"),
        ("DMA memory", "ok", "131 MB contiguous"),
        ("card", "note", "not installed: no room"),
        ("release", "problem", "none is installed"),
    } <= {finding[:3] for finding in findings}
    assert {"access", "date"} <= {finding.check for finding in findings if finding.status != "ok"}
    assert all(bool(finding.remedy) == (finding.status != "ok") for finding in findings)
    assert "PYNQ Linux, based on Ubuntu 22.04" in doctor.as_text(findings) and not doctor.passed(findings)

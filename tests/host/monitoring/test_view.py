import html
import http.client
import re
import shutil
import socket
import subprocess
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

import pdedge
from pdedge.monitoring.view import serve
from pdedge.monitoring.watcher import Watcher
from pdedge_device.errors import SetupError
from pdedge_export.model.file import ModelFile

MARKUP = "<img src=x onerror=alert(1)>&amp;"


@pytest.fixture(scope="module")
def watcher(tmp_path_factory):
    """After a run with an alarm, by a model whose name for corona is markup."""
    folder, model = tmp_path_factory.mktemp("view"), ModelFile.open(pdedge.load().path)
    classes = tuple(MARKUP if name == "corona" else name for name in model.manifest.classes)
    replace(model, manifest=replace(model.manifest, classes=classes)).save(folder / "mine.pdm")
    with pdedge.monitor(model=folder / "mine.pdm", output=folder, fast=True, onset=1, duration=11) as watcher:
        list(watcher.events())
        yield watcher


def get(watcher, path, host=None):
    address = urlsplit(watcher.url)
    connection = http.client.HTTPConnection(address.hostname, address.port, timeout=30)
    connection.request("GET", path, headers={"Host": host or address.netloc})
    with connection.getresponse() as reply:
        return reply.status, reply.read(), reply.headers


def rendered(url, tmp_path):
    """The page once its script has run. No name resolves, so it can have no outside assets."""
    browser = shutil.which("chromium") or pytest.skip("needs the program chromium")
    options = "--headless --no-sandbox --disable-gpu --disable-background-networking --virtual-time-budget=1200"
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    command = [browser, *options.split(), offline, f"--user-data-dir={tmp_path}", "--dump-dom", url]
    return subprocess.run(command, capture_output=True, text=True, timeout=180, check=True).stdout


def text(page, name):
    return html.unescape(re.search(f'id="{name}"[^>]*>([^<]*)<', page)[1])


def test_a_browser_shows_the_pattern_class_trend_and_alarm(watcher, tmp_path, monkeypatch):
    monkeypatch.setitem(watcher.view, "asked", 1e12)  # the run has ended, and a loaded machine may be slow
    page = rendered(watcher.url, tmp_path)
    assert text(page, "state") == f"Alarm: {MARKUP}" and text(page, "label").startswith(MARKUP)
    assert "<img" not in page and 'id="banner" role="status" class="alarm"' in page
    assert (text(page, "coverage"), text(page, "recurring")[-6:]) == ("100%", " codes")
    assert re.search('class="dots" d="([^"]*)', page)[1].count("M") == len(watcher.view["pulses"]) > 500
    assert page.count('class="trace" d="M') == 2 and "NaN" not in page  # a virtual clock gives no latency
    status, content, _ = get(watcher, "/" + re.search('<a href="([^"]+)">capture', page)[1])
    assert (status, content[:4]) == (200, b"\x89PNG")


def test_a_browser_does_not_pass_off_old_news_as_the_present(watcher, tmp_path, monkeypatch):
    monkeypatch.setattr(watcher, "view", watcher.view | {"state": "quiet", "alarms": [], "asked": 0})
    page = rendered(watcher.url, tmp_path)
    assert (text(page, "state"), text(page, "detail")) == ("no connection", "the board does not answer")


def test_it_serves_only_its_own_files_and_only_under_its_own_name(watcher):
    assert urlsplit(watcher.url).hostname == "127.0.0.1"
    status, _, headers = get(watcher, "/", "localhost:8000")  # as through an ssh tunnel
    assert status == 200 and headers["Content-Security-Policy"].startswith("default-src 'self'")
    for host in ("elsewhere.invalid", "localhost.elsewhere.invalid"):
        assert get(watcher, "/state.json", host)[0] == 403
    for path in ("/monitor.sqlite", "/mine.pdm", "/../view.py"):
        assert get(watcher, path)[0] == 404


def test_a_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SetupError, match="another --port"):
        serve(Watcher("sim", tmp_path), taken.getsockname()[1]).__enter__()

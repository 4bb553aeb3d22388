"""The watch on a config that is mounted as a single file, as `docker run -v FILE:FILE` does it."""

import subprocess
from pathlib import Path

import pytest

from conftest import Daemon, eventually

OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


@pytest.fixture
def original(daemon: Daemon) -> Path:
    """The host's file, which a running daemon sees as its config.json, and its folder not at all."""
    original = daemon.folder / "host" / "agent.json"
    original.parent.mkdir()
    original.write_text('{"model": "old"}')
    mount = 'mount --bind host/agent.json config.json && exec "$@"'
    daemon.start({}, "--watch-config", launcher=[*OWN_MOUNTS, "sh", "-c", mount, "sh"])
    assert daemon.events("config.loaded")[0]["model"] == "old"
    return original


def may_mount() -> bool:
    return subprocess.run([*OWN_MOUNTS, "true"], capture_output=True).returncode == 0


pytestmark = pytest.mark.skipif(not may_mount(), reason="this host allows no user namespace")


def test_an_edit_in_place_from_outside_reloads(daemon: Daemon, original: Path) -> None:
    original.write_text('{"model": "new"}')
    reloads = eventually("config.reloaded", lambda: daemon.events("config.reloaded"))
    assert reloads[0]["changed"] == ["model"]
    assert not daemon.events("config.watch.fail")


def test_a_replacement_from_outside_cannot_be_seen_and_is_reported(daemon: Daemon, original: Path) -> None:
    replacement = original.with_suffix(".new")
    replacement.write_text('{"model": "new"}')
    replacement.replace(original)
    failures = eventually("config.watch.fail", lambda: daemon.events("config.watch.fail"))
    assert "mount its folder" in failures[0]["error"]

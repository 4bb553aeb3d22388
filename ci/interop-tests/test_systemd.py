"""examples/agentd.service, checked by systemd's own tool. No service manager is run."""

import json
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from conftest import EVERYTHING, EXAMPLES, HERE, PATIENCE, Daemon, eventually

# systemd-analyze wants each program to exist.
UNIT = (EXAMPLES / "agentd.service").read_text().replace("/usr/local/bin", str(HERE))


def test_systemd_has_no_complaint_about_the_unit(tmp_path: Path) -> None:
    result = verify(UNIT, tmp_path)
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize(("right", "wrong"), [("KillMode", "KilMode"), ("mixed", "mixd")])
def test_systemd_refuses_a_misspelt_copy(tmp_path: Path, right: str, wrong: str) -> None:
    result = verify(UNIT.replace(right, wrong), tmp_path)
    assert result.returncode != 0
    assert wrong in result.stdout


def test_the_check_before_a_reload_passes_a_good_config_and_stops_a_bad_one(tmp_path: Path) -> None:
    env = os.environ | {name: value.replace("/etc/agentd", str(tmp_path)) for name, value in environment().items()}
    (tmp_path / "model-token").write_text("the-model-token")

    def check(config: str) -> int:
        (tmp_path / "agent.json").write_text(config)
        return subprocess.run(shlex.split(settings("ExecReload")[0]), env=env, timeout=PATIENCE).returncode

    assert check(json.dumps({"mcp_servers": [EVERYTHING], "subscribe": ["all:demo://resource"]})) == 0
    assert check('{"modle": "small"}') == 2


def test_the_stop_timeout_is_above_the_drain_timeout() -> None:
    [stop_timeout] = settings("TimeoutStopSec")
    assert int(stop_timeout) > int(environment()["AGENT_DRAIN_TIMEOUT"])


def test_a_stop_in_the_units_kill_mode_lets_a_tool_call_finish(daemon: Daemon) -> None:
    [kill_mode] = settings("KillMode")
    assert not stop_loses_a_tool_call(daemon, kill_mode, call_seconds=2)


def test_a_stop_in_the_default_kill_mode_loses_a_tool_call(daemon: Daemon) -> None:
    assert stop_loses_a_tool_call(daemon, "control-group", call_seconds=20)


def stop_loses_a_tool_call(daemon: Daemon, kill_mode: str, call_seconds: int) -> bool:
    """Sends SIGTERM to the processes that systemd.kill(5) names for the mode."""
    daemon.start({"mcp_servers": [EVERYTHING]})
    others = {"mixed": set(), "control-group": daemon.descendants()}[kill_mode]
    daemon.call_tool("all__trigger-long-running-operation", {"duration": call_seconds, "steps": 1}, detach=True)
    eventually("the tool call", lambda: daemon.events("tool.call"))
    daemon.process.terminate()
    for process in others:
        process.terminate()
    daemon.process.wait(PATIENCE)
    [result] = daemon.events("tool.result")
    return bool(result["is_error"])


def verify(unit: str, folder: Path) -> subprocess.CompletedProcess[str]:
    (folder / "agentd.service").write_text(unit)
    # Without the option, a warning leaves the exit code at 0. With it, the host's own units are not judged.
    command = ["systemd-analyze", "verify", "--recursive-errors=no", str(folder / "agentd.service")]
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=PATIENCE)


def settings(key: str) -> list[str]:
    return re.findall(rf"^{key}=(.*)", UNIT, re.MULTILINE)


def environment() -> dict[str, str]:
    return dict(word.split("=", 1) for line in settings("Environment") for word in shlex.split(line))

"""The daemon as a client of real MCP servers."""

import sys
from contextlib import AbstractContextManager

from conftest import EVERYTHING, HERE, NOTES, NOTES_SERVER, Daemon, eventually
from services import free_ports, running, status_of


def test_an_update_from_the_everything_server_wakes_the_daemon(daemon: Daemon) -> None:
    daemon.start({"mcp_servers": [EVERYTHING], "subscribe": ["all:demo://resource/dynamic/text/1"]})
    eventually("the first run", lambda: daemon.events("run.end"))
    assert daemon.call_tool("all__echo", {"message": "héllo"}) == "Echo: héllo"

    daemon.call_tool("all__toggle-subscriber-updates", {})
    eventually("a second run", lambda: daemon.answers().count("Resource 1:") >= 2)

    # It now ignores the end of its input, so removing it takes the SIGTERM.
    daemon.sighup({})
    assert not daemon.descendants()


def test_the_filesystem_server_comes_and_goes_by_sighup(daemon: Daemon) -> None:
    note = daemon.folder / "note.txt"
    note.write_text("on disk")
    # npx is a launcher: the server is its grandchild.
    launch = ["--offline", f"--prefix={HERE}", "mcp-server-filesystem", str(daemon.folder)]
    daemon.start({"mcp_servers": [EVERYTHING]})
    unchanged = daemon.descendants()

    added = daemon.sighup({"mcp_servers": [EVERYTHING, {"name": "fs", "command": "npx", "argv": launch}]})
    assert added["changed"] == ["mcp_servers"]
    assert daemon.call_tool("fs__read_text_file", {"path": str(note)}) == "on disk"

    daemon.sighup({"mcp_servers": [EVERYTHING]})
    assert daemon.descendants() == unchanged
    assert "no tool named" in daemon.call_tool("fs__read_text_file", {"path": str(note)})


def test_a_python_server_wakes_the_daemon_over_stdio(daemon: Daemon) -> None:
    daemon.start({"mcp_servers": [NOTES_SERVER], "subscribe": [NOTES]})
    assert daemon.events("mcp.connect")[0]["protocol"] == "2026-07-28"
    expect_a_run_for_a_new_note(daemon, "over stdio")


def test_a_python_server_wakes_the_daemon_over_http_and_again_after_a_restart(daemon: Daemon) -> None:
    [port] = free_ports(1)
    daemon.start({"mcp_servers": [{"name": "notes", "endpoint": f"http://127.0.0.1:{port}/mcp"}], "subscribe": [NOTES]})
    for life in (1, 2):
        with http_server(port):
            await_subscription(daemon, life)
            expect_a_run_for_a_new_note(daemon, f"vie n° {life}")


def test_a_python_server_is_reached_through_its_redirect_of_a_trailing_slash(daemon: Daemon) -> None:
    [port] = free_ports(1)
    endpoint = f"http://127.0.0.1:{port}/mcp/"
    with http_server(port):
        assert eventually("the server", lambda: status_of(endpoint)) == 307
        daemon.start({"mcp_servers": [{"name": "notes", "endpoint": endpoint}], "subscribe": [NOTES]})
        await_subscription(daemon, 1)
        expect_a_run_for_a_new_note(daemon, "redirected")


def await_subscription(daemon: Daemon, count: int) -> None:
    eventually("the subscription", lambda: len(daemon.events("subscribe")) == count)


def expect_a_run_for_a_new_note(daemon: Daemon, text: str) -> None:
    assert daemon.call_tool("notes__add_note", {"text": text}) == "added"
    eventually("a run with the new note", lambda: f"note: {text}" in daemon.answers())


def http_server(port: int) -> AbstractContextManager[None]:
    return running([sys.executable, HERE / "sdk_server.py", str(port)])

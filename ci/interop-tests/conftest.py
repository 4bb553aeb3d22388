"""A reactive daemon with a control surface, and the scripted model that it calls."""

import json
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, TypeVar

import psutil
import pytest

Json = dict[str, Any]
T = TypeVar("T")
PATIENCE = 30
HERE = Path(__file__).parent
EXAMPLES = HERE / "examples"
CONDA_BIN = HERE / "conda" / "bin"
EVERYTHING: Json = {"name": "all", "command": "mcp-server-everything", "argv": ["stdio"]}
NOTES_SERVER: Json = {"name": "notes", "command": sys.executable, "argv": [str(HERE / "sdk_server.py")]}
NOTES = "notes:notes://latest"


def eventually(what: str, probe: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE
    while not (found := probe()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.02)
    return found


def events_in(log: str, name: str) -> list[Json]:
    whole_lines = log.split("\n")[:-1]
    return [event for event in map(json.loads, whole_lines) if event["event"] == name]


class Model(BaseHTTPRequestHandler):
    """Makes the tool call that a task spells out in JSON, and answers with the last thing it was told."""

    def do_POST(self) -> None:
        last = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"][-1]
        message = {"role": "assistant", "content": last["content"]}
        if last["role"] == "user" and last["content"].startswith("{"):
            message = {"tool_calls": [{"id": "1", "type": "function", "function": json.loads(last["content"])}]}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())


class Daemon:
    process: subprocess.Popen[bytes]

    def __init__(self, folder: Path, model_url: str) -> None:
        self.folder = folder
        self.model_url = model_url

    def start(self, config: Json, *flags: str, scheme: str = "http", launcher: Sequence[str] = ()) -> None:
        self.write(config)
        command = ["agentd", "--mode=reactive", "--config=config.json", f"--intelligence={self.model_url}", *flags]
        command += [f"--serve-mcp={scheme}://127.0.0.1:0", "--metrics-addr=127.0.0.1:0"]
        with (self.folder / "out").open("w") as out, (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen([*launcher, *command], cwd=self.folder, stdout=out, stderr=log)
        eventually("proc.ready", lambda: self.events("proc.ready"))
        address = {event["surface"]: event["address"] for event in self.events("control.listen")}
        self.url = f"{scheme}://{address['mcp']}/mcp"
        self.metrics_url = f"http://{address['metrics']}/metrics"

    def write(self, config: Json) -> None:
        (self.folder / "config.json").write_text(json.dumps(config))

    def events(self, name: str) -> list[Json]:
        return events_in((self.folder / "log").read_text(), name)

    def answers(self) -> str:
        return (self.folder / "out").read_text()

    def sighup(self, config: Json) -> Json:
        done = len(self.events("config.reloaded"))
        self.write(config)
        self.process.send_signal(signal.SIGHUP)
        return eventually("config.reloaded", lambda: self.events("config.reloaded")[done:])[0]

    def curl(self, method: str, params: Json, *options: str) -> subprocess.CompletedProcess[str]:
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        command = ["curl", "--silent", "--fail", "--noproxy", "*", *options, "--data", body, self.url]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=PATIENCE)

    def ask(self, task: str, detach: bool = False) -> str:
        """Starts a run, and returns its answer or its error."""
        arguments = {"instruction": task, "detach": detach}
        reply = self.curl("tools/call", {"name": "subagent.spawn", "arguments": arguments})
        return str(json.loads(reply.stdout)["result"]["content"][0]["text"])

    def call_tool(self, name: str, arguments: Json, detach: bool = False) -> str:
        """Has the model call a tool, and returns what the model got back."""
        return self.ask(json.dumps({"name": name, "arguments": json.dumps(arguments)}), detach)

    def descendants(self) -> set[psutil.Process]:
        return set(psutil.Process(self.process.pid).children(recursive=True))


@pytest.fixture
def daemon(tmp_path: Path) -> Iterator[Daemon]:
    """Every test ends with a clean drain that leaves no process behind."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as model:
        threading.Thread(target=model.serve_forever, args=[0.02], daemon=True).start()
        daemon = Daemon(tmp_path, f"http://127.0.0.1:{model.server_port}")
        yield daemon
        descendants = daemon.descendants() if daemon.process.poll() is None else set()
        daemon.process.terminate()
        code = daemon.process.wait(PATIENCE)
        model.shutdown()
    print((tmp_path / "log").read_text())
    assert code == 0
    assert not [process for process in descendants if process.is_running()]

"""Other people's servers, run on loopback for the length of a test."""

import socket
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from conftest import PATIENCE


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def running(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Iterator[None]:
    """Ends the server and its descendants with SIGKILL: none has anything to save."""
    with subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL) as server:
        try:
            yield
        finally:
            descendants = psutil.Process(server.pid).children(recursive=True)
            server.kill()
            for process in descendants:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def status_of(url: str) -> int:
    """The status of a GET, or 0 if nothing answers."""
    command = ["curl", "--silent", "--noproxy", "*", "--output", "/dev/null", "--write-out", "%{http_code}", url]
    return int(subprocess.run(command, capture_output=True, timeout=PATIENCE).stdout)

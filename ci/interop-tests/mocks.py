"""The suite's mocks, as `agentd-conformance mock` runs them."""

import re
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from conftest import PATIENCE, eventually


class Mocks:
    def __init__(self, process: subprocess.Popen[str], log: Path) -> None:
        self.process, self.log = process, log
        eventually("the mocks", lambda: "Type a step" in log.read_text())
        self.origin = self.printed("model").removesuffix("/v1/chat/completions")

    def printed(self, label: str) -> str:
        return str(re.findall(rf"{label}: +(\S+)", self.log.read_text())[0])

    def update(self) -> None:
        done = self.log.read_text().count("updates file:")
        self.type('{ update = "inbox" }')
        eventually("the update", lambda: self.log.read_text().count("updates file:") > done)

    def script(self, replies: str) -> None:
        self.type(f"{{ script = {{ model-call = [{replies}] }} }}")
        # Steps are taken in order, and this one shows in the log once it has taken effect.
        self.update()

    def type(self, step: str) -> None:
        print(step, file=self.process.stdin, flush=True)

    def steps(self) -> list[int]:
        return [int(step) for step in re.findall(r"call \d+: step (\d+)", self.log.read_text())]

    def complaints(self) -> list[str]:
        return re.findall(r"complaint about .*?: (.*)", self.log.read_text())


@contextmanager
def running_mocks(folder: Path, era: str = "2025") -> Iterator[Mocks]:
    log, command = folder / "mocks.log", ["agentd-conformance", "mock", "--era", era]
    with log.open("w") as out, subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out, text=True) as process:
        try:
            yield Mocks(process, log)
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(PATIENCE)
            print(log.read_text())

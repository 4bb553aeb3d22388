"""The daemon as a client of llama.cpp's server, with a real model that always takes its likeliest token."""

import json
import os
import subprocess
from collections.abc import Iterator

import pytest

from conftest import CONDA_BIN, HERE, NOTES, NOTES_SERVER, PATIENCE, Daemon, events_in, eventually
from services import free_ports, running, status_of

KEY = "the-right-key"
QUESTION = "What is the capital of France?"


@pytest.fixture(scope="module")
def llama(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """The server's URL. It has the model under two names, and loads each when it is first asked for."""
    folder = tmp_path_factory.mktemp("llama")
    presets = folder / "models.ini"
    presets.write_text("".join(f"[{name}]\nmodel = {HERE / 'model.gguf'}\n" for name in ["first", "second"]))
    [port] = free_ports(1)
    options = f"--host 127.0.0.1 --port {port} --api-key {KEY} --offline --no-webui"
    options += " --temp 0 --ctx-size 2048 --parallel 1 --threads 1"
    command = [str(CONDA_BIN / "llama-server"), "--models-preset", str(presets), *options.split()]
    with running(command, env=os.environ | {"LLAMA_CACHE": str(folder)}):
        url = f"http://127.0.0.1:{port}"
        eventually("llama-server", lambda: status_of(f"{url}/health") == 200)
        yield url


@pytest.mark.parametrize("dialect", ["openai", "anthropic"])
def test_once_prints_the_answer(llama: str, dialect: str) -> None:
    result = once(llama, f"--intelligence-dialect={dialect}")
    assert (result.returncode, result.stdout) == (0, "The capital of France is Paris.\n"), result.stderr
    assert not events_in(result.stderr, "intel.incomplete")


@pytest.mark.parametrize(("dialect", "reason"), [("openai", "length"), ("anthropic", "max_tokens")])
def test_once_prints_a_cut_off_answer_with_a_warning_and_exits_3(llama: str, dialect: str, reason: str) -> None:
    result = once(llama, f"--intelligence-dialect={dialect}", "--max-output-tokens=3")
    assert (result.returncode, result.stdout) == (3, "The capital of\n"), result.stderr
    [warning] = events_in(result.stderr, "intel.incomplete")
    assert (warning["level"], warning["reason"]) == ("warn", reason)


def test_the_update_that_met_a_wrong_key_is_handled_once_the_key_rotates(llama: str, daemon: Daemon) -> None:
    key, next_key = daemon.folder / "key", daemon.folder / "key.new"
    key.write_text("a-wrong-key")
    daemon.model_url = llama
    # The first read of a subscription counts as an update, and this resource never has another.
    config = {"model": "first", "mcp_servers": [NOTES_SERVER], "subscribe": [NOTES]}
    daemon.start(config, "--intelligence-token-file=key", f"--instruction={QUESTION}")
    refused = eventually("the refused run", lambda: daemon.events("run.end"))[0]
    assert "401: Invalid API Key" in refused["error"]
    assert not daemon.answers()

    next_key.write_text(KEY)
    next_key.replace(key)
    eventually("the answer", lambda: "Paris" in daemon.answers())
    assert not daemon.events("config.reload_requested")


def test_a_reload_makes_the_server_load_another_model(llama: str, daemon: Daemon) -> None:
    daemon.model_url = llama
    daemon.start({"model": "first"}, f"--intelligence-token={KEY}")
    assert "Paris" in daemon.ask(QUESTION)
    assert loaded_models(llama) == {"first"}

    daemon.sighup({"model": "second"})
    assert "Paris" in daemon.ask(QUESTION)
    assert "second" in loaded_models(llama)


def once(url: str, *flags: str) -> subprocess.CompletedProcess[str]:
    command = ["agentd", f"--intelligence={url}", f"--intelligence-token={KEY}", "--model=first", *flags]
    return subprocess.run([*command, f"--instruction={QUESTION}"], capture_output=True, text=True, timeout=PATIENCE)


def loaded_models(url: str) -> set[str]:
    listing = subprocess.check_output(["curl", "--silent", "--fail", "--noproxy", "*", f"{url}/models"])
    return {model["id"] for model in json.loads(listing)["data"] if model["status"]["value"] == "loaded"}

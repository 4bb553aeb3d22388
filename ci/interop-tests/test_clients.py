"""Real clients of the daemon's control surface and metrics."""

import asyncio
import json
import subprocess
import warnings
from pathlib import Path

from mcp import Client
from mcp.types import ResourceUpdatedNotification, TextResourceContents

from certificates import issue
from conftest import PATIENCE, Daemon

EFFECTIVE = "agent://config/effective"


async def model_of(client: Client) -> str:
    [content] = (await client.read_resource(EFFECTIVE)).contents
    assert isinstance(content, TextResourceContents)
    return str(json.loads(content.text)["model"])


def test_the_python_client_reads_and_listens_in_the_stateless_era(daemon: Daemon) -> None:
    async def scenario() -> None:
        async with Client(daemon.url) as client, client.listen(resource_subscriptions=[EFFECTIVE]) as updates:
            assert len((await client.list_resources()).resources) == 3
            assert not (await client.call_tool("subagent.spawn", {"instruction": "hello"})).is_error
            assert await model_of(client) == "old"
            daemon.sighup({"model": "new"})
            await anext(updates)
            assert await model_of(client) == "new"

    daemon.start({"model": "old"})
    asyncio.run(asyncio.wait_for(scenario(), PATIENCE))


def test_the_python_client_reads_and_subscribes_in_the_session_era(daemon: Daemon) -> None:
    async def scenario() -> None:
        updates: list[object] = []

        async def keep(message: object) -> None:
            updates.extend([message] if isinstance(message, ResourceUpdatedNotification) else [])

        async with Client(daemon.url, mode="legacy", message_handler=keep) as client:
            with warnings.catch_warnings(action="ignore"):
                await client.subscribe_resource(EFFECTIVE)
            # The client opens its event stream in the background, so reload until it hears of one.
            while not updates:
                await asyncio.to_thread(daemon.sighup, {"model": "new"})
            assert await model_of(client) == "new"

    daemon.start({"model": "old"})
    asyncio.run(asyncio.wait_for(scenario(), PATIENCE))


def test_the_typescript_client_reads_and_subscribes(daemon: Daemon) -> None:
    daemon.start({})
    printed = subprocess.check_output(["node", Path(__file__).parent / "client.js", daemon.url], timeout=PATIENCE)
    assert json.loads(printed) == [0, 1]


def test_curl_reloads_over_mutual_tls_and_a_stranger_cannot(daemon: Daemon) -> None:
    for name, issuer in [("ca", None), ("stranger", None), ("server", "ca"), ("client", "ca")]:
        issue(daemon.folder, name, issuer)
    daemon.start({}, "--serve-cert=server.crt", "--serve-key=server.key", "--serve-client-ca=ca.crt", scheme="https")
    daemon.write({"model": "new"})

    assert daemon.curl("a2a.Reload", {}, "--cacert", "ca.crt").returncode != 0
    assert daemon.curl("a2a.Reload", {}, *credentials("stranger")).returncode != 0
    result = json.loads(daemon.curl("a2a.Reload", {}, *credentials("client")).stdout)["result"]
    assert (result["changed"], result["generation"]) == (["model"], 1)


def test_promtool_accepts_the_metrics(daemon: Daemon) -> None:
    daemon.start({})
    daemon.sighup({"model": "new"})
    metrics = subprocess.check_output(["curl", "--silent", "--fail", "--noproxy", "*", daemon.metrics_url])
    assert b'agent_config_reload_total{result="applied"} 1\n' in metrics
    subprocess.run(["promtool", "check", "metrics"], input=metrics, check=True)


def credentials(name: str) -> list[str]:
    return ["--cacert", "ca.crt", "--cert", f"{name}.crt", "--key", f"{name}.key"]

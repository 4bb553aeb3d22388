"""The official MCP SDKs as clients of the suite's mock servers."""

import asyncio
import subprocess
import warnings
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp.types import ResourceUpdatedNotification

from conftest import PATIENCE
from mocks import Mocks, running_mocks

URI = "file:///inbox/today"
RESULT = "found-by-inbox-lookup"
FORMS = ["command", "endpoint"]


async def use_the_server(mocks: Mocks, form: str, era: str) -> None:
    address, updated = mocks.printed(form), asyncio.Event()

    async def note(message: object) -> None:
        if isinstance(message, ResourceUpdatedNotification):
            updated.set()

    # The client finds the era by itself.
    server = address if form == "endpoint" else StdioServerParameters(command=address)
    async with Client(server, message_handler=note) as client:
        [tool] = (await client.list_tools()).tools
        assert RESULT in str(await client.call_tool(tool.name, {"query": "jars"}))
        if era == "2026":
            async with client.listen(resource_subscriptions=[URI]) as updates:
                mocks.update()
                await anext(updates)
        else:
            with warnings.catch_warnings(action="ignore"):
                await client.subscribe_resource(URI)
            mocks.update()
            await updated.wait()
        assert "revision-1-of-inbox" in str(await client.read_resource(URI))


@pytest.mark.parametrize("era", ["2025", "2026"])
@pytest.mark.parametrize("form", FORMS)
def test_the_python_client_is_served_without_a_complaint(tmp_path: Path, form: str, era: str) -> None:
    with running_mocks(tmp_path, era) as mocks:
        asyncio.run(asyncio.wait_for(use_the_server(mocks, form, era), PATIENCE))
        assert mocks.complaints() == []


@pytest.mark.parametrize("form", FORMS)
def test_the_typescript_client_is_served_without_a_complaint(tmp_path: Path, form: str) -> None:
    with running_mocks(tmp_path) as mocks:
        command = ["node", str(Path(__file__).parent / "server_client.js"), mocks.printed(form), URI]
        printed = subprocess.check_output(command, text=True, timeout=PATIENCE)
        assert RESULT in printed
        assert "revision-0-of-inbox" in printed
        assert mocks.complaints() == []

"""A server made with the official Python SDK: over stdio, or over HTTP on the port given."""

import sys
from typing import Annotated

from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field

server = MCPServer("notes")
notes = ["first"]


@server.resource("notes://latest")
def latest() -> str:
    return f"note: {notes[-1]}"


@server.tool()
async def add_note(text: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Text"})], ctx: Context) -> str:
    notes.append(text)
    await ctx.notify_resource_updated("notes://latest")
    return "added"


if len(sys.argv) > 1:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    server.run("stdio")

// The official TypeScript client, at a mock server's command or endpoint: subscribes, and calls the
// tool. Prints the tool's result and the resource.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [address, uri] = process.argv.slice(2);
const transport = address.startsWith("http")
  ? new StreamableHTTPClientTransport(new URL(address))
  : new StdioClientTransport({ command: address });
const client = new Client({ name: "interop", version: "1" });

await client.connect(transport);
await client.subscribeResource({ uri });
const [tool] = (await client.listTools()).tools;
const result = await client.callTool({ name: tool.name, arguments: { query: "jars" } });
console.log(JSON.stringify([result.content, (await client.readResource({ uri })).contents]));
if (transport instanceof StreamableHTTPClientTransport) await transport.terminateSession();
await client.close();

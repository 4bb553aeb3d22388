// The official TypeScript client: reads the effective config, subscribes to it, reloads the
// daemon, and reads it again once told of the update. Prints both generations.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ResourceUpdatedNotificationSchema, ResultSchema } from "@modelcontextprotocol/sdk/types.js";

const uri = "agent://config/effective";
const client = new Client({ name: "interop", version: "1" });

async function generation(): Promise<number> {
  const [content] = (await client.readResource({ uri })).contents;
  return JSON.parse("text" in content ? content.text : "").generation;
}

// The client opens its event stream in the background, and an update sent before then is lost.
let onStream: () => void;
const streaming = new Promise<void>((resolve) => (onStream = resolve));
async function watchedFetch(url: string | URL, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  if (init?.method === "GET") onStream();
  return response;
}

const updated = new Promise((resolve) => client.setNotificationHandler(ResourceUpdatedNotificationSchema, resolve));
await client.connect(new StreamableHTTPClientTransport(new URL(process.argv[2]), { fetch: watchedFetch }));
await Promise.all([streaming, client.subscribeResource({ uri })]);
const before = await generation();
await client.request({ method: "a2a.Reload" }, ResultSchema);
await updated;
console.log(JSON.stringify([before, await generation()]));
await client.close();

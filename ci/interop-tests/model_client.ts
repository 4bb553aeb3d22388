// The official OpenAI and Anthropic SDKs: a tool call and its result, in the API given, streamed or
// not. Prints the arguments that were asked for, the answer, and the tokens of each step.
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";

const [origin, api] = process.argv.slice(2);
const streams = process.argv[4] === "true";
const openai = new OpenAI({ baseURL: `${origin}/v1`, apiKey: "any", maxRetries: 0 });
const anthropic = new Anthropic({ baseURL: origin, apiKey: "any", maxRetries: 0 });

const [model, name] = ["m", "lookup_inbox"];
const schema = { type: "object" as const, properties: { query: { type: "string" } } };
const task = { role: "user" as const, content: "Go." };

async function chat(): Promise<unknown[]> {
  const history: OpenAI.ChatCompletionMessageParam[] = [task];
  const tools = [{ type: "function" as const, function: { name, parameters: schema } }];
  const request = { model, messages: history, tools };
  const step = (): Promise<OpenAI.ChatCompletion> =>
    streams
      ? openai.chat.completions.stream({ ...request, stream_options: { include_usage: true } }).finalChatCompletion()
      : openai.chat.completions.create(request);
  const first = await step();
  const call = first.choices[0].message.tool_calls?.[0];
  if (call?.type !== "function") throw new Error("no tool call");
  history.push(first.choices[0].message, { role: "tool", tool_call_id: call.id, content: "Ten." });
  const second = await step();
  const tokens = [first, second].map(({ usage }) => usage?.total_tokens);
  return [JSON.parse(call.function.arguments), second.choices[0].message.content, tokens];
}

async function responses(): Promise<unknown[]> {
  const tools = [{ type: "function" as const, name, parameters: schema, strict: false }];
  const step = (input: OpenAI.Responses.ResponseInput, previous?: string): Promise<OpenAI.Responses.Response> => {
    const request = { model, tools, input, previous_response_id: previous };
    return streams ? openai.responses.stream(request).finalResponse() : openai.responses.create(request);
  };
  const first = await step([task]);
  const [call] = first.output;
  if (call.type !== "function_call") throw new Error("no tool call");
  const second = await step([{ type: "function_call_output", call_id: call.call_id, output: "Ten." }], first.id);
  return [JSON.parse(call.arguments), second.output_text, [first, second].map(({ usage }) => usage?.total_tokens)];
}

async function messages(): Promise<unknown[]> {
  const history: Anthropic.MessageParam[] = [task];
  const request = { model, max_tokens: 99, messages: history, tools: [{ name, input_schema: schema }] };
  const step = (): Promise<Anthropic.Message> =>
    streams ? anthropic.messages.stream(request).finalMessage() : anthropic.messages.create(request);
  const first = await step();
  const [call] = first.content;
  if (call.type !== "tool_use") throw new Error("no tool call");
  history.push(
    { role: "assistant", content: [call] },
    { role: "user", content: [{ type: "tool_result", tool_use_id: call.id, content: "Ten." }] },
  );
  const second = await step();
  const [answer] = second.content;
  const tokens = [first, second].map(({ usage }) => usage.input_tokens + usage.output_tokens);
  return [call.input, answer.type === "text" && answer.text, tokens];
}

const roundTrips: Record<string, () => Promise<unknown[]>> = { chat, responses, messages };
console.log(JSON.stringify(await roundTrips[api]()));

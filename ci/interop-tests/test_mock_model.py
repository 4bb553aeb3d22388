"""The official OpenAI and Anthropic SDKs as clients of the suite's mock model."""

import json
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import anthropic
import openai
import pytest
from openai.types.responses import Response

from conftest import PATIENCE, Json
from mocks import Mocks, running_mocks

TOOL = "lookup_inbox"
SCHEMA: Json = {"type": "object", "properties": {"query": {"type": "string"}}}
TASK: Any = {"role": "user", "content": "Go."}
ASK = '{ tool = "inbox", tokens = 31, arguments = { query = "größe \\"3\\"" } }'
# The arguments that were asked for, the answer, and the tokens of each step.
EXPECTED = [{"query": 'größe "3"'}, "The marmalade figures are up.", [31, 10]]

RoundTrip = Callable[[Mocks, bool], list[object]]


@pytest.fixture
def mocks(tmp_path: Path) -> Iterator[Mocks]:
    with running_mocks(tmp_path) as mocks:
        yield mocks


def openai_of(mocks: Mocks) -> openai.OpenAI:
    """It checks each reply against the SDK's own types."""
    return openai.OpenAI(base_url=f"{mocks.origin}/v1", api_key="any", max_retries=0, _strict_response_validation=True)


def chat(mocks: Mocks, streams: bool) -> list[object]:
    api, messages = openai_of(mocks).chat.completions, [TASK]
    tools: Any = [{"type": "function", "function": {"name": TOOL, "parameters": SCHEMA}}]

    def step() -> Any:  # noqa: ANN401
        if not streams:
            return api.create(model="m", messages=messages, tools=tools)
        with api.stream(model="m", messages=messages, tools=tools, stream_options={"include_usage": True}) as stream:
            return stream.get_final_completion()

    first = step()
    [call] = first.choices[0].message.tool_calls
    messages += [first.choices[0].message, {"role": "tool", "tool_call_id": call.id, "content": "Ten."}]
    second = step()
    tokens = [reply.usage.total_tokens for reply in (first, second)]
    return [json.loads(call.function.arguments), second.choices[0].message.content, tokens]


def respond(mocks: Mocks, streams: bool, request: Json) -> Response:
    api = openai_of(mocks).responses
    tools = [{"type": "function", "name": TOOL, "parameters": SCHEMA, "strict": False}]
    request = {"model": "m", "instructions": "Be brief.", "tools": tools, **request}
    if not streams:
        response: Response = api.create(**request)
        return response
    with api.stream(**request) as stream:
        return stream.get_final_response()


def responses(second_request: Callable[[Response, Json], Json]) -> RoundTrip:
    def round_trip(mocks: Mocks, streams: bool) -> list[object]:
        first = respond(mocks, streams, {"input": "Go."})
        [call] = first.output
        assert call.type == "function_call"
        output = {"type": "function_call_output", "call_id": call.call_id, "output": "Ten."}
        second = respond(mocks, streams, second_request(first, output))
        tokens = [reply.usage and reply.usage.total_tokens for reply in (first, second)]
        return [json.loads(call.arguments), second.output_text, tokens]

    return round_trip


def messages(mocks: Mocks, streams: bool) -> list[object]:
    client = anthropic.Anthropic(base_url=mocks.origin, api_key="any", max_retries=0, _strict_response_validation=True)
    history = [TASK]
    tools: Any = [{"name": TOOL, "input_schema": SCHEMA}]

    def step() -> anthropic.types.Message:
        if not streams:
            return client.messages.create(model="m", max_tokens=99, messages=history, tools=tools)
        with client.messages.stream(model="m", max_tokens=99, messages=history, tools=tools) as stream:
            return stream.get_final_message()

    first = step()
    [call] = first.content
    assert call.type == "tool_use"
    result = {"type": "tool_result", "tool_use_id": call.id, "content": "Ten."}
    history += [{"role": "assistant", "content": first.content}, {"role": "user", "content": [result]}]
    assert client.messages.count_tokens(model="m", messages=history).input_tokens > 0
    second = step()
    [answer] = second.content
    assert answer.type == "text"
    return [
        call.input,
        answer.text,
        [reply.usage.input_tokens + reply.usage.output_tokens for reply in (first, second)],
    ]


def node(api: str) -> RoundTrip:
    def round_trip(mocks: Mocks, streams: bool) -> list[object]:
        command = ["node", str(Path(__file__).parent / "model_client.js"), mocks.origin, api, json.dumps(streams)]
        return list(json.loads(subprocess.check_output(command, timeout=PATIENCE)))

    return round_trip


ROUND_TRIPS: dict[str, RoundTrip] = {
    "python-chat": chat,
    "python-messages": messages,
    "python-responses-whole": responses(lambda first, output: {"input": [TASK, *first.output, output]}),
    "python-responses-stored": responses(lambda first, output: {"input": [output], "previous_response_id": first.id}),
    "python-responses-referred": responses(
        lambda first, output: {"input": [TASK, {"type": "item_reference", "id": first.output[0].id}, output]}
    ),
    **{f"node-{api}": node(api) for api in ("chat", "messages", "responses")},
}


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("client", ROUND_TRIPS)
def test_an_sdk_calls_a_tool_and_counts_tokens_without_a_complaint(mocks: Mocks, client: str, streams: bool) -> None:
    mocks.script(ASK)
    assert ROUND_TRIPS[client](mocks, streams) == EXPECTED
    assert mocks.steps() == [1, 2]
    assert mocks.complaints() == []


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize(
    ("client", "error", "kind"),
    [
        ("python-chat", openai.RateLimitError, "rate_limit_exceeded"),
        ("python-responses-whole", openai.RateLimitError, "rate_limit_exceeded"),
        ("python-messages", anthropic.RateLimitError, "rate_limit_error"),
    ],
)
def test_an_error_has_its_apis_form(
    mocks: Mocks, client: str, error: type[Exception], kind: str, streams: bool
) -> None:
    mocks.script('{ status = 429, message = "slow down" }')
    with pytest.raises(error, match="slow down") as raised:
        ROUND_TRIPS[client](mocks, streams)
    assert kind in json.dumps(vars(raised.value)["body"])


def test_a_streams_usage_comes_alone_and_its_arguments_in_pieces(mocks: Mocks) -> None:
    mocks.script('{ tool-name = "any" }')
    api = openai_of(mocks).chat.completions
    *chunks, last = api.create(model="m", messages=[TASK], stream=True, stream_options={"include_usage": True})
    assert (last.choices, last.usage and last.usage.total_tokens) == ([], 10)
    assert not any(chunk.usage for chunk in chunks)
    assert sum(bool(chunk.choices[0].delta.tool_calls) for chunk in chunks) > 2


CALL: Json = {"type": "function_call", "call_id": "c", "name": TOOL, "arguments": "{}"}
OUTPUT: Json = {"type": "function_call_output", "call_id": "c", "output": "Ten."}


@pytest.mark.parametrize(
    ("request_body", "complaint"),
    [
        ({"input": []}, "it has no input"),
        ({"input": [{"role": "tool", "content": "Ten."}]}, "a message has a role that the API lacks"),
        (
            {"input": "Go.", "tools": [{"type": "function", "function": {"name": TOOL}}]},
            "a tool lacks its type or name",
        ),
        ({"input": [CALL]}, 'the tool call "c" is left unanswered'),
        ({"input": [CALL, OUTPUT | {"call_id": None}]}, "a tool's result has no call_id"),
        ({"input": [CALL | {"arguments": {}}, OUTPUT]}, "a tool call's arguments are not a string"),
        ({"input": [CALL, OUTPUT | {"output": 10}]}, "a tool's result is neither a string nor a list of parts"),
        ({"input": "More.", "previous_response_id": "resp_1"}, "it refers to resp_1, which was not stored"),
    ],
)
def test_a_bad_responses_request_is_served_with_one_complaint(mocks: Mocks, request_body: Json, complaint: str) -> None:
    api = openai.OpenAI(base_url=f"{mocks.origin}/v1", api_key="any").responses
    assert api.create(model="m", input="Go.", store=False).id == "resp_1"
    assert api.create(model="m", **request_body).output_text == EXPECTED[1]
    assert mocks.complaints() == [complaint]

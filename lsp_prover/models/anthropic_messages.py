"""The `anthropic` provider: the Messages API, streamed, with prompt caching."""

import json
import re
from contextlib import suppress
from itertools import groupby
from typing import Any

import anthropic
import httpx2

from lsp_prover.models import failures
from lsp_prover.models.messages import Message, Meter, Prompt, Reply, Request, Stop, ToolCall, Usage

ERRORS = (anthropic.AnthropicError, httpx2.HTTPError)

_NO_ADAPTIVE_THINKING = re.compile(r"claude-(3|[a-z]+-4(-[015])?(-\d{8})?$)")
_STOPS = {"max_tokens": Stop.CUT_OFF, "refusal": Stop.REFUSED}


def connect(model: str) -> anthropic.AsyncAnthropic:
    try:
        client = anthropic.AsyncAnthropic(max_retries=0)
    except anthropic.CredentialsError:
        raise failures.no_key(model) from None
    if not (client.api_key or client.auth_token or client.credentials):
        raise failures.no_key(model)
    _ = client.messages  # The SDK imports this on first use, which must not happen on the event loop.
    return client


async def stream(client: anthropic.AsyncAnthropic, request: Request, meter: Meter) -> Reply:
    cached = {"type": "ephemeral"}
    options: dict[str, Any] = {
        "model": request.model_name,
        "max_tokens": request.max_output_tokens,
        # The first mark is shared by every worker in a role; the second follows this conversation.
        "system": [{"type": "text", "text": request.system, "cache_control": cached}],
        "cache_control": cached,
        "messages": [
            {
                "role": "assistant" if is_reply else "user",
                "content": [block for message in some for block in _blocks(message, request.model)],
            }
            for is_reply, some in groupby(request.messages, lambda message: isinstance(message, Reply))
        ],
    }
    if request.tools:
        options["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
            for tool in request.tools
        ]
    if not _NO_ADAPTIVE_THINKING.match(request.model_name):
        options |= {"thinking": {"type": "adaptive"}, "output_config": {"effort": request.effort}}
    async with client.messages.stream(**options) as events:
        meter.started = True
        try:
            async for _ in events:
                meter.events += 1
        except ValueError:
            said = f"{request.model} wrote a tool call that is not JSON. Try again, or use another model."
            raise failures.Outage("malformed-call", said, retry_after=0) from None
        if not meter.events or (message := events.current_message_snapshot).stop_reason is None:
            raise failures.cut_stream(request.model)
    used = message.usage
    read, written = used.cache_read_input_tokens or 0, used.cache_creation_input_tokens or 0
    full = message.stop_reason == "model_context_window_exceeded"
    return Reply(
        request.model,
        "".join(block.text for block in message.content if block.type == "text"),
        tuple(ToolCall(b.id, b.name, json.dumps(b.input)) for b in message.content if b.type == "tool_use"),
        Stop.CUT_OFF if full else _STOPS.get(message.stop_reason, Stop.COMPLETE),
        Usage(used.input_tokens + read + written, used.output_tokens, read, written),
        tuple(
            block.model_dump(mode="json", exclude_none=True, exclude={"parsed_output"})
            for block in message.content
            if block.type != "text" or block.text.strip()
        ),
    )


def _blocks(message: Message, model: str) -> list[dict[str, Any]]:
    if isinstance(message, Prompt):
        return [{"type": "text", "text": message.text}]
    if not isinstance(message, Reply):
        return [{"type": "tool_result", "tool_use_id": message.call, "content": message.text}]
    if message.model == model and message.native:
        return list(message.native)
    blocks: list[dict[str, Any]] = [{"type": "text", "text": message.text.strip() or "…"}]
    for call in message.calls:
        arguments = {}
        with suppress(ValueError, TypeError):
            arguments = dict(json.loads(call.arguments))
        blocks.append({"type": "tool_use", "id": call.id, "name": call.name, "input": arguments})
    return blocks

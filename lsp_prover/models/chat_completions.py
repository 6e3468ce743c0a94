"""The `local` provider: Chat Completions, streamed, at the address that the user gave and no other."""

import json
import os
import uuid
from collections import defaultdict
from typing import Any

import httpx2
import openai

from lsp_prover.models import failures
from lsp_prover.models.messages import Message, Meter, Prompt, Reply, Request, Stop, ToolCall, Usage

ERRORS = (openai.OpenAIError, httpx2.HTTPError, ValueError)

_STOPS = {"length": Stop.CUT_OFF, "content_filter": Stop.REFUSED}


def connect(model: str) -> openai.AsyncOpenAI:
    if not (address := os.environ.get("OPENAI_BASE_URL", "").strip()):
        said = (
            f"{model} needs a server. Set OPENAI_BASE_URL to its address, such as http://localhost:8080/v1."
        )
        raise failures.ModelFailure("no-endpoint", said)
    key = os.environ.get("OPENAI_API_KEY") or "none"
    client = openai.AsyncOpenAI(base_url=address, api_key=key, max_retries=0)
    _ = client.chat.completions  # The SDK imports this on first use, which must not happen on the event loop.
    return client


async def stream(client: openai.AsyncOpenAI, request: Request, meter: Meter) -> Reply:
    options: dict[str, Any] = {
        "model": request.model_name,
        "max_tokens": request.max_output_tokens,
        "messages": [{"role": "system", "content": request.system}, *map(_turn, request.messages)],
        "stream_options": {"include_usage": True},
    }
    if request.tools:
        options["tools"] = [
            {
                "type": "function",
                "function": {"name": tool.name, "description": tool.description, "parameters": tool.schema},
            }
            for tool in request.tools
        ]
    text, finish, usage = "", "", Usage()
    calls: defaultdict[int, dict[str, str]] = defaultdict(lambda: {"id": "", "name": "", "arguments": ""})
    async with await client.chat.completions.create(stream=True, **options) as chunks:
        meter.started = True
        async for chunk in chunks:
            meter.events += 1
            if used := chunk.usage:
                read = getattr(used.prompt_tokens_details, "cached_tokens", 0) or 0
                usage = Usage(used.prompt_tokens, used.completion_tokens, read)
            for choice in chunk.choices or ():
                text += choice.delta.content or ""
                finish = "content_filter" if choice.delta.refusal else finish or choice.finish_reason or ""
                for piece in choice.delta.tool_calls or ():
                    call = calls[piece.index]
                    call["id"] = piece.id or call["id"] or f"call_{uuid.uuid4().hex[:12]}"
                    if piece.function:
                        call["name"] = piece.function.name or call["name"]
                        call["arguments"] += piece.function.arguments or ""
    if not finish:
        raise failures.cut_stream(request.model)
    made = tuple(ToolCall(**call) for call in calls.values())
    return Reply(request.model, text, made, _STOPS.get(finish, Stop.COMPLETE), usage)


def _turn(message: Message) -> dict[str, Any]:
    if isinstance(message, Prompt):
        return {"role": "user", "content": message.text}
    if not isinstance(message, Reply):
        return {"role": "tool", "tool_call_id": message.call, "content": message.text}
    calls = [
        {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": _parsable(call)}}
        for call in message.calls
    ]
    return {"role": "assistant", "content": message.text} | ({"tool_calls": calls} if calls else {})


def _parsable(call: ToolCall) -> str:
    """Servers parse earlier calls to fill their chat template, and refuse a request with a broken one."""
    try:
        json.loads(call.arguments)
    except ValueError:
        return "{}"
    return call.arguments

"""The `openai` provider: the Responses API, streamed, with nothing stored at the provider."""

import hashlib
import os
from typing import Any

import httpx2
import openai
from openai.types.responses import Response

from lsp_prover.models import failures
from lsp_prover.models.messages import Message, Meter, Prompt, Reply, Request, Stop, ToolCall, Usage

ERRORS = (openai.OpenAIError, httpx2.HTTPError, ValueError)


def connect(model: str) -> openai.AsyncOpenAI:
    if not os.environ.get("OPENAI_API_KEY"):
        raise failures.no_key(model)
    client = openai.AsyncOpenAI(max_retries=0)
    _ = client.responses  # The SDK imports this on first use, which must not happen on the event loop.
    return client


async def stream(client: openai.AsyncOpenAI, request: Request, meter: Meter) -> Reply:
    options: dict[str, Any] = {
        "model": request.model_name,
        "max_output_tokens": request.max_output_tokens,
        "instructions": request.system,
        "input": [item for message in request.messages for item in _items(message, request.model)],
        "prompt_cache_key": hashlib.sha256(request.system.encode()).hexdigest()[:32],
        "tools": [
            {
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.schema,
                "strict": False,
            }
            for tool in request.tools
        ],
    }
    if request.model_name.startswith("gpt-4"):
        options["max_output_tokens"] = min(request.max_output_tokens, 16_000)
    else:
        options |= {"reasoning": {"effort": request.effort}, "include": ["reasoning.encrypted_content"]}
    async with await client.responses.create(stream=True, store=False, **options) as events:
        meter.started = True
        async for event in events:
            meter.events += 1
            if event.type == "error":
                raise failures.from_status(request.model, 200, event.code or "", event.message)
            if event.type in ("response.completed", "response.incomplete", "response.failed"):
                return _reply(request.model, event.response)
    raise failures.cut_stream(request.model)


def _reply(model: str, response: Response) -> Reply:
    if response.error:
        raise failures.from_status(model, 200, response.error.code, response.error.message)
    parts = [part for item in response.output if item.type == "message" for part in item.content]
    reason = response.incomplete_details and response.incomplete_details.reason
    stop = Stop.COMPLETE if response.status == "completed" else Stop.CUT_OFF
    if reason == "content_filter" or any(part.type == "refusal" for part in parts):
        stop = Stop.REFUSED
    usage = Usage()
    if used := response.usage:
        read, written = (
            getattr(used.input_tokens_details, name, 0) or 0
            for name in ("cached_tokens", "cache_write_tokens")
        )
        usage = Usage(used.input_tokens, used.output_tokens, read, written)
    return Reply(
        model,
        response.output_text,
        tuple(ToolCall(i.call_id, i.name, i.arguments) for i in response.output if i.type == "function_call"),
        stop,
        usage,
        tuple(item.to_dict(mode="json", exclude_none=True) for item in response.output),
    )


def _items(message: Message, model: str) -> list[dict[str, Any]]:
    if isinstance(message, Prompt):
        return [{"role": "user", "content": message.text}]
    if not isinstance(message, Reply):
        return [{"type": "function_call_output", "call_id": message.call, "output": message.text}]
    if message.model == model and message.native:
        return list(message.native)
    calls = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.calls
    ]
    return [{"role": "assistant", "content": message.text or "…"}, *calls]

"""A model server on loopback, in all three wire formats. A function decides what it answers."""

import contextlib
import json
import threading
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from typing import Any, Literal, Self

Json = dict[str, Any]


@dataclass(frozen=True)
class Answer:
    text: str = ""
    calls: tuple[tuple[str, Json | str], ...] = ()
    """Tools with their arguments. A string is sent as it is, valid JSON or not."""
    end: Literal["complete", "length", "refusal", "cut", "overloaded"] = "complete"
    status: int = 200
    input_tokens: int | None = None
    """Unset: one for every four bytes of the request."""
    output_tokens: int = 50
    cached_tokens: int = 0

    def __add__(self, other: "Answer") -> "Answer":
        return replace(self, text=self.text + other.text, calls=self.calls + other.calls)


@dataclass(frozen=True)
class Seen:
    """A request as it arrived."""

    path: str
    headers: dict[str, str]
    body: Json

    @property
    def system(self) -> str:
        return _text(self.body.get("system") or self.body.get("instructions") or self.body["messages"][0])

    @property
    def role(self) -> str:
        """The first line of the system prompt, without its `#`."""
        return self.system.partition("\n")[0].lstrip("# ").lower()

    @property
    def messages(self) -> list[tuple[str, str]]:
        """Pairs of `user`, `assistant` or `tool`, and the text."""
        items = self.body.get("input") or self.body["messages"]
        parts = []
        for item in items:
            is_joined = item.get("role") == "user" and isinstance(item["content"], list)
            parts += [{"role": "user"} | block for block in item["content"]] if is_joined else [item]
        return [(_sender(part), _text(part)) for part in parts if part.get("role") != "system"]

    @property
    def heading(self) -> str:
        """The first line of the task."""
        return self.messages[0][1].partition("\n")[0]

    @property
    def last(self) -> str:
        return self.messages[-1][1]

    @property
    def text(self) -> str:
        return "\n".join([self.system, *(text for _, text in self.messages)])

    @property
    def turn(self) -> int:
        """How many replies the conversation already holds."""
        senders = [sender for sender, _ in self.messages]
        return sum(a == "assistant" != b for a, b in pairwise(senders))

    @property
    def output_limit(self) -> int:
        return int(self.body.get("max_tokens") or self.body["max_output_tokens"])


class LoopbackModel:
    def __init__(self, answer: Callable[[Seen], Answer], port: int = 0) -> None:
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                raw = self.rfile.read(int(self.headers["content-length"]))
                with contextlib.suppress(ConnectionError, json.JSONDecodeError):
                    seen = Seen(self.path, {k.lower(): v for k, v in self.headers.items()}, json.loads(raw))
                    given = answer(seen)
                    if given.input_tokens is None:
                        given = replace(given, input_tokens=len(raw) // 4)
                    _send(
                        self, seen, replace(given, output_tokens=min(given.output_tokens, seen.output_limit))
                    )

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()


def _send(handler: BaseHTTPRequestHandler, seen: Seen, answer: Answer) -> None:
    handler.send_response(answer.status)
    handler.send_header("content-type", "text/event-stream" if answer.status == 200 else "application/json")
    handler.send_header("retry-after", "0")
    handler.end_headers()
    if answer.status != 200:
        handler.wfile.write(json.dumps({"type": "error", "error": {"message": answer.text}}).encode())
        return
    formats = {"messages": _messages, "responses": _responses, "completions": _completions}
    calls = [
        (f"call_{uuid.uuid4().hex[:8]}", name, given if isinstance(given, str) else json.dumps(given))
        for name, given in answer.calls
    ]
    events = list(formats[seen.path.rpartition("/")[2]](answer, calls))
    if answer.end in ("cut", "overloaded"):
        events = events[:-2]
    if answer.end == "overloaded":
        events.append({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
    for event in events:
        name = f"event: {event['type']}\n" if "type" in event else ""
        handler.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())


def _messages(answer: Answer, calls: list[tuple[str, str, str]]) -> Iterator[Json]:
    fresh = (answer.input_tokens or 0) - answer.cached_tokens
    usage = {"input_tokens": fresh, "cache_read_input_tokens": answer.cached_tokens, "output_tokens": 1}
    message = {"id": "msg", "type": "message", "role": "assistant", "model": "m", "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage}}
    blocks: list[tuple[Json, list[Json]]] = [
        ({"type": "thinking", "thinking": ""}, [{"type": "signature_delta", "signature": "sealed"}]),
        ({"type": "text", "text": ""}, [{"type": "text_delta", "text": answer.text}]),
    ]
    for call, name, given in calls:
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in _halves(given)]
        blocks.append(({"type": "tool_use", "id": call, "name": name, "input": {}}, deltas))
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    stop = {"length": "max_tokens", "refusal": "refusal"}.get(answer.end, "tool_use" if calls else "end_turn")
    usage = {"output_tokens": answer.output_tokens}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(answer: Answer, calls: list[tuple[str, str, str]]) -> Iterator[Json]:
    output: list[Json] = [{"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "sealed"}]
    part = {"type": "output_text", "text": answer.text, "annotations": []}
    if answer.end == "refusal":
        part = {"type": "refusal", "refusal": "No."}
    if answer.text or answer.end == "refusal":
        output.append({"type": "message", "id": "msg", "role": "assistant", "content": [part]})
    output += [{"type": "function_call", "call_id": c, "name": n, "arguments": a} for c, n, a in calls]
    usage = {
        "input_tokens": answer.input_tokens,
        "output_tokens": answer.output_tokens,
        "input_tokens_details": {"cached_tokens": answer.cached_tokens, "cache_write_tokens": 0},
    }
    status = "incomplete" if answer.end == "length" else "completed"
    details = {"reason": "max_output_tokens"} if answer.end == "length" else None
    yield {"type": "response.created", "response": {"id": "resp", "status": "in_progress", "output": []}}
    for index, item in enumerate(output):
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    response = {"id": "resp", "status": status, "incomplete_details": details, "output": output}
    yield {"type": f"response.{status}", "response": response | {"usage": usage}}


def _completions(answer: Answer, calls: list[tuple[str, str, str]]) -> Iterator[Json]:
    deltas: list[Json] = [{"role": "assistant", "content": answer.text}]
    for index, (call, name, given) in enumerate(calls):
        deltas.append({"tool_calls": [{"index": index, "id": call, "function": {"name": name}}]})
        deltas += [{"tool_calls": [{"index": index, "function": {"arguments": h}}]} for h in _halves(given)]
    yield from ({"choices": [{"index": 0, "delta": delta}]} for delta in deltas)
    stop = {"length": "length", "refusal": "content_filter"}.get(
        answer.end, "tool_calls" if calls else "stop"
    )
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": stop}]}
    usage = {"prompt_tokens": answer.input_tokens, "completion_tokens": answer.output_tokens}
    yield {"choices": [], "usage": usage | {"prompt_tokens_details": {"cached_tokens": answer.cached_tokens}}}


def _halves(text: str) -> list[str]:
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def _sender(item: Json) -> str:
    return "tool" if "tool_use_id" in item or "output" in item else str(item.get("role", "assistant"))


def _text(part: Any) -> str:
    if isinstance(part, list):
        return "\n".join(filter(None, map(_text, part)))
    if not isinstance(part, dict):
        return part or ""
    if "name" in part:
        return f"{part['name']}({part.get('arguments') or json.dumps(part['input'], ensure_ascii=False)})"
    return _text([part.get(key) for key in ("text", "content", "output", "tool_calls", "function")])

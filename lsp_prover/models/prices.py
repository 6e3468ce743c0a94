"""What a call costs, and the most that it can cost before it is made."""

import json
from dataclasses import asdict

from lsp_prover.models.messages import Message, Reply, Request, Usage

# Providers add text of their own about tools and around each message.
_REQUEST_OVERHEAD = 700
_MESSAGE_OVERHEAD = 40


def price(model: str, usage: Usage) -> float | None:
    """In US dollars; None if the model has no known price. The first call loads the table, which is slow."""
    provider, _, name = model.partition(":")
    if provider == "local":
        return None
    import genai_prices

    try:
        found = genai_prices.calc_price(genai_prices.Usage(**asdict(usage)), name, provider_id=provider)
    except LookupError:
        return None
    return float(found.total_price)


def most_input(request: Request) -> int:
    """An upper bound on input tokens: the provider's last count, and one for each byte added since."""
    counted, fresh = _counted(request)
    # Our own instructions and schemas are plain English, at over three bytes a token.
    fixed = 0 if counted else _REQUEST_OVERHEAD + _fixed_bytes(request) // 2
    return counted + fixed + sum(_bytes(message) + _MESSAGE_OVERHEAD for message in fresh)


def likely_usage(request: Request, output_tokens: int) -> Usage:
    """For a call whose usage the provider never reported."""
    counted, fresh = _counted(request)
    added = (0 if counted else _fixed_bytes(request)) + sum(map(_bytes, fresh))
    return Usage(counted + added // 3, min(output_tokens, request.max_output_tokens), counted)


def _counted(request: Request) -> tuple[int, tuple[Message, ...]]:
    for index, message in reversed(list(enumerate(request.messages))):
        if isinstance(message, Reply) and message.model == request.model and message.usage.tokens:
            return message.usage.tokens, request.messages[index + 1 :]
    return 0, request.messages


def _fixed_bytes(request: Request) -> int:
    return len(request.system.encode()) + len(json.dumps([asdict(tool) for tool in request.tools]))


def _bytes(message: Message) -> int:
    calls = message.calls if isinstance(message, Reply) else ()
    return len("".join([message.text, *(call.arguments for call in calls)]).encode(errors="replace"))

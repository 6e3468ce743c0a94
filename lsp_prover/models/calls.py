"""Every call to a model goes through here: reserved, retried, priced and written down."""

import asyncio
import importlib
import json
import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from lsp_prover.core.settings import AgentRole, Effort, RoleSettings, Settings
from lsp_prover.core.verifier import Check
from lsp_prover.models import failures, prices
from lsp_prover.models.budget import Budget
from lsp_prover.models.messages import Message, Meter, Reply, Request, Stop, Usage

RETRY_SECONDS = (1.0, 4.0, 10.0, 30.0)

_PROVIDERS = {"anthropic": "anthropic_messages", "openai": "openai_responses", "local": "chat_completions"}
_OUTPUT_TOKENS = {"low": 16_000, "medium": 32_000, "high": 64_000}
# Hidden reasoning streams no events, so a broken call is priced by its duration too.
_TOKENS_PER_SECOND = 100


@dataclass(frozen=True)
class Speaker:
    conversation: str
    """Unique in its run, and the same when the run is resumed."""
    role: AgentRole
    subject: str = ""
    """What the cost is put down to, such as a lemma's name."""


@dataclass(frozen=True)
class Charge:
    call: str
    """A later charge for the same call replaces this one."""
    speaker: Speaker
    model: str
    usage: Usage
    usd: float | None
    """None if the model has no known price."""
    estimated: bool = False


class Journal(Protocol):
    """Where calls are written down, so that none is paid for twice."""

    def transcript(self, conversation: str) -> Sequence[Message]: ...

    def charges(self, conversation: str) -> Sequence[Charge]: ...

    def say(self, conversation: str, message: Message) -> None: ...

    def charge(self, charge: Charge, reply: Reply | None = None) -> None:
        """Writes both or neither. The reply joins the transcript."""


class Models:
    """The models of one run, under one budget. Making this does no IO."""

    def __init__(self, settings: Settings, journal: Journal) -> None:
        self.settings = settings
        self.journal = journal
        self.budget = Budget(settings.budget, settings.token_budget)

    def choice(self, role: AgentRole) -> tuple[str, Effort]:
        own = self.settings.roles.get(role, RoleSettings())
        return own.model or self.settings.model, own.effort or self.settings.effort

    async def call(self, speaker: Speaker, request: Request) -> Reply:
        """A complete reply joins the transcript. Raises `ModelFailure` or `BudgetSpent`."""
        for pause in RETRY_SECONDS:
            try:
                return await self._call_once(speaker, request)
            except failures.Outage as outage:
                # A server that is not there at all is seldom worth a long wait.
                if outage.code == "unreachable" and pause != RETRY_SECONDS[0]:
                    raise
                await asyncio.sleep(pause if outage.retry_after is None else min(outage.retry_after, 60))
        return await self._call_once(speaker, request)

    async def _call_once(self, speaker: Speaker, request: Request) -> Reply:
        provider, client = await asyncio.to_thread(_connect, request.model)
        # Some local servers refuse a limit that their small context could not hold.
        wanted = _OUTPUT_TOKENS[request.effort] // (4 if request.model.startswith("local:") else 1)
        async with client, self.budget.reserve(request.model, prices.most_input(request), wanted) as limit:
            request = replace(request, max_output_tokens=limit)
            call, meter, began = uuid.uuid4().hex[:12], Meter(), time.monotonic()

            def bill(usage: Usage, estimated: bool) -> Charge:
                usd = prices.price(request.model, usage)
                return Charge(call, speaker, request.model, usage, usd, estimated)

            def settle(usage: Usage | None, reply: Reply | None = None) -> None:
                streamed = max(3 * meter.events, int((time.monotonic() - began) * _TOKENS_PER_SECOND))
                charge = bill(usage or prices.likely_usage(request, streamed), usage is None)
                self.budget.charge(charge.usd, charge.usage.tokens)
                self.journal.charge(charge, reply)

            # This charge stands if the process dies before the reply is in.
            self.journal.charge(bill(prices.likely_usage(request, 0), True))
            try:
                reply = _encodable(await provider.stream(client, request, meter))
            except BaseException as error:
                settle(None if meter.started or isinstance(error, asyncio.CancelledError) else Usage())
                if isinstance(error, provider.ERRORS):
                    # The cause is dropped because it holds the request, and so the key.
                    raise failures.from_sdk(request.model, error, streaming=meter.started) from None
                raise
            settle(
                reply.usage if reply.usage.tokens else None, reply if reply.stop is Stop.COMPLETE else None
            )
            return reply


async def check_model(model: str) -> Check:
    """Whether a call could be made. None is, so a wrong key does not show."""
    try:
        _, client = await asyncio.to_thread(_connect, model)
    except failures.ModelFailure as error:
        return Check("model", False, str(error))
    await client.close()
    return Check("model", True, model)


def _encodable(reply: Reply) -> Reply:
    """JSON can spell half a character, which could be neither sent back nor written to a file."""

    def whole(text: str) -> str:
        return text.encode(errors="replace").decode()

    calls = tuple(replace(call, arguments=whole(call.arguments)) for call in reply.calls)
    native = json.loads(whole(json.dumps(reply.native, ensure_ascii=False)))
    return replace(reply, text=whole(reply.text), calls=calls, native=tuple(native))


def _connect(model: str) -> tuple[Any, Any]:
    """Everything slow to load, for a thread to do."""
    name = _PROVIDERS.get(model.partition(":")[0])
    if name is None:
        said = f"'{model}' is not a model." if model else "No model is set."
        advice = "Name one as PROVIDER:NAME, with provider anthropic, openai or local."
        raise failures.ModelFailure("no-model", f"{said} {advice}")
    provider = importlib.import_module(f"lsp_prover.models.{name}")
    prices.price(model, Usage())
    try:
        return provider, provider.connect(model)
    except failures.ModelFailure:
        raise
    except Exception as error:
        said = f"Cannot set up {model} ({type(error).__name__}). Check its base URL, key and proxy variables."
        raise failures.ModelFailure("bad-endpoint", said) from None

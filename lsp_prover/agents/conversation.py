"""One model context with typed tools. Every role is built on this loop.

A conversation that the run's record already holds is played back from there, by name and position, and goes
live where the record ends. So code that is run again after a crash pays for no finished call twice.
"""

import functools
import inspect
import json
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.json_schema import GenerateJsonSchema

from lsp_prover.agents.prompting import clipped, prompt
from lsp_prover.core.settings import AgentRole
from lsp_prover.models.calls import Models, Speaker
from lsp_prover.models.failures import Unusable
from lsp_prover.models.messages import Message, Prompt, Reply, Request, Stop, ToolCall, ToolResult, ToolSpec

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
A = TypeVar("A", bound=BaseModel)

_RESULT_CHARACTERS = 12_000
_MOST_SLIPS = 3
_LEAST_TURNS = 4
_TURNS_TO_WRAP_UP = 2


class Arguments(BaseModel):
    """The base of a tool's arguments. The docstrings of the class and its fields are what the model reads."""

    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True)


@dataclass(frozen=True)
class Done(Generic[T_co]):
    """What a tool returns to end `ask`."""

    value: T_co


@dataclass(frozen=True)
class Tool(Generic[A, T]):
    name: str
    arguments: type[A]
    run: Callable[[A], Awaitable[str | Done[T]]]
    recall: Callable[[A], object] | None = None
    """Restores the tool's own state when a call is played back. Only a call that ended `ask` runs again."""


def answer_tool(name: str, arguments: type[A]) -> Tool[A, A]:
    """A tool that ends `ask` with its arguments."""

    async def run(given: A) -> Done[A]:
        return Done(given)

    return Tool(name, arguments, run)


@dataclass(frozen=True)
class Allowance:
    """When one `ask` is told to wrap up."""

    turns: int = 12
    share: float = 1.0
    """Of the run's whole budget."""


class OutOfTurns(Unusable):
    """The model went on past its allowance."""


class Conversation(Generic[T]):
    def __init__(
        self,
        models: Models,
        name: str,
        role: AgentRole,
        system: str,
        tools: Sequence[Tool[Any, T]] = (),
        *,
        subject: str = "",
        model: str = "",
        continues: Sequence[str] = (),
    ) -> None:
        """`name` is unique in the run. `continues` names earlier conversations whose context this one has."""
        self._models = models
        self._speaker = Speaker(name, role, subject)
        self._system = system
        self._tools = {tool.name: tool for tool in tools}
        self._specs = tuple(_spec(tool.name, tool.arguments) for tool in tools)  # type: ignore[arg-type]
        usual, self._effort = models.choice(role)
        self._model = model or usual
        self._messages = [m for earlier in continues for m in _answered(models.journal.transcript(earlier))]
        self._recorded = deque(models.journal.transcript(name))
        for message in self._messages:
            for call in message.calls if isinstance(message, Reply) else ():
                self._recall(call)

    def has_seen(self, text: str) -> bool:
        return any(text in message.text for message in self._messages)

    async def say(self, text: str) -> str:
        """The reply in words, for a conversation with no tools."""
        self._open(text)
        return (await self._reply()).text

    async def ask(
        self,
        text: str,
        allowance: Allowance = Allowance(),
        on_words: Callable[[str], Awaitable[str | Done[T] | None]] | None = None,
    ) -> T:
        """Runs tools until one returns `Done`. `on_words` may make sense of a reply that calls none.

        Raises `BudgetSpent` or `ModelFailure`, of which `OutOfTurns` is one.
        """
        self._open(text)
        turns = slips = overtime = 0
        share = self._share()
        while True:
            live = not self._recorded
            reply = await self._reply()
            turns += 1
            results = await self._run_calls(reply.calls)
            if not reply.calls and not self._recorded:
                results = [await on_words(reply.text) if on_words else None]
                if not isinstance(results[0], Done):
                    self._tell(Prompt(results[0] or prompt("call_a_tool", tools=list(self._tools))))
            if done := next((result for result in results if isinstance(result, Done)), None):
                return done.value
            slips = slips + live if all(result is None for result in results) else 0
            if slips == _MOST_SLIPS:
                said = (
                    f"{self._model} made no valid tool call in {slips} replies. Use a model that calls tools."
                )
                raise Unusable("no-tool-call", said)
            spent = turns >= _LEAST_TURNS and self._share() - share >= allowance.share
            if (turns >= allowance.turns or spent) and not self._recorded:
                if overtime == _TURNS_TO_WRAP_UP:
                    said = (
                        f"The {self._speaker.role} had no answer after {turns} turns. Try a stronger model."
                    )
                    raise OutOfTurns("out-of-turns", said)
                overtime += 1
                self._tell(Prompt(prompt("wrap_up")))

    def _open(self, text: str) -> None:
        if self._recorded and isinstance(self._recorded[0], Prompt):
            self._messages.append(self._recorded.popleft())
        elif not self._recorded:
            self._tell(Prompt(text))

    def _tell(self, message: Message) -> None:
        self._messages.append(message)
        self._models.journal.say(self._speaker.conversation, message)

    def _share(self) -> float:
        charges = self._models.journal.charges(self._speaker.conversation)
        return sum(self._models.budget.share(charge.usd, charge.usage.tokens) for charge in charges)

    async def _reply(self) -> Reply:
        while self._recorded:
            self._messages.append(message := self._recorded.popleft())
            if isinstance(message, Reply):
                return message
        for is_last in (False, True):
            request = Request(self._model, self._effort, self._system, tuple(self._messages), self._specs)
            reply = await self._models.call(self._speaker, request)
            if reply.stop is Stop.COMPLETE:
                self._messages.append(reply)
                return reply
            if reply.stop is Stop.REFUSED:
                raise Unusable("refused", f"{self._model} refused to answer. Try another model.")
            if not is_last:
                self._tell(Prompt(prompt("cut_off")))
        said = f"{self._model} was cut off twice at its output limit. Raise `budget` or lower `effort`."
        raise Unusable("cut-off", said)

    async def _run_calls(self, calls: Sequence[ToolCall]) -> list[str | Done[T] | None]:
        """None stands for a call that could not be read."""
        results: list[str | Done[T] | None] = []
        for call in calls:
            recorded = self._recorded[0] if self._recorded else None
            known = recorded if isinstance(recorded, ToolResult) else None
            result: str | Done[T] | None = None
            if any(isinstance(earlier, Done) for earlier in results):
                text = "Not run: an earlier call ended this turn."
            elif isinstance(read := self._read(call), str):
                text = read
            elif known and not known.final:
                result = text = known.text
                self._recall(call)
            else:
                result = await self._tools[call.name].run(read)
                text = "Received." if isinstance(result, Done) else clipped(result, _RESULT_CHARACTERS)
            if known:
                self._messages.append(self._recorded.popleft())
            else:
                self._tell(ToolResult(call.id, text or "(nothing)", isinstance(result, Done)))
            results.append(result)
        return results

    def _recall(self, call: ToolCall) -> None:
        if not isinstance(read := self._read(call), str) and (recall := self._tools[call.name].recall):
            recall(read)

    def _read(self, call: ToolCall) -> BaseModel | str:
        if call.name not in self._tools:
            return f"There is no tool `{call.name}`. The tools are: {', '.join(self._tools)}."
        try:
            arguments: BaseModel = self._tools[call.name].arguments.model_validate_json(
                call.arguments or "{}"
            )
        except ValidationError as error:
            faults = (f"{'.'.join(map(str, e['loc'])) or 'arguments'}: {e['msg']}" for e in error.errors())
            return f"The call was not run. {'; '.join(faults)}."
        return arguments


def _answered(transcript: Sequence[Message]) -> list[Message]:
    """Providers refuse a context in which a call has no result, as an interrupted one may."""
    answered = {message.call for message in transcript if isinstance(message, ToolResult)}
    calls = [call for message in transcript if isinstance(message, Reply) for call in message.calls]
    return [*transcript, *(ToolResult(call.id, "Interrupted.") for call in calls if call.id not in answered)]


class _PlainSchema(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


@functools.cache
def _spec(name: str, arguments: type[BaseModel]) -> ToolSpec:
    def plain(part: dict[str, Any]) -> dict[str, Any]:
        """Drops what costs tokens and tells the model nothing."""
        if "$ref" in part or "oneOf" in part or "anyOf" in part or isinstance(part.get("type"), str):
            idle = {"title", "discriminator", "additionalProperties"}
            return {k: v for k, v in part.items() if k not in idle and (k != "default" or v)}
        return part

    full = arguments.model_json_schema(schema_generator=_PlainSchema)
    schema = json.loads(json.dumps(full), object_hook=plain)
    return ToolSpec(name, inspect.cleandoc(schema.pop("description", "")), schema)

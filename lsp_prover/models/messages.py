"""A conversation in terms that every provider shares."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal

from lsp_prover.core.settings import Effort


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """JSON as the model wrote it, which may be malformed."""


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    """All of them, cached or not."""
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Stop(StrEnum):
    COMPLETE = "complete"
    CUT_OFF = "cut-off"
    REFUSED = "refused"


@dataclass(frozen=True)
class Prompt:
    text: str
    kind: Literal["prompt"] = "prompt"


@dataclass(frozen=True)
class Reply:
    model: str
    text: str
    calls: tuple[ToolCall, ...]
    stop: Stop
    usage: Usage
    native: tuple[dict[str, Any], ...] = ()
    """The provider's own blocks, with sealed reasoning. They go back to the same model only."""
    kind: Literal["reply"] = "reply"


@dataclass(frozen=True)
class ToolResult:
    call: str
    text: str
    final: bool = False
    """Whether this call answered the question, and so ended a turn of work."""
    kind: Literal["result"] = "result"


Message = Prompt | Reply | ToolResult


@dataclass(frozen=True)
class Request:
    model: str
    """PROVIDER:NAME."""
    effort: Effort
    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    max_output_tokens: int = 0

    @property
    def model_name(self) -> str:
        return self.model.partition(":")[2]


@dataclass
class Meter:
    """What a stream has delivered so far, to price one that never ends."""

    started: bool = False
    events: int = 0

"""Every setting, once. The editors' settings and docs/settings.md are generated from this model."""

import os
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Effort = Literal["low", "medium", "high"]
AgentRole = Literal[
    "prover",
    "planner",
    "judge",
    "translator",
    "explorer",
    "implementer",
    "falsifier",
    "coordinator",
    "reviewer",
]

MODEL_PATTERN = r"^((anthropic|openai|local):\S+)?$"
# Only settings with this mark may come from a project or an editor's workspace.
PROJECT: dict[str, Any] = {"project": True}


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


class LeanSettings(Section):
    lean: str = ""
    """The `lean` program. Empty: the one on PATH, or else the one from `lsp-prover setup lean`."""
    lake: str = ""
    """The `lake` program. Empty: the one beside `lean`."""
    axioms: tuple[str, ...] = ()
    """Axioms that a proof may use beyond the standard three."""
    idle_seconds: float = Field(300, gt=0)
    """How long an unused Lean worker stays warm."""


class VerusSettings(Section):
    verus: str = ""
    """The `verus` program. Empty: the one on PATH."""
    cargo: str = ""
    """The `cargo` program. Empty: the one on PATH."""
    features: tuple[str, ...] = Field((), json_schema_extra=PROJECT)
    """Cargo features to verify with."""
    target: str = ""
    """The target triple to verify for. Empty: this machine's."""
    flags: tuple[str, ...] = ()
    """More arguments for Verus."""
    axioms: tuple[str, ...] = ()
    """The project's axioms and `external_body` lemmas that a proof may use without naming them as assumed."""


class SketchSettings(Section):
    provers: int = Field(2, ge=1, le=15)
    """How many provers write a prose proof side by side."""
    plan: Literal["first", "when-stuck", "never"] = "when-stuck"
    """When a planner lays a prose proof out before it is written."""
    attempts: int = Field(3, ge=1)
    """Rounds of provers for each plan."""
    revisions: int = Field(2, ge=0)
    """Revisions of the plan for each strategy."""
    decompositions: int = Field(3, ge=1)
    """Strategies to try."""


class RoleSettings(Section):
    model: str = Field("", pattern=MODEL_PATTERN)
    """The model for this role. Empty: `model`."""
    effort: Effort | None = None
    """The reasoning effort for this role. Unset: `effort`."""


class Settings(Section):
    model: str = Field("", pattern=MODEL_PATTERN)
    """The model, as PROVIDER:NAME with provider `anthropic`, `openai` or `local`. Empty: none is used."""
    effort: Effort = "medium"
    """How hard models think."""
    roles: dict[AgentRole, RoleSettings] = Field(default_factory=dict)
    """Another model or effort for some roles."""
    race: tuple[str, ...] = ()
    """More models, as PROVIDER:NAME, whose provers race the first."""
    budget: float = Field(1.0, ge=0)
    """The most that one action or command may spend, in US dollars."""
    token_budget: int = Field(2_000_000, ge=0)
    """The most tokens that one action or command may use on a model with no known price."""
    timeout: float = Field(10, gt=0)
    """Seconds of search with no model, for each obligation."""
    check_timeout: float = Field(300, gt=0)
    """Seconds that the verifier may take over one whole file."""
    jobs: int = Field(0, ge=0)
    """How many obligations to work on at once. 0: one for each core, up to four."""
    cache: bool = True
    """Remember proofs. One that is found again is checked again."""
    background: Literal["ask", "always", "never"] = "ask"
    """Whether to check and search idle files, which runs the project's build code. `ask`: once a project."""
    background_memory_gb: float = Field(8, gt=0)
    """Background work stops when its verifier takes more memory than this."""
    lenses: bool = Field(True, json_schema_extra=PROJECT)
    """Show actions above each obligation."""
    exclude: tuple[str, ...] = Field((), json_schema_extra=PROJECT)
    """Files whose holes are deliberate, as gitignore patterns from the project's root."""
    lean: LeanSettings = LeanSettings()
    verus: VerusSettings = VerusSettings()
    sketch: SketchSettings = SketchSettings()

    @property
    def workers(self) -> int:
        return self.jobs or min(4, os.cpu_count() or 1)

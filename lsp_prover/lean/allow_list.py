"""What may be added to a Lean file as proof, and what in a file must be taken on trust.

The probe lists the facts of each parsed command before it runs: see probe/ProbeFacts.lean. Commands,
prefixes, modifiers, options and attributes pass only if they are listed here. Terms and tactics are
open-ended, so they pass unless their syntax or their elaborator runs code.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase

from lsp_prover.core.candidate import Rejected


@dataclass(frozen=True)
class Fact:
    name: str
    """A kind and a word, such as `option:maxHeartbeats`."""
    text: str

    @property
    def kind(self) -> str:
        return self.name.partition(":")[0]

    @property
    def word(self) -> str:
        return self.name.partition(":")[2]

    @property
    def excerpt(self) -> str:
        line = " ".join(self.text.split())
        return line if len(line) <= 60 else f"{line[:59]}…"


Policy = dict[str, object]
"""Tells the probe at which facts to stop."""


def _named(kind: str, words: str) -> tuple[str, ...]:
    return tuple(f"{kind}:{word}" for word in words.split())


HELPER_COMMANDS = _named("command", "theorem lemma example def abbrev instance inductive structure")
_PLAIN = (
    *HELPER_COMMANDS,
    *_named("command", "attribute open deriving grind_pattern"),
    *_named("prefix", "open set_option omit include attribute unseal"),
    *_named(
        "option",
        "maxHeartbeats maxRecDepth maxSynthPendingDepth synthInstance.maxHeartbeats synthInstance.maxSize "
        "exponentiation.threshold linter.* pp.* grind.warning mvcgen.warning cbv.warning tactic.hygienic "
        "tactic.customEliminators autoImplicit relaxedAutoImplicit backward.* smartUnfolding",
    ),
    *_named(
        "attribute",
        "simp grind grind? grind! ext congr refl symm trans norm_cast push_cast spec inline specialize "
        "reducible irreducible elab_as_elim wf_preprocess bv_normalize aesop gcongr mono fun_prop continuity "
        "measurability bound",
    ),
)
_TRUSTED = (
    "code:*",
    "kernel:*",
    "defines:metaprogram",
    "modifier:unsafe",
    *_named("command", "#exit"),
    *(
        name
        for kind in ("command", "prefix")
        for name in _named(kind, "elab elab_rules simproc* dsimproc* cbv_simproc* initialize builtin_*")
    ),
    *_named("option", "debug.* bootstrap.* sat.solver compiler.check*"),
    *_named(
        "attribute",
        "implemented_by extern export init builtin_* macro tactic term_elab command_elab doElem_elab "
        "simproc sevalproc delab app_delab term_parser tactic_parser command_parser",
    ),
)
_REFUSALS = {
    "command": "`{word}` is not a plain helper. Only theorems, definitions and types may be added.",
    "prefix": "`{word} … in` may not be put before a declaration.",
    "modifier": "A `{word}` declaration may not be added.",
    "option": "The option `{word}` may not be set: it is not known to leave the checking of a proof alone.",
    "attribute": "The attribute `{word}` may not be added: it is not known only to steer tactics.",
    "code": "`{excerpt}` would run code, wait or touch files while Lean checks the proof.",
    "defines": "`{excerpt}` is a metaprogram or does input and output, and so is not a plain helper.",
    "kernel": "The kernel rejects `{excerpt}`, which had been added without its check.",
}


def proof_policy(cleared: Iterable[Fact] = ()) -> Policy:
    """Stops at all that is not plain proof, but for the `cleared` facts, which the user wrote."""
    return _policy(_PLAIN, (fact for fact in cleared if not _listed(fact, _PLAIN)), inverted=False)


def trust_policy(cleared: Iterable[Fact]) -> Policy:
    """Stops at what must be taken on trust, unless it has been noted already."""
    return _policy(_TRUSTED, cleared, inverted=True)


def open_policy() -> Policy:
    return _policy((), (), inverted=True)


def is_trusted(fact: Fact) -> bool:
    return _listed(fact, _TRUSTED)


def refusal(fact: Fact) -> Rejected:
    if fact.name == "command:axiom":
        return Rejected("new-axiom", f"`{fact.excerpt}` is a new axiom. Prove it as a theorem.")
    if fact.kind == "hole":
        return Rejected("open-hole", "`sorryAx` is a `sorry` by another name.")
    code = "runs-code" if fact.kind in ("code", "defines") else f"forbidden-{fact.kind}"
    return Rejected(code, _REFUSALS[fact.kind].format(word=fact.word, excerpt=fact.excerpt))


def refusal_in(error: str) -> Rejected | None:
    """The refusal that `Probe.Facts.vet` threw, if that is what this error is."""
    word, _, fact = error.partition(" ")
    return refusal(Fact(**json.loads(fact))) if word == "refused" and fact.startswith("{") else None


def _policy(names: tuple[str, ...], cleared: Iterable[Fact], *, inverted: bool) -> Policy:
    return {"plain": names, "inverted": inverted, "cleared": [asdict(fact) for fact in cleared]}


def _listed(fact: Fact, patterns: tuple[str, ...]) -> bool:
    return fact.name in patterns or any(fnmatchcase(fact.name, each) for each in patterns if each[-1] == "*")

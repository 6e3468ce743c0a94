"""Goals inside Lean, and what a strategy may ask about them. Every answer is remembered."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lsp_prover.lean.search.schedule import Ask, Job
from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.definitions import (
    Definition,
    Local,
    decode_definition,
    decode_locals,
    unfolded,
)
from lsp_prover.lean.search.terms.evaluate import Evaluator, is_builtin
from lsp_prover.lean.search.terms.printing import show
from lsp_prover.lean.search.terms.tree import Term

_MOST_DEFINITIONS = 150
_USUAL_NAMES = {"List": "xs", "Array": "xs", "Int": "x", "%var": "x"}


@dataclass(frozen=True)
class Goal:
    key: str
    """The same for goals that read the same."""
    helpers: frozenset[str]
    """The lemmas of ours that are at hand."""
    number: int = field(compare=False)
    tag: str = field(default="", compare=False)


@dataclass(frozen=True)
class View:
    locals: tuple[Local, ...]
    target: Term
    renamed: tuple[str, ...]
    """The names that we gave to inaccessible locals. Every tactic runs after `rename_i` has given them."""
    own: Mapping[str, str]
    """The user's constants that the goal reaches, callees first, each with its kind."""

    @property
    def hypotheses(self) -> list[Local]:
        return [each for each in self.locals if each.is_hypothesis]

    @property
    def variables(self) -> list[Term]:
        return [each.term for each in self.locals if each.is_value]

    @property
    def formulas(self) -> list[Term]:
        return [self.target, *(each.type for each in self.hypotheses)]

    @property
    def names(self) -> set[str]:
        return {each.name for each in self.locals}

    def of_kind(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.own.items() if kind in kinds]


@dataclass(frozen=True)
class Result:
    """What a tactic that did not fail left."""

    goals: tuple[Goal, ...]
    work: float
    used: frozenset[str]
    warnings: int


@dataclass
class Session:
    """One search's side of the probe."""

    namespace: str
    """Where helper lemmas stand."""
    tactics: Collection[str] = ()
    """Which of the tactics from outside Lean's core the file has."""
    spellings: dict[str, str] = field(default_factory=dict)
    definitions: dict[str, Definition] = field(default_factory=dict)
    _views: dict[str, View] = field(default_factory=dict)
    _results: dict[tuple[Goal, str], Result | int] = field(default_factory=dict)
    """For a tactic that failed, the limit within which it did."""

    def __post_init__(self) -> None:
        self.evaluator = Evaluator(self.definitions)

    def view(self, goal: Goal) -> Job[View]:
        if goal.key not in self._views:
            described = yield Ask("search.describe", {"goal": goal.number})
            self.spellings |= {name: spelling for name, spelling, _ in described["own"]}
            self._views[goal.key] = _decode_view(described, self.spellings.values())
        return self._views[goal.key]

    def run(self, goal: Goal, tactic: str, limit: int, expected: float = 0) -> Job[Result | None]:
        return (yield from self.run_each(goal, [tactic], limit, expected)).get(tactic)

    def run_each(
        self, goal: Goal, tactics: Sequence[str], limit: int, expected: float = 0, *, rename: bool = True
    ) -> Job[dict[str, Result]]:
        """The tactics that worked, up to the first that closed the goal."""
        renamed = (yield from self.view(goal)).renamed if rename else ()
        prefix = f"rename_i {' '.join(renamed)}\n" if renamed else ""
        known = {tactic: self._results.get((goal, prefix + tactic), 0) for tactic in tactics}
        new = [tactic for tactic, result in known.items() if isinstance(result, int) and result < limit]
        if new and not any(isinstance(result, Result) and not result.goals for result in known.values()):
            request = {"goal": goal.number, "tactics": [prefix + each for each in new], "heartbeats": limit}
            for tactic, answer in zip(new, (yield Ask("search.run", request, expected)), strict=False):
                known[tactic] = self._results[goal, prefix + tactic] = _decode_result(answer, goal, limit)
        return {tactic: result for tactic, result in known.items() if isinstance(result, Result)}

    def state(self, beside: Goal, statement: str, binders: int) -> Job[Goal | None]:
        """The goal of a new lemma, which has the same helpers at hand."""
        answer = yield Ask(
            "search.state", {"goal": beside.number, "statement": statement, "binders": binders}
        )
        return answer and decode_goal(answer, beside.helpers)

    def assume(self, goal: Goal, name: str, statement: str) -> Job[Goal | None]:
        if name in goal.helpers:
            return goal
        full_name = f"{self.namespace}.{name}".removeprefix(".")
        answer = yield Ask("search.state", {"goal": goal.number, "statement": statement, "name": full_name})
        return answer and decode_goal(answer, goal.helpers | {name})

    def learn(self, terms: Iterable[Term], names: Iterable[str] = ()) -> Job[None]:
        """Fetches the definitions that it takes to unfold or run the terms."""
        wanted = {*names, *_constants(terms)}
        while len(self.definitions) < _MOST_DEFINITIONS:
            missing = sorted(name for name in wanted if name not in self.definitions and not is_builtin(name))
            if not missing:
                break
            described = yield Ask("terms.definitions", {"names": missing})
            found = dict(zip(missing, map(decode_definition, described), strict=True))
            self.definitions |= found
            wanted = _constants(term for each in found.values() for term in _parts(each))

    def unfolded(self, view: View, term: Term) -> Term:
        """Without the user's plain definitions of properties."""
        names = [
            name
            for name in view.of_kind("definition", "reducible")
            if name in self.definitions
            and (function := self.definitions[name].function)
            and function.body.type == tree.PROP
        ]
        return unfolded(term, self.definitions, names)

    def symbols(self, view: View) -> set[str]:
        """The constants and types of a goal, and of the user's definitions that it reaches."""
        parts = [part for term in (*view.formulas, *self._bodies(view.own)) for part in tree.walk(term)]
        return {part.head for part in parts} | tree.heads(*{part.type for part in parts if part.type})

    def size(self, view: View) -> int:
        return sum(
            term.size for term in (*view.formulas, *self._bodies(view.of_kind("definition", "reducible")))
        )

    def _bodies(self, names: Iterable[str]) -> list[Term]:
        functions = (self.definitions[name].function for name in names if name in self.definitions)
        return [function.body for function in functions if function]

    def show(self, term: Term, *, argument: bool = False) -> str:
        return show(term, self.spellings, argument=argument)

    def spell(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(self.spellings.get(name, name) for name in names)


def decode_goal(answer: Mapping[str, Any], helpers: frozenset[str] = frozenset()) -> Goal:
    return Goal(answer["key"], helpers, answer["number"], answer["tag"])


def name_for_type(head: str) -> str:
    initial = head.rpartition(".")[2][:1].lower()
    return _USUAL_NAMES.get(head, initial if initial.isascii() and initial.isalpha() else "x")


def _decode_result(answer: Mapping[str, Any], before: Goal, limit: int) -> Result | int:
    # Goals that share an unknown cannot be worked on apart.
    if "goals" not in answer or not all(goal["settled"] for goal in answer["goals"]):
        return limit if answer["cost"] >= 0.9 * limit else 10**9
    goals = tuple(decode_goal(goal, before.helpers) for goal in answer["goals"])
    return Result(goals, answer["cost"], frozenset(answer["used"]), answer["warnings"])


def _decode_view(described: Mapping[str, Any], constants: Iterable[str]) -> View:
    names = {each["index"]: each["name"] for each in described["locals"] if not each["hidden"]}
    taken, renamed = {*names.values(), *constants}, []
    for each in described["locals"]:
        if each["hidden"]:
            name = names[each["index"]] = tree.fresh_name(_suggested_name(each), taken)
            taken.add(name)
            renamed.append(name)
    locals_ = decode_locals(described["locals"], names)
    own = {name: kind for name, _, kind in described["own"]}
    return View(locals_, tree.decode(described["target"], names), tuple(renamed), own)


def _suggested_name(local: Mapping[str, Any]) -> str:
    name: str = local["name"]
    if local["hypothesis"] and not local["instance"]:
        return "ih" if re.search(r"(^|_)ih\d*$", name) else name if re.fullmatch(r"h\w*", name) else "h"
    if name in ("a", "w", "head", "tail") or not re.fullmatch(r"[^\W\d_]\w*'*", name):
        return name_for_type(local["type"][0])
    return name


def _constants(terms: Iterable[Term]) -> set[str]:
    parts = [part for term in terms for part in tree.walk(term)]
    types = {part.type for part in parts if part.type}
    found = {part.head for part in parts if part.type} | tree.heads(*types)
    return found - {"Nat", "Int", "Bool", "Char", "List", "Array", "String", "Option", "Prod", "PUnit"}


def _parts(definition: Definition) -> list[Term]:
    if definition.function:
        return [definition.function.body]
    fields = [each for constructor in definition.constructors or () for each in constructor.fields]
    return [each.type if each.is_hypothesis else each.term for each in fields]

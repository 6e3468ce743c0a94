"""Chooses the lemmas that a goal may need, from the user's project and from the libraries that it imports.

A lemma ranks high if its rare constants are in the goal, it has few others, and the shape of its conclusion
occurs there. The index of a library is built once for each namespace, and kept on disk.
"""

import contextlib
import functools
import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lsp_prover.lean.search.goals import Session, View
from lsp_prover.lean.search.schedule import Ask, Job, Pause
from lsp_prover.lean.search.terms import tree
from lsp_prover.system.files import write_atomically
from lsp_prover.system.folders import cache_folder

_FORMAT = 1
_MOST_ROOTS = 5
_COME_WITH_INDUCTION = ("List.cons", "List.nil", "Nat", "HAdd.hAdd")
_PLAIN_TYPES = ("Lean.", "PUnit", "ForInStep")
_PLUMBING = re.compile(
    r"(.*\.)?inst[A-Z].*|.*\.to[A-Z]\w*(Elem\??|Eq|Monad|Functor|Pure|Bind)|.*\.dec[A-Z]\w*|.*\.match_\d+|.*_proof.*"
    r"|Eq|Ne|Iff|And|Or|Not|Exists|True|False|OfNat.ofNat|Bool(\.true|\.false)?|Decidable.*|autoParam|optParam"
    r"|(Lawful|Equiv)?BEq|Inhabited|%.*|\[anonymous\]"
)
_GENERATED = re.compile(
    r"^Lean\.|\.(Internal|Linear|brecOn|below)\b|\.(inj|injEq|sizeOf_spec|eq_def|eq_\d+|ofNat_\w*[cC]torIdx)$"
    r"|\.inst[A-Z]|_eq_\w+TR$"
)
_SYNONYMS = {"GE.ge": "LE.le", "GT.gt": "LT.lt", "Nat.succ": "HAdd.hAdd"}


@dataclass(frozen=True, slots=True)
class Premise:
    name: str
    symbols: frozenset[str]
    sides: tuple[tuple[str, ...], ...]
    """For each side of its conclusion, the head and then the heads of the arguments."""


@dataclass(frozen=True)
class _Index:
    premises: Sequence[Premise]
    counts: Counter[str]


class Premises:
    def __init__(self, session: Session, avoid: Collection[str]) -> None:
        self.near: dict[str, None] = {}
        """The best ranked so far, for the diagnosis."""
        self.own: list[Premise] = []
        self._session, self._avoid = session, frozenset(avoid)
        self._is_open: dict[str, bool] = {}
        self._stamp = ""

    def gather(self, view: View) -> Job[None]:
        """Finds the user's lemmas that have to do with the goal."""
        about = sorted({*view.own, *symbols_of(view)} - {"Nat", "Int"})
        found = yield Ask("search.nearby", {"about": about})
        self._stamp = found["stamp"]
        for each in found["theorems"]:
            premise = _premise(each["outline"])
            self._session.spellings[premise.name] = each["spelling"]
            if _public(premise.name) not in self._avoid and not _GENERATED.search(premise.name):
                self.own.append(premise)

    def forbid(self, name: str) -> None:
        self._avoid |= {_public(name)}

    def has(self, spelling: str) -> bool:
        """Whether one of the user's lemmas goes by this name here."""
        return spelling in self._session.spell(premise.name for premise in self.own)

    def barred(self, used: Iterable[str], may_lean: bool) -> Job[list[str]]:
        """Those of the constants that a proof must do without."""
        own = {premise.name for premise in self.own}
        suspects = [name for name in used if name in own or _public(name) in self._avoid]
        if unknown := [name for name in suspects if name not in self._is_open]:
            unfinished = yield Ask("search.unfinished", {"names": unknown})
            self._is_open |= {name: name in unfinished for name in unknown}
        return sorted(n for n in suspects if _public(n) in self._avoid or (self._is_open[n] and not may_lean))

    def nearby(self, view: View, count: int, may_lean: bool) -> Job[list[Premise]]:
        weights = {name: 3.0 if name in view.own else 1.0 for each in self.own for name in each.symbols}
        reached = {*map(symbol, self._session.symbols(view)), *view.own, *_COME_WITH_INDUCTION}
        fitting = [
            each
            for each in self.own
            if len(each.symbols - reached) <= 2 and {*each.sides[0]} - {""} <= reached
        ]
        ranked = _ranked(fitting, view, weights, reached, leniency=1.5)[: 2 * count]
        barred = yield from self.barred((premise.name for premise in ranked), may_lean)
        kept = [premise for premise in ranked if premise.name not in barred][:count]
        self.near |= dict.fromkeys(premise.name for premise in kept[:3])
        return kept

    def from_library(self, view: View, count: int) -> Job[list[Premise]]:
        symbols = symbols_of(view)
        types = Counter(part.type.head for term in view.formulas for part in tree.walk(term) if part.type)
        roots = [
            root
            for root, _ in types.most_common()
            if root in symbols - {*view.own} and not root.startswith(_PLAIN_TYPES)
        ]
        indices = []
        for root in dict.fromkeys(root.split(".")[0] for root in roots[:_MOST_ROOTS]):
            indices.append((yield from self._index(root)))
        yield Pause(200)
        total = sum(len(index.premises) for index in indices)
        counts = sum((index.counts for index in indices), Counter[str]())
        weights = {symbol: math.log(total / uses) for symbol, uses in counts.items()}
        fitting = [each for index in indices for each in index.premises if len(each.symbols - symbols) <= 2]
        ranked = _ranked(fitting, view, weights, (), leniency=1)[:count]
        self.near |= dict.fromkeys(premise.name for premise in ranked[:3])
        return ranked

    def _index(self, root: str) -> Job[_Index]:
        path = cache_folder() / "premises" / f"{_FORMAT}-{self._stamp}-{root.encode().hex()}.json"
        with contextlib.suppress(OSError, ValueError, TypeError):
            return _stored_index(path)
        outlines = yield Ask("search.library", {"root": root}, 1000)
        with contextlib.suppress(OSError):
            write_atomically(path, json.dumps(outlines))
        return _index_of(outlines)


def symbols_of(view: View) -> frozenset[str]:
    parts = [part for term in view.formulas for part in tree.walk(term)]
    types = tree.heads(*{part.type for part in parts if part.type})
    return _symbols({part.head for part in parts} | types)


def _ranked(
    premises: Iterable[Premise],
    view: View,
    weights: dict[str, float],
    reached: Collection[str],
    leniency: float,
) -> list[Premise]:
    symbols, in_target = symbols_of(view), _symbols(tree.heads(view.target))
    pairs = {
        (_SYNONYMS.get(part.head, part.head), argument.head)
        for term in view.formulas
        for part in tree.walk(term)
        for argument in part.args
    }

    def score(premise: Premise) -> float:
        total = 0.0
        for symbol in premise.symbols:
            known = 1 if symbol in in_target else 0.7 if symbol in symbols else 0.3 * (symbol in reached)
            total += weights[symbol] * (known or -leniency)
        for head, *arguments in premise.sides:
            total += sum(weights.get(each, 0) / 2 for each in arguments if (head, each) in pairs)
        return total

    scored = sorted(((-score(premise), premise.name, premise) for premise in premises), key=lambda x: x[:2])
    return [premise for negated, _, premise in scored if negated < 0]


@functools.lru_cache(maxsize=8)
def _stored_index(path: Path) -> _Index:
    return _index_of(json.loads(path.read_bytes()))


def _index_of(outlines: Sequence[Any]) -> _Index:
    premises = [_premise(outline) for outline in outlines if not _GENERATED.search(outline[0])]
    return _Index(premises, Counter(symbol for premise in premises for symbol in premise.symbols))


def _premise(outline: Sequence[Any]) -> Premise:
    name, constants, sides = outline
    return Premise(name, _symbols(constants), tuple(tuple(map(symbol, side)) for side in sides))


def _symbols(constants: Iterable[str]) -> frozenset[str]:
    return frozenset(filter(None, map(symbol, constants)))


@functools.lru_cache(maxsize=20_000)
def symbol(constant: str) -> str:
    return "" if _PLUMBING.fullmatch(constant) else _SYNONYMS.get(constant, constant)


def _public(name: str) -> str:
    return re.sub(r"^_private\..*?\.0\.", "", name)

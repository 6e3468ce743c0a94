"""Moves that cite lemmas: the user's own, and those that the libraries have on the goal's constants."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lsp_prover.lean.search.automation import GRIND
from lsp_prover.lean.search.context import Attempt, Fact, Move, Scope, Search
from lsp_prover.lean.search.goals import Goal, Session, View
from lsp_prover.lean.search.premises import Premise, symbol, symbols_of
from lsp_prover.lean.search.proofs import Tactic
from lsp_prover.lean.search.schedule import first
from lsp_prover.lean.search.terms import tree

_LIBRARY = "library lemmas"


def as_fact(session: Session, premise: Premise) -> Fact:
    is_equation = len(premise.sides) == 2
    about = frozenset(filter(None, premise.sides[0]))
    return Fact(session.spellings[premise.name], about, "" if is_equation else "!", is_equation, True)


def by_nearby(search: Search, goal: Goal, view: View, scope: Scope) -> Attempt:
    premises = yield from search.premises.nearby(view, 12, scope.may_lean)
    return (yield from _cite(search, goal, view, scope, premises, "the project's lemmas"))


def by_library(search: Search, goal: Goal, view: View, scope: Scope) -> Attempt:
    premises = yield from search.premises.from_library(view, 45)
    session, after = search.session, scope.without("library")
    definitions = session.spell(view.of_kind("definition", "recursive"))
    cited = [fact.pattern + fact.name for fact in scope.facts]
    moves = list(_unfoldings(view, after))
    for count, weight in ((5, 0.7), (16, 0.3)):
        tactic = Tactic(GRIND, (*definitions, *cited, *(premise.name for premise in premises[:count])))
        moves.append(Move(tactic, weight, _LIBRARY, limit=4000, expected=500))
    runners = [(move.weight, search.follow(goal, scope, move)) for move in moves]
    return (yield from first([(1, _cite(search, goal, view, after, premises, _LIBRARY)), *runners]))


def by_exact_search(search: Search, goal: Goal, view: View, scope: Scope) -> Attempt:
    """Lean's own search also knows lemmas outside any namespace. Only the names that it finds are kept."""
    found = yield from search.session.run(goal, "exact?", 6000, expected=1500)
    names = sorted(
        name for name in (found.used if found else ()) if symbol(name) and name not in symbols_of(view)
    )
    tactics = [
        each
        for name in names
        for each in (f"apply {name} <;> assumption", f"solve_by_elim [{name}]", f"simp_all [{name}]")
    ]
    results = yield from search.session.run_each(goal, tactics, 1000)
    moves = (Move(Tactic(each), 1, _LIBRARY, limit=1000) for each in results)
    return (yield from first([(1, search.follow(goal, scope, move)) for move in moves]))


def _cite(
    search: Search, goal: Goal, view: View, scope: Scope, premises: Sequence[Premise], kind: str
) -> Attempt:
    """Tries each lemma backwards and as a rewrite in one request, then follows up the few that fit."""
    session = search.session
    tactics = [each for premise in premises for each in _uses(session, view, premise)]
    results = yield from session.run_each(goal, tactics, 200, 5 * len(tactics))
    depth = sum(each.startswith("cite") for each in scope.spent)
    after = replace(scope, spent=scope.spent - {"simp"} | {f"cite {depth}"}, novelty=1)
    ranked = sorted(results, key=lambda tactic: bool(results[tactic].goals))[: 8 if depth < 3 else 1]
    moves = [
        Move(Tactic(tactic), 0.5 / (1 + rank), kind, after, 200, is_risky=tactic.startswith("apply"))
        for rank, tactic in enumerate(ranked)
    ]
    runners = [
        (m.weight if results[str(m.tactic)].goals else 1, search.follow(goal, scope, m)) for m in moves
    ]
    return (yield from first(runners))


def _uses(session: Session, view: View, premise: Premise) -> Iterator[str]:
    name, target = session.spell([premise.name])[0], view.target
    if len(premise.sides) == 1:
        fits = premise.sides[0][0] in ("", symbol(target.head))
    else:
        sides = {symbol(each.head) for each in target.args} if target.head in ("Eq", "Iff") else set()
        fits = bool(sides) and {side[0] for side in premise.sides} <= {"", *sides}
    if fits:
        yield from ([f"apply {name} <;> assumption"] if view.hypotheses else [])
        yield f"apply {name}"
    if fits and target.head == "Eq":
        yield f"exact ({name} ..).symm"
    if len(premise.sides) == 2:
        in_target, is_whole = set(map(symbol, tree.heads(target))) - {""}, premise.symbols <= symbols_of(view)
        for arrow, side in zip(("", "← "), premise.sides, strict=True):
            if side[0] in in_target and (not arrow or is_whole):
                yield f"rw [{arrow}{name}]"


def _unfoldings(view: View, after: Scope) -> Iterator[Move]:
    """The library's own definitions, for those that it has no fitting lemma about."""
    names = [
        name
        for name in dict.fromkeys(part.head for part in tree.walk(view.target) if part.args and part.type)
        if name not in view.own and name.split(".")[0] in symbols_of(view) and "." in name
    ]
    for name in names[:5]:
        yield Move(
            Tactic("simp", (name,)),
            0.15,
            "unfolding the library's definitions",
            replace(after, novelty=1),
            500,
        )

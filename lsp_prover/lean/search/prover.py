"""Proves one goal: the quickest tactics in turn, then a race between every route that fits it."""

from collections.abc import Iterator
from dataclasses import replace

from lsp_prover.lean.search import automation, citing, conjectures, induction, loop_proofs, loops, structure
from lsp_prover.lean.search.context import Attempt, Move, Scope, Search
from lsp_prover.lean.search.goals import Goal, View
from lsp_prover.lean.search.schedule import first

_DEEPEST = 24
_QUICK_LIMIT = 250


def prove(search: Search, goal: Goal, scope: Scope) -> Attempt:
    session = search.session
    view = yield from session.view(goal)
    tactics = automation.quick(session, view, scope)
    results = yield from session.run_each(goal, [str(each) for each in tactics], _QUICK_LIMIT)
    for tactic in tactics:
        if str(tactic) in results and not results[str(tactic)].goals:
            if proof := (yield from search.follow(goal, scope, Move(tactic, 1, "", limit=_QUICK_LIMIT))):
                return proof
    if len(scope.path) > _DEEPEST:
        return None
    yield from session.learn([], view.of_kind("definition", "reducible", "recursive", "predicate"))
    if not scope.path and search.premises.own:
        nearby = yield from search.premises.nearby(view, 10, scope.may_lean)
        facts = (citing.as_fact(session, view, premise) for premise in nearby)
        scope = replace(scope, facts=tuple(dict.fromkeys([*scope.facts, *facts])))
    return (yield from first(list(_routes(search, goal, view, scope))))


def _routes(search: Search, goal: Goal, view: View, scope: Scope) -> Iterator[tuple[float, Attempt]]:
    """Where a loop is in the way, an invariant is by far the likeliest route."""
    session, rest = search.session, 1.0
    if scope.may_invent:
        if "conjectures" not in scope.spent and (subjects := conjectures.subjects(session, view)):
            are_loops = all(loops.is_tail_recursive(session, name) for name in subjects)
            yield 0.12 if are_loops else 0.5, conjectures.by_conjectures(search, goal, view, scope)
        scope = scope.without("conjectures")
        if route := loop_proofs.route(search, goal, view, scope):
            yield 1, route
            scope, rest = scope.without("loops"), 0.15
    yield from ((rest * weight, attempt) for weight, attempt in _plain_routes(search, goal, view, scope))


def _plain_routes(search: Search, goal: Goal, view: View, scope: Scope) -> Iterator[tuple[float, Attempt]]:
    session = search.session
    moves = [*automation.closers(session, view, scope), *structure.applications(session, view, scope)]
    if any(move.weight == 1 and move.after for move in moves):
        # A hypothesis concludes the very goal, so what is left is its premises.
        moves = [move if move.after else replace(move, weight=move.weight / 4) for move in moves]
    elif opening := structure.opening(session, view, scope):
        moves.append(opening)
    else:
        moves += induction.inductions(session, view, scope)
        scope = scope.without("induction")
        moves += automation.simplifiers(session, view, scope)
        moves += structure.splits(session, view, scope)
        moves += induction.case_splits(session, view, scope)
        moves += structure.specialisations(session, view, scope)
        if view.target.head == "Exists":
            yield 0.9, _by_witness(search, goal, view, scope)
        if "library" not in scope.spent and view.target.head != "And":
            yield 0.25 if len(scope.path) < 2 else 0.08, citing.by_library(search, goal, view, scope)
        if search.premises.own:
            yield 0.3, citing.by_nearby(search, goal, view, scope)
    if (
        not scope.path
        and view.target.head not in ("%forall", "%implies")
        and structure.opening(session, view, scope)
    ):
        moves += automation.simplifiers(session, view, scope) if search.premises.own else ()
        if search.premises.own:
            yield 0.5, citing.by_nearby(search, goal, view, scope)
    yield from ((move.weight, search.follow(goal, scope, move)) for move in moves)


def _by_witness(search: Search, goal: Goal, view: View, scope: Scope) -> Attempt:
    yield from search.session.learn([*view.formulas, *view.variables])
    moves = structure.witnesses(search.session, view, scope)
    return (yield from first([(move.weight, search.follow(goal, scope, move)) for move in moves]))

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
    for tactic in (each for each in tactics if str(each) in results):
        if proof := (yield from search.follow(goal, scope, Move(tactic, 1, "", limit=_QUICK_LIMIT))):
            return proof
    if len(scope.path) > _DEEPEST:
        return None
    yield from session.learn([], view.of_kind("definition", "reducible", "recursive", "predicate"))
    if not scope.path and search.premises.own:
        nearby = yield from search.premises.nearby(view, 8, scope.may_lean)
        facts = (citing.as_fact(session, premise) for premise in nearby)
        scope = replace(scope, facts=tuple(dict.fromkeys([*scope.facts, *facts])))
    routes = list(_routes(search, goal, view, scope))
    return (yield from (first(routes) if len(routes) > 1 else routes[0][1]))


def _routes(search: Search, goal: Goal, view: View, scope: Scope) -> Iterator[tuple[float, Attempt]]:
    """Where a loop is in the way, an invariant is by far the likeliest route."""
    session, later = search.session, scope.without("conjectures")
    loop = loop_proofs.route(search, goal, view, later)
    # Within the proof of an invariant, a further loop is likely to be part of the specification.
    is_within = scope.is_in_loop
    if "conjectures" not in scope.spent and (subjects := conjectures.subjects(session, view)):
        recursive = [name for name in subjects if view.own[name] == "recursive"]
        is_all_loops = loop and all(loops.is_tail_recursive(session, name) for name in recursive)
        yield 0.1 if is_all_loops else 0.8, conjectures.by_conjectures(search, goal, view, scope)
    if loop:
        yield 0.3 if is_within else 1, loop
        later = replace(
            later.without("loops"), novelty=scope.novelty if is_within else min(0.4, scope.novelty)
        )
    # A loop that starts from variables needs no invariant, if plain induction will do at all.
    is_general = any(induction.can_follow(session, call) for call in induction.calls_in(view))
    yield 0.1 if loop and not (is_general or is_within) else 1, _by_plain_routes(search, goal, view, later)


def _by_plain_routes(search: Search, goal: Goal, view: View, scope: Scope) -> Attempt:
    return (yield from first(list(_plain_routes(search, goal, view, scope))))


def _plain_routes(search: Search, goal: Goal, view: View, scope: Scope) -> Iterator[tuple[float, Attempt]]:
    session = search.session
    moves = list(structure.applications(session, view, scope))
    is_assumed = any(move.weight > 1 for move in moves)
    opening = None if is_assumed else structure.opening(session, view, scope)
    is_divisible = is_assumed or opening is not None or structure.is_compound(view)
    hopeful = replace(scope, novelty=0.2 * scope.novelty) if structure.is_slippery(view) else scope
    moves += automation.closers(session, view, hopeful, is_divisible=is_divisible)
    if opening:
        yield 2, _by_opening(search, goal, scope, opening)
    elif not is_assumed:
        moves += induction.inductions(session, view, scope)
        moves += induction.generalisations(session, view, scope)
        scope = scope.without("induction")
        moves += structure.splits(session, view, scope)
        moves += filter(None, [induction.inversion(view, scope)])
        moves += induction.case_splits(session, view, scope) if not is_divisible else ()
        moves += structure.specialisations(session, view, scope)
        moves += structure.orderings(session, view)
        if view.target.head == "Exists":
            yield 1.5, _by_witness(search, goal, view, scope)
        if "library" not in scope.spent and not is_divisible:
            yield 0.4 if len(scope.path) < 2 else 0.1, citing.by_library(search, goal, view, scope)
    if not (scope.path or view.own):
        yield 0.2, citing.by_exact_search(search, goal, view, scope)
    is_stated = (
        not scope.path and view.target.head not in ("%forall", "%implies") and bool(search.premises.own)
    )
    if is_stated or not is_divisible:
        moves += automation.simplifiers(session, view, scope)
        if search.premises.own:
            yield 0.5, citing.by_nearby(search, goal, view, scope)
    yield from ((move.weight, search.follow(goal, scope, move)) for move in moves)


def _by_opening(search: Search, goal: Goal, scope: Scope, move: Move) -> Attempt:
    if (yield from search.session.run(goal, str(move.tactic), move.limit)) or "unfold" in scope.spent:
        return (yield from search.follow(goal, scope, move))
    return (yield from prove(search, goal, scope.without("unfold")))


def _by_witness(search: Search, goal: Goal, view: View, scope: Scope) -> Attempt:
    yield from search.session.learn([*view.formulas, *view.variables])
    moves = structure.witnesses(search.session, view, scope)
    return (yield from first([(move.weight, search.follow(goal, scope, move)) for move in moves]))

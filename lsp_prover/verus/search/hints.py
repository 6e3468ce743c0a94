"""Hints at facts that the solver would not try by itself: definitions, extensionality and witnesses."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, pairwise, product

from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.additions import Addition
from lsp_prover.verus.search.normalising import opened, unfolded
from lsp_prover.verus.search.numeric_invariants import balanced
from lsp_prover.verus.search.scope import bare, is_integer
from lsp_prover.verus.search.simplifying import element_of, flattened, length_of, simplified
from lsp_prover.verus.search.sites import Goal, Site
from lsp_prover.verus.search.terms import INT, K, Term
from lsp_prover.verus.search.writing import forall_header, named_variables, triggers_in

EXTENSIONALITY = "extensional equality"
_MOST_WITNESSES = 12
_MOST_PAIRS = 10
_BUILDERS = ("", "len", "subrange", "push", "add", "update", "old")
# Facts of vstd that are too eager to be on by default, by the method that each is about.
_BROADCASTS = {
    "contains": ("seq_lib::lemma_seq_contains_after_push", "seq_lib::group_seq_properties"),
    "to_set": ("seq_lib::group_seq_properties",),
    "to_multiset": ("seq_lib::group_to_multiset_ensures", "multiset::group_multiset_properties"),
    "union": ("set_lib::group_set_properties",),
    "intersect": ("set_lib::group_set_properties",),
    "difference": ("set_lib::group_set_properties",),
    "union_prefer_right": ("map_lib::group_map_union",),
}


def definition_hints(start: Site, sites: Sequence[Site], *, has_loops: bool) -> Iterator[Addition]:
    """Those that hold for the whole function, and so stand at its start."""
    theory, parts = (
        start.scope.theory,
        [(site, each) for site in sites for each in site.parts if isinstance(each, s.Call | s.MethodCall)],
    )
    definitions = t.unique(
        site.scope.extended(s.find(each, s.Parameter)).definition_of(each) for site, each in parts
    )
    for definition in (each for each in definitions if each and theory.shows_body_of(each)):
        path = theory.path_to(definition)
        if definition.is_opaque:
            yield start.hint(f"reveal({path})", "reveal", 0, 1)
        for fuel in ((2,) if has_loops else (2, 3, 5, 9)) if definition.is_recursive else ():
            hint = start.hint(
                f"reveal_with_fuel({path}, {fuel})", "fuel", 1 + (has_loops or fuel > 3), 4 + fuel
            )
            yield replace(hint, group=f"fuel {fuel}")
    for path in t.unique(one for _, each in parts for one in _BROADCASTS.get(s.callee(each), ())):
        if "group" in path:
            yield replace(start.hint(f"broadcast use vstd::{path}", "vstd lemmas", 1, 6), group=path)
        elif any(s.callee(each) == "push" for _, each in parts):
            yield start.hint(f"broadcast use vstd::{path}", "vstd lemmas", 0, 2)


def extensionality_hints(site: Site) -> Iterator[Addition]:
    """Of level 0 if it leads from a definition back to a term that was there before the unfolding."""
    stated = {one for each in (*(goal.claim for goal in site.goals), *site.known) for one in t.subterms(each)}
    passed = {one for each in site.parts if s.callee(each) not in _BUILDERS for one in s.arguments_of(each)}
    built = [each for each in site.terms if each in passed and s.callee(each) in ("subrange", "push", "add")]

    def equation(left: Term, right: Term, level: int, *conditions: Term) -> list[Addition]:
        needs = [*conditions, *_in_range(right), *_in_range(left)]
        found = site.assertion(t.equal(left, right), EXTENSIONALITY, level, 2, needs) if left != right else []
        return [replace(each, group=EXTENSIONALITY) for each in found] if level > 1 else found

    for each in filter(site.scope.is_sequence, built):
        flat = flattened(each)
        yield from equation(
            each,
            flat,
            0
            if flat in stated and flat != t.EMPTY
            else 1
            if flat in passed or each in stated or s.callee(flat) == "update"
            else 2,
        )
        match each:
            case s.MethodCall(s.MethodCall(whole, "update", (place, _)), "subrange", (low, high)):
                outside = t.below(place, low) if low != t.ZERO else t.at_most(high, place)
                yield from equation(each, t.part(whole, low, high), 1, outside)
            case s.MethodCall(whole, "subrange", (low, high)) if each == flat and each in stated:
                yield from equation(each, whole, 1, t.equal(low, t.ZERO), t.equal(high, length_of(whole)))
                if t.linear(high).constant > 0:
                    shorter = t.part(whole, low, t.plus(high, -1))
                    yield from equation(
                        each, t.method(shorter, "push", element_of(whole, t.plus(high, -1))), 1
                    )
                if (low, t.gap(high, length_of(whole))) == (t.ZERO, -1):
                    yield from equation(whole, t.method(each, "push", element_of(whole, high)), 1)
                if (low, t.gap(high, length_of(whole))) == (t.ONE, 0):
                    first = t.method(t.EMPTY, "push", s.Index(whole, t.ZERO))
                    yield from equation(whole, t.method(first, "add", each), 2)
        for variable in map(s.Name, sorted(t.variables(each))) if each in stated else ():
            if site.scope.type_of(variable).head == "Seq" and s.callee(each) == "add":
                without = flattened(t.replaced(each, {variable: t.EMPTY}))
                yield from equation(each, without, 1, t.equal(t.length(variable), t.ZERO))
    for left, right, conditions in t.unique(_rivals(site))[:_MOST_PAIRS]:
        yield from equation(left, right, 1 if conditions is not None else 2, *conditions or ())


def kept_witnesses(site: Site) -> Iterator[Addition]:
    """An element that was in a sequence is still there after a write, and so is the one written."""
    wanted = [opened(each.claim, site.scope, library=True) for each in site.goals]
    sought = [one for each in wanted for one in t.subterms(each) if getattr(one, "kind", "") == "exists"]
    writes = [
        each for each in site.terms if isinstance(each, s.MethodCall) and each.method in ("push", "update")
    ]
    for each in writes[:4]:
        is_sought = any(t.occurs(each, one) for one in sought)
        if not is_sought and not any(s.callee(one) == "to_set" for one in site.parts):
            continue
        place = each.arguments[0] if each.method == "update" else t.length(each.receiver)
        elsewhere = s.Binary("!=", K, place) if each.method == "update" else t.TRUE
        kept = t.implies(elsewhere, t.equal(s.Index(each.receiver, K), s.Index(each, K)))
        level = 0 if is_sought else 1
        yield from site.assertion(t.equal(s.Index(each, place), each.arguments[-1]), "witnesses", level, 3)
        yield from site.assertion(t.for_all(t.ZERO, t.length(each.receiver), kept), "witnesses", level, 3)


def shifted_indices(site: Site) -> Iterator[Addition]:
    """What is known of all elements of a part applies to the whole only once the two are linked."""
    parts = [each for each in site.terms if s.callee(each) == "subrange" and each == flattened(each)]
    indexed = any(
        not goal.is_guess and s.find(opened(goal.claim, site.scope, library=True), s.Quantifier)
        for goal in site.goals
    )
    for each in parts[:3] if indexed else ():
        whole, low, high = s.arguments_of(each)
        same = t.equal(s.Index(whole, K), s.Index(each, t.minus(K, low)))
        yield from site.assertion(t.for_all(low, high, same), "witnesses", 1, 4, _in_range(each))


def witness_hints(site: Site) -> Iterator[Addition]:
    """Instances of what must exist, and of what is known to hold everywhere."""
    for goal in (each for each in site.open_goals if not each.is_guess):
        for option in _options(goal.claim):
            option = unfolded(option, site.scope) or option
            if isinstance(option, s.Quantifier) and option.kind == "exists":
                instances = _instances(option, option.body, site)
                alternatives = (
                    [s.Binary("||", *pair) for pair in pairwise(instances)]
                    if len(option.parameters) == 1
                    else []
                )
                for cost, each in [*product([3], instances), *product([5], alternatives)]:
                    yield from site.assertion(each, "witnesses", 1, cost, goal.conditions)
    for fact in [each for each in site.facts if isinstance(each, s.Quantifier) and each.kind == "forall"][:6]:
        names = {each.name for each in fact.parameters}
        triggers = triggers_in(fact.body, names)
        is_met = all(
            any(t.matched(one, each, names, {}) is not None for each in site.terms) for one in triggers
        )
        if not is_met and len(names) == 1 and any(not goal.is_guess for goal in site.goals):
            for each in _instances(fact, fact.body, site, shifted=False)[:3]:
                yield from site.assertion(each, "triggers", 1, 5)


def restated_goals(site: Site) -> Iterator[Addition]:
    """An assertion compares collections by extension, as a precondition does not. A closed claim is run."""
    for goal in (each for each in site.open_goals if not each.is_guess and not each.is_safety):
        claim = goal.claim
        if isinstance(claim, s.Binary) and site.scope.is_collection(claim.left):
            yield from site.assertion(claim, EXTENSIONALITY, 1, 3, goal.conditions)
        is_closed = t.variables(claim).isdisjoint(site.scope.types) and not s.find(claim, s.Quantifier)
        if is_closed and any(map(site.scope.definition_of, t.subterms(claim))) and (text := site.text(claim)):
            yield site.hint(f"assert({text}) by (compute)", "compute", 1, 1)


def pointwise_sites(site: Site) -> Iterator[tuple[str, Goal, Site]]:
    """For each goal about all values, the head of an `assert forall` and the site within it."""
    for goal in site.open_goals:
        claim = goal.claim
        if isinstance(claim, s.Binary) and claim.operator == "==" and site.scope.is_sequence(claim.left):
            claim = t.for_all(
                t.ZERO, length_of(claim.left), t.equal(s.Index(claim.left, K), s.Index(claim.right, K))
            )
        if (
            isinstance(claim, s.Binary)
            and claim.operator == "=="
            and (type := bare(site.scope.type_of(claim.left))).head == "Set"
            and type.arguments
        ):
            member = s.Name("x'")
            claim = s.Quantifier(
                "forall",
                (t.binder(member, type.arguments[0]),),
                t.equal(*(t.method(each, "contains", member) for each in (claim.left, claim.right))),
            )
        if isinstance(claim, s.Quantifier) and claim.kind == "forall":
            named, scope = named_variables(claim, site.scope)
            guards, body = t.guarded(named)
            if head := forall_header(named, site.scope):
                yield (
                    head,
                    goal,
                    Site(
                        site.offset,
                        scope,
                        (Goal(simplified(body)),),
                        (*guards, *goal.conditions, *site.facts),
                        site.guesses,
                    ),
                )


def _in_range(sequence: Term) -> list[Term]:
    match sequence:
        case s.MethodCall(whole, "subrange", (low, high)):
            needs = [t.at_most(low, high), t.at_most(high, length_of(whole))]
            return [
                *_in_range(whole),
                *(balanced(each.left, each.right, "<=") for each in needs if isinstance(each, s.Binary)),
            ]
        case s.MethodCall(whole, "update", (place, _)):
            return [*_in_range(whole), balanced(t.ZERO, place, "<="), balanced(place, length_of(whole), "<")]
        case s.MethodCall(whole, "add" | "push", (other,)):
            return _in_range(whole) + _in_range(other)
    return []


def _rivals(site: Site) -> Iterator[tuple[Term, Term, tuple[Term, ...] | None]]:
    """Collections that would close a goal if they were equal, with its conditions; then other pairs."""
    for goal in site.open_goals:
        if not goal.is_guess and isinstance(goal.claim, s.Binary) and goal.claim.operator == "==":
            yield from (
                (*pair, goal.conditions)
                for pair in _differences(goal.claim.left, goal.claim.right)
                if site.scope.is_collection(pair[0])
            )
    calls = [
        each
        for each in site.terms
        if s.callee(each) not in _BUILDERS
        or (s.callee(each) == "len" and not site.scope.is_sequence(s.arguments_of(each)[0]))
    ]
    for first, second in combinations(calls[:30], 2):
        pairs = [
            pair
            for pair in zip(s.arguments_of(first), s.arguments_of(second), strict=False)
            if pair[0] != pair[1]
        ]
        if (
            s.callee(first) != s.callee(second)
            or len(pairs) != 1
            or not site.scope.is_collection(pairs[0][0])
        ):
            continue
        left, right = pairs[0]
        if t.gap(length_of(left), length_of(right)) in (0, None) and flattened(left) != flattened(right):
            yield left, right, None


def _differences(left: Term, right: Term) -> Iterator[tuple[Term, Term]]:
    yield left, right
    if s.callee(left) and s.callee(left) == s.callee(right):
        for pair in zip(s.arguments_of(left), s.arguments_of(right), strict=False):
            yield from _differences(*pair) if pair[0] != pair[1] else ()


def _options(claim: Term) -> list[Term]:
    return (
        [*_options(claim.left), *_options(claim.right)]
        if isinstance(claim, s.Binary) and claim.operator == "||"
        else [claim]
    )


def _instances(quantifier: s.Quantifier, body: Term, site: Site, *, shifted: bool = True) -> list[Term]:
    choices = [_values_for(each.type or INT, site, shifted) for each in quantifier.parameters]
    names = [each.name for each in quantifier.parameters]
    found = (
        simplified(s.substitute(body, dict(zip(names, values, strict=True)))) for values in product(*choices)
    )
    return [each for each in t.unique(found) if each != t.FALSE][: _MOST_WITNESSES * len(names) ** 2]


def _values_for(type: s.Type, site: Site, shifted: bool) -> list[Term]:
    named = [each for each in [*site.terms, *map(s.Name, site.scope.types)] if site.text(each)]
    if not is_integer(type):
        return [each for each in t.unique(named) if bare(site.scope.type_of(each)) == bare(type)][:6]
    indices = [each.index for each in named if isinstance(each, s.Index)]
    plain = t.unique(
        [
            *indices,
            *(
                each
                for each in named
                if site.scope.is_integer(each) and t.size(each) <= 3 and not isinstance(each, s.Literal)
            ),
        ]
    )[:4]
    if not shifted:
        return [*plain, t.ZERO]
    literals = [each for each in named if isinstance(each, s.Literal) and each.text.isdigit()]
    near = [t.plus(each, offset) for each in plain[:2] for offset in (1, 2, -1)]
    return t.unique(
        [*plain, t.ZERO, *near, *literals, t.ONE, *(t.plus(*pair) for pair in combinations(plain[:2], 2))]
    )

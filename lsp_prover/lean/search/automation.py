"""Calls to Lean's and Mathlib's automation that may close or simplify a goal, with their lemmas."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lsp_prover.lean.search import bridges
from lsp_prover.lean.search.context import Fact, Move, Scope
from lsp_prover.lean.search.goals import Session, View
from lsp_prover.lean.search.induction import is_built
from lsp_prover.lean.search.premises import symbol
from lsp_prover.lean.search.proofs import Tactic
from lsp_prover.lean.search.terms import tree

GRIND = "grind +lax"
"""Passes over a lemma that it finds no pattern for. Shortening takes the option out again."""

# Tactics from outside Lean's core, with how much each is worth trying.
OPTIONAL = {
    "norm_num": 0.5, "ring": 0.7, "linarith": 0.7, "positivity": 0.5, "aesop": 0.5, "nlinarith": 0.3,
    "tauto": 0.2, "gcongr": 0.2, "field_simp": 0.2, "abel": 0.2, "group": 0.1, "fun_prop": 0.1,
}  # fmt: skip
_ARITHMETIC = {"LT.lt", "LE.le", "GT.gt", "GE.ge", "Dvd.dvd", "Eq", "Ne"}
_SMALL = 60


def quick(session: Session, view: View, scope: Scope) -> list[Tactic]:
    """Those that take a few milliseconds whether they work or not."""
    target, found = view.target, []
    if any(each.type == target for each in view.hypotheses):
        found.append(Tactic("assumption"))
    if target.head in ("Eq", "Iff") and (target.args[0] == target.args[1] or not scope.path):
        found.append(Tactic("rfl"))
    if target == tree.TRUE:
        found.append(Tactic("trivial"))
    compared = [part for part in tree.walk(target) if part.head in _ARITHMETIC]
    is_first_order = not tree.heads(target) & {"Exists", "%match", "%forall", *view.own}
    if compared and is_first_order and all(part.args[0].has_type("Nat", "Int") for part in compared):
        found.append(Tactic("omega"))
    if not scope.path and not tree.variables(target):
        found.append(Tactic("decide"))
    if not scope.path and not view.of_kind("recursive"):
        found.append(Tactic("simp", session.spell(view.of_kind("definition", "reducible"))))
    return found


def closers(session: Session, view: View, scope: Scope, *, is_divisible: bool) -> Iterator[Move]:
    """A goal that can be taken apart for free gets one short try, since its parts are easier."""
    symbols, size = session.symbols(view), session.size(view)
    cited = tuple(fact.pattern + fact.name for fact in _relevant(scope.facts, symbols))
    plain = _unfoldable(session, view, scope, "definition")
    recursive = _unfoldable(session, view, scope, "recursive")
    # The rules of a predicate help to prove it, and elsewhere only make more instances.
    rules = session.spell(name for name in view.of_kind("predicate") if name in tree.heads(view.target))
    plain += rules
    extra, instances = bridges.for_grind(symbols), bridges.instances(session, view)
    # `grind` proves a permutation by counting, which takes decidable equality.
    is_generic = any(each.type.head == "%Type" for each in view.locals)
    classical = "classical " if is_generic and "List.Perm" in symbols else ""
    lax = GRIND if any(fact.is_foreign for fact in scope.facts) else "grind"

    def grind(weight: float, *lemmas: str, limit: int = 2500, is_first: bool = False) -> Move:
        lemmas += bridges.always(symbols)
        limit += 3000 * (
            sum(each.startswith("show ") for each in instances) > 1
        )  # Each has a proof of its own.
        tactic = Tactic(classical + (lax if lemmas else "grind"), lemmas, facts=instances)
        expected = min(limit / 3, (100 + 4 * size) * limit / 2500)
        return Move(
            tactic, weight * scope.novelty * (4 if is_first else 1), "`grind`", limit=limit, expected=expected
        )

    # Definitions that only feed `grind` more terms are best left out at first.
    is_stuck = bool(recursive) and (bool(cited) or "unfolded" in scope.spent) and not _can_step(session, view)
    usual, other = (*plain, *cited), (*plain, *recursive, *cited)
    if not is_stuck:
        usual, other = other, usual
    is_first = scope.novelty >= 0.5
    if is_divisible:
        if not scope.is_tried:
            is_light = size < 2 * _SMALL or not scope.path
            yield grind(1 if is_light else 0.1, *usual, limit=900, is_first=is_first and is_light)
            yield grind(0.08, *usual, *extra, limit=4000)
        return
    is_first = is_first and not scope.is_tried
    # Each lemma costs about as much to prepare as an easy goal does to prove.
    foreign = [fact.pattern + fact.name for fact in _relevant(scope.facts, symbols) if fact.is_foreign]
    if len(foreign) > 3:
        yield grind(
            2, *(each for each in (*plain, *recursive, *cited) if each not in foreign), is_first=is_first
        )
    yield grind(0.7 if scope.is_tried else 1.5, *usual, is_first=is_first and len(foreign) <= 3)
    if recursive and (cited or is_stuck):
        yield grind(0.4, *other)
    if extra:
        yield grind(1, *usual, *extra)
    if predicates := [name for name in view.of_kind("predicate") if name in tree.heads(*view.formulas[1:])]:
        yield grind(0.5, *plain, *recursive, *cited, *(f"cases {name}" for name in session.spell(predicates)))
    yield grind(0.3, *usual, *extra, limit=8000)
    if view.variables and all(
        each.has_type("Bool", "Fin", "UInt8", "BitVec", *view.of_kind("type")) for each in view.variables
    ):
        yield Move(Tactic("decide", place="+revert"), 0.3 * scope.novelty, "`decide`", limit=1500)
    if not scope.path and size < _SMALL:
        yield Move(Tactic("solve_by_elim"), 0.1, "`solve_by_elim`", limit=300)
    for tactic in session.tactics:
        yield Move(Tactic(tactic), OPTIONAL[tactic] * scope.novelty, f"`{tactic}`", limit=8000, expected=200)


def simplifiers(session: Session, view: View, scope: Scope) -> Iterator[Move]:
    if "simp" in scope.spent:
        return
    symbols, size = session.symbols(view), session.size(view)
    rewrites = [fact.name for fact in _relevant(scope.facts, symbols) if fact.rewrites]
    plain = (*_unfoldable(session, view, scope, "definition", "reducible"), *bridges.for_simp(symbols))
    # A function that does not begin with a `match` would be unfolded for ever.
    matching = [
        name for name in view.of_kind("recursive") if name not in scope.opaque and _matches(session, name)
    ]
    lemmas = (*plain, *session.spell(matching))
    after = replace(scope.without("simp"), novelty=0.6)
    command, weight = "simp_all" if view.hypotheses else "simp", 0.4 if size < _SMALL else 0.15
    if any(
        each.type.head == "Eq" and each.type.args[1].head == "HAppend.hAppend" for each in view.hypotheses
    ):
        weight = 1  # `simp` substitutes the pieces of the list, where `grind` would only note the equation.
    if symbols & {
        "Array.all",
        "Array.any",
        "List.all",
        "List.any",
        "List.find?",
        "Array.find?",
        "Array.mapIdx",
    }:
        weight = 1  # It turns these into quantifiers over terms that `grind` can find.
    if size < 2 * _SMALL and "List.cons" in tree.heads(view.target) and scope.inductions < 2:
        weight = 1  # It uses a quantified induction hypothesis as a rewrite rule, which needs no pattern.
    command += " +zetaDelta" * any(each.is_defined for each in view.locals)

    def simp(part: float, command: str, *lemmas: str) -> Move:
        return Move(Tactic(command, lemmas), part * weight, "`simp`", after, 1200, 20 + 3 * size)

    yield simp(1, command, *lemmas)
    if rewrites:
        yield simp(1, command, *plain, *rewrites)
        yield simp(0.5, command, *lemmas, *rewrites)
    if view.hypotheses:
        yield simp(0.25, command.replace("simp_all", "simp"), *lemmas)
    if len(scope.path) < 2:
        yield Move(Tactic(command, lemmas), 0.1, "`simp`", after, 8000, 1000)
    if "field_simp" in session.tactics and "HDiv.hDiv" in symbols:
        yield Move(Tactic("field_simp"), weight, "`field_simp`", after, 8000, 200)


def _relevant(facts: Sequence[Fact], symbols: set[str]) -> list[Fact]:
    present = symbols | set(map(symbol, symbols))
    return [fact for fact in facts if fact.about <= present]


def _unfoldable(session: Session, view: View, scope: Scope, *kinds: str) -> tuple[str, ...]:
    return session.spell(name for name in view.of_kind(*kinds) if name not in scope.opaque)


def _matches(session: Session, name: str) -> bool:
    function = session.definitions[name].function if name in session.definitions else None
    return function is not None and function.body.head == "%match"


def _can_step(session: Session, view: View) -> bool:
    """Whether a recursive function is applied to a constructor."""
    recursive = view.of_kind("recursive")
    return any(
        is_built(view, each) or (each.head == "%number" and _matches(session, call.head))
        for formula in view.formulas
        for call in tree.walk(formula)
        if call.head in recursive
        for each in call.args
    )

"""Calls to Lean's and Mathlib's automation that may close or simplify a goal, with the lemmas to give them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lsp_prover.lean.search import bridges
from lsp_prover.lean.search.context import Fact, Move, Scope
from lsp_prover.lean.search.goals import Session, View
from lsp_prover.lean.search.premises import symbols_of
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
    is_first_order = not tree.heads(target) & {"Exists", "%match", *view.own}
    if compared and is_first_order and all(part.args[0].has_type("Nat", "Int") for part in compared):
        found.append(Tactic("omega"))
    if not scope.path:
        if not tree.variables(target):
            found.append(Tactic("decide"))
        found.append(Tactic("simp", session.spell(view.of_kind("definition", "reducible", "recursive"))))
    return found


def closers(session: Session, view: View, scope: Scope) -> Iterator[Move]:
    symbols = {*symbols_of(view), *view.own, *_symbols_inside(session, view)}
    facts = _relevant(scope.facts, symbols)
    cited = tuple(fact.pattern + fact.name for fact in facts)
    plain = session.spell(view.of_kind("definition"))
    definitions = (*plain, *session.spell(view.of_kind("recursive", "predicate")))
    extra, instances = bridges.for_grind(symbols), bridges.instances(session, view)

    def grind(weight: float, lemmas: Sequence[str], facts: tuple[str, ...] = (), limit: int = 2500) -> Move:
        tactic = Tactic(GRIND if lemmas else "grind", tuple(lemmas), facts=facts)
        return Move(tactic, weight * scope.novelty, "`grind`", limit=limit, expected=limit / 8)

    yield grind(1, (*definitions, *cited), instances)
    if extra:
        yield grind(0.6, (*definitions, *cited, *extra), instances)
    if cited and definitions != plain:
        yield grind(0.5, (*plain, *cited, *extra), instances)
    if predicates := [name for name in view.of_kind("predicate") if name in tree.heads(*view.formulas[1:])]:
        yield grind(0.4, (*definitions, *cited, *(f"cases {name}" for name in session.spell(predicates))))
    yield grind(0.12, (*definitions, *cited, *extra), instances, limit=12_000)
    if symbols & {"UInt8", "UInt16", "UInt32", "UInt64", "BitVec", "Fin", "Bool"} or not view.variables:
        yield Move(Tactic("decide", place="+revert"), 0.1 * scope.novelty, "`decide`", limit=1500)
    if not scope.path:
        yield Move(Tactic("solve_by_elim"), 0.2, "`solve_by_elim`", limit=500)
    for tactic in session.tactics:
        yield Move(Tactic(tactic), OPTIONAL[tactic] * scope.novelty, f"`{tactic}`", limit=8000, expected=200)


def simplifiers(session: Session, view: View, scope: Scope) -> Iterator[Move]:
    if "simp" in scope.spent:
        return
    symbols = {*symbols_of(view), *view.own, *_symbols_inside(session, view)}
    rewrites = [fact.name for fact in _relevant(scope.facts, symbols) if fact.rewrites]
    plain = session.spell(view.of_kind("definition", "reducible"))
    recursive = session.spell(view.of_kind("recursive"))
    after = replace(scope.without("simp"), novelty=0.8)
    lemmas = (*plain, *recursive, *bridges.for_simp(symbols))
    command = "simp_all" if view.hypotheses else "simp"
    weight = 0.5 * scope.novelty
    yield Move(Tactic(command, lemmas), weight, "`simp`", after, 1500, 100)
    if rewrites:
        yield Move(Tactic(command, (*plain, *rewrites)), weight, "`simp`", after, 1500, 100)
        yield Move(Tactic(command, (*lemmas, *rewrites)), weight / 2, "`simp`", after, 1500, 100)
    if view.hypotheses:
        yield Move(Tactic("simp", lemmas), weight / 3, "`simp`", after, 1500, 100)
    if "field_simp" in session.tactics and "HDiv.hDiv" in symbols:
        yield Move(Tactic("field_simp"), weight, "`field_simp`", after, 8000, 200)


def _relevant(facts: Sequence[Fact], symbols: set[str]) -> list[Fact]:
    return [fact for fact in facts if fact.about <= symbols]


def _symbols_inside(session: Session, view: View) -> set[str]:
    functions = (session.definitions[name].function for name in view.own if name in session.definitions)
    parts = [part for each in functions if each for part in tree.walk(each.body)]
    return {part.head for part in parts} | tree.heads(*{part.type for part in parts if part.type})

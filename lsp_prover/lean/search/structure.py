"""Moves that follow the shape of a goal: unfolding, logic, cases, witnesses and hypotheses that fit."""

from collections.abc import Iterator
from dataclasses import replace

from lsp_prover.lean.search import bridges
from lsp_prover.lean.search.context import Move, Scope
from lsp_prover.lean.search.goals import Session, View
from lsp_prover.lean.search.proofs import Tactic
from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.definitions import Definition
from lsp_prover.lean.search.terms.samples import samples
from lsp_prover.lean.search.terms.tree import Term

BRANCHES = ("ite", "dite", "%match", "cond")
_MOST_WITNESSES = 3


def opening(session: Session, view: View, scope: Scope) -> Move | None:
    """A step that loses nothing and makes no choice, to be taken before induction."""
    target, taken = view.target, {*view.names, *session.spellings.values()}
    names = []
    while target.head in ("%forall", "%implies"):
        if target.head == "%forall":
            parameter, target = tree.opened(target.args[0], taken)
            names.append(parameter.data)
        else:
            names.append(tree.fresh_name("h", taken))
            target = target.args[1]
        taken.add(names[-1])
    if names:
        return Move(Tactic(f"intro {' '.join(names)}"), 1, "", scope, only_rewords=True)
    if "unfold" in scope.spent:
        return None
    plain = [name for name in view.of_kind("definition", "reducible") if name not in scope.opaque]
    names = reached(session, view, plain, [target])
    alone = replace(view, locals=(), own=dict.fromkeys(names, "definition"))
    lookups = {head for head in tree.heads(*view.formulas) if head.startswith("GetElem?")}
    lemmas = (*session.spell(names), *bridges.normal_forms(session.symbols(alone) | lookups))
    if not lemmas:
        return None
    after = scope.without("unfold")
    command = "simp +zetaDelta only" if any(each.is_defined for each in view.locals) else "simp only"
    return Move(
        Tactic(command, lemmas), 1, "unfolding the definitions", after, only_rewords=len(lemmas) == len(names)
    )


def is_compound(view: View) -> bool:
    is_rich = bool(tree.heads(view.target) & {"%forall", "Exists", *view.of_kind("predicate")})
    return view.target.head == "And" or (view.target.head == "Iff" and is_rich)


def is_slippery(view: View) -> bool:
    """Whether a quantifier has an index such as `n - k`, from which `grind` makes new instances for ever."""
    lookups = (part for each in view.formulas for part in tree.walk(each) if part.head.startswith("GetElem"))
    return any(each.args[1].head == "HSub.hSub" and each.args[1].loose for each in lookups)


def splits(session: Session, view: View, scope: Scope) -> Iterator[Move]:
    target, taken = view.target, {*view.names, *session.spellings.values()}
    fresh = replace(scope, novelty=1, spent=scope.spent - {"simp"})
    unfolded = (replace(each, type=session.unfolded(view, each.type)) for each in view.hypotheses)
    packed = next((each for each in unfolded if _is_packed(each.type)), None)
    if target.head == "And":
        count = len(_right_spine(target))
        tactic = "constructor" if count == 2 else f"refine ⟨{', '.join(['?_'] * count)}⟩"
        yield Move(Tactic(tactic), 1.2, "splitting the goal", replace(scope, novelty=1))
    elif _has_branch(target):
        yield Move(Tactic("split"), 0.8, "splitting the goal", fresh)
    elif packed:
        pattern = _pattern(packed.type, taken - {packed.name})
        yield Move(Tactic(f"obtain {pattern} := {packed.name}"), 0.8, "", scope, only_rewords=True)
    elif either := next((each for each in view.hypotheses if _is_rich_choice(each.type)), None):
        yield Move(Tactic(f"obtain {either.name} | {either.name} := {either.name}"), 0.8, "", fresh)
    elif branching := next((each for each in reversed(view.hypotheses) if _has_branch(each.type)), None):
        yield Move(Tactic(f"split at {branching.name}"), 0.3, "splitting the goal", fresh)
    if target.head == "Iff":
        yield Move(
            Tactic("constructor"),
            1.2 if is_compound(view) else 0.4,
            "splitting the goal",
            replace(scope, novelty=1),
        )
    if target.head == "Or":
        yield from (Move(Tactic(side), 0.15, "", scope, is_risky=True) for side in ("left", "right"))
    if target.head in ("Not", "Ne"):
        yield Move(Tactic(f"intro {tree.fresh_name('h', taken)}"), 0.15, "", scope, only_rewords=True)
    if target.head == "Eq" and "ext" not in scope.spent:
        yield from _extensionality(target.args[0], fresh.without("ext"))
    for name in view.of_kind("recursive"):
        if f"unfold {name}" not in scope.spent and name in tree.heads(target):
            tactic = f"unfold {session.spellings[name]}"
            yield Move(Tactic(tactic), 0.08, "", fresh.without(f"unfold {name}"))


def applications(session: Session, view: View, scope: Scope) -> Iterator[Move]:
    """Hypotheses and constructors whose conclusion may be the goal."""
    after = replace(scope, novelty=1, spent=scope.spent - {"simp", "unfold"})
    for hypothesis in view.hypotheses:
        conclusion = _conclusion(hypothesis.type)
        fits = conclusion.head == view.target.head and conclusion != hypothesis.type
        if fits and f"apply {hypothesis.name}" not in scope.spent:
            # An invariant was chosen so that the next step meets it. Other premises may well be false.
            is_exact = conclusion == view.target and scope.is_in_loop and hypothesis.name.startswith("ih")
            tactic = f"apply {hypothesis.name}"
            command = " ".join(
                [
                    tactic,
                    *(session.show(each, argument=True) for each in _longer_prefix(view, hypothesis.type)),
                ]
            )
            # Left in place, it would set `grind` on the whole claim again in each premise.
            clearing = f"<;> clear {hypothesis.name}" if is_exact else ""
            yield Move(
                Tactic(command, place=clearing),
                2 if is_exact else 0.4 if conclusion == view.target else 0.15,
                "",
                after.without(tactic),
                is_risky=not is_exact,
            )
    depth = sum(kind.startswith("constructor") for kind in scope.spent)
    if view.target.head in view.of_kind("predicate") and depth < 4:
        constructors = session.definitions.get(view.target.head, Definition()).constructors or ()
        for constructor in constructors:
            tactic = f"apply {session.spellings[view.target.head]}.{constructor.name.rpartition('.')[2]}"
            yield Move(
                Tactic(tactic),
                1 - 0.1 * depth,
                "the constructors",
                after.without(f"constructor {depth}"),
                is_risky=True,
            )


def witnesses(session: Session, view: View, scope: Scope) -> Iterator[Move]:
    """Terms of the goal, and small changes to them, that pass the tests."""
    if view.target.head != "Exists" or view.target.args[0].head != "%fun":
        return
    fun, variables = view.target.args[0], view.variables
    terms = [each for each in tree.subterms(*view.formulas, *variables) if each.head != "%fun"]
    found = [each for each in terms if each.type == fun.type and each.size < 12]
    found += _nearby(found, terms, fun.type)
    found = sorted(tree.unique(found), key=lambda each: each.size - 0.5 * (each.head == "%var"))[:80]
    tests = samples(session.evaluator, variables, [each.type for each in view.hypotheses], 30)
    if tests and session.evaluator.compile(
        tree.applied(fun, tree.variable("%w", fun.type)), [*variables, tree.variable("%w", fun.type)]
    ):
        checks = ((each, session.evaluator.compile(tree.applied(fun, each), variables)) for each in found)
        found = [each for each, holds in checks if holds and all(holds(*test) is not False for test in tests)]
        weight = 0.9
    else:
        weight = 0.3
    for rank, each in enumerate(found[: _MOST_WITNESSES + 3 * (weight < 0.5)]):
        tactic = Tactic(f"refine ⟨{session.show(each)}, ?_⟩")
        yield Move(tactic, weight / (1 + rank), "witnesses", replace(scope, novelty=1))


def specialisations(session: Session, view: View, scope: Scope) -> Iterator[Move]:
    """Puts the goal's indices into quantified hypotheses, where `grind` finds no pattern or never stops."""
    general = [each for each in view.hypotheses if _quantifies_numbers(each.type)]
    if not general or "specialise" in scope.spent or view.target.head in ("And", "Iff", *BRANCHES):
        return
    lookups = [
        part
        for each in (view.target, *(h.type for h in general))
        for part in tree.walk(each)
        if part.head.startswith("GetElem")
    ]
    indices = [each.args[1] for each in lookups if not each.args[1].loose and each.args[1].has_type("Nat")]
    points = tree.unique([*indices, *(each for each in reversed(view.variables) if each.has_type("Nat"))])[:4]
    facts = tuple(f"{h.name} {session.show(point, argument=True)}" for h in general[-3:] for point in points)
    if facts:
        tactic = Tactic(f"clear {' '.join(each.name for each in general[-3:])}", facts=facts)
        after = replace(scope.without("specialise"), novelty=1)
        yield Move(
            tactic,
            4 if is_slippery(view) else 0.3 if "simp" in scope.spent else 0.1,
            "instances of the hypotheses",
            after,
        )


def orderings(session: Session, view: View) -> Iterator[Move]:
    """Says what a sorted list means for two of the goal's indices."""
    lookups = (each for each in tree.subterms(*view.formulas) if each.head.startswith("GetElem"))
    indices = tree.unique(each.args[1] for each in lookups if each.args[1].has_type("Nat"))[:2]
    shown = [session.show(each, argument=True) for each in indices]
    for hypothesis in view.hypotheses if len(shown) == 2 else ():
        if session.unfolded(view, hypothesis.type).head == "List.Pairwise":
            facts = (
                f"List.pairwise_iff_getElem.mp {hypothesis.name} {a} {b}" for a, b in (shown, shown[::-1])
            )
            yield Move(Tactic("grind", facts=tuple(facts)), 2, "`grind`", expected=500)


def reached(session: Session, view: View, names: list[str], terms: list[Term]) -> list[str]:
    """Those of the definitions that unfolding them in the terms would come to, outermost first."""
    seen = tree.heads(*terms)
    for name in reversed(names):
        if name in seen and (function := session.definitions.get(name, Definition()).function):
            seen |= tree.heads(function.body)
    return [name for name in reversed(names) if name in seen]


def _longer_prefix(view: View, formula: Term) -> list[Term]:
    """For `∀ done, xs = done ++ rest → …` where `done ++ x :: rest` is known, the list `done ++ [x]`."""
    premises = tree.premises_of(formula.args[0].args[0])[0] if formula.head == "%forall" else []
    joined = premises[0].args[-1] if premises and premises[0].head == "Eq" else formula
    return [
        part.with_args(
            [part.args[0], part.args[1].with_args([part.args[1].args[0], Term("List.nil", part.type)])]
        )
        for part in tree.subterms(*view.formulas)
        if part.head == joined.head == "HAppend.hAppend"
        and part.args[1].head == "List.cons"
        and part.args[1].args[1] == joined.args[1]
    ][:1]


def _extensionality(side: Term, after: Scope) -> Iterator[Move]:
    kind = side.type.head if side.type and side.head != "%fun" else "%arrow"
    tactics = {
        "List": ["apply List.ext_getElem"],
        "Array": ["apply Array.ext", "apply Array.ext'"],
        "String": ["apply String.toList_injective"],
        "%arrow": ["funext x"],
        "Bool": ["rw [Bool.eq_iff_iff]"],
        "Nat": [],
        "Int": [],
    }
    weight = 0.6 if kind in ("String", "%arrow") else 0.2
    yield from (Move(Tactic(each), weight, "extensionality", after) for each in tactics.get(kind, ["ext"]))


def _nearby(found: list[Term], terms: list[Term], type: Term | None) -> list[Term]:
    if type and type.head == "List":
        lists = [each for each in found if each.head == "%var"]
        items = [each for each in terms if each.head == "%var" and each.type == type.args[0]]
        consed = [Term("List.cons", type, [item, each]) for item in items for each in lists]
        joined = [tree.operation("HAppend.hAppend", one, other) for one in lists for other in lists]
        return [Term("List.nil", type), *consed, *joined]
    if type not in (tree.NAT, tree.INT):
        return []
    unknowns, one = [each for each in found if tree.variables(each)][:6], tree.number(1, type)
    operands = [*unknowns[:3], *(each for each in found if each.head == "%number"), one]
    heads = ("HAdd.hAdd", "HSub.hSub", "HDiv.hDiv", "HMul.hMul")
    made = [tree.operation(head, a, b) for a in unknowns for head in heads for b in tree.unique(operands)]
    return [tree.number(0, type), one, *made]


def _is_packed(formula: Term) -> bool:
    return any(part.head == "Exists" for part in tree.conjuncts(formula))


def _is_rich_choice(formula: Term) -> bool:
    return formula.head == "Or" and bool(tree.heads(formula) & {"%forall", "Exists"})


def _pattern(formula: Term, taken: set[str]) -> str:
    parts = []
    while formula.head in ("Exists", "And"):
        if formula.head == "And":
            parts.append(_pattern(formula.args[0], taken))
            formula = formula.args[1]
        elif formula.args[0].head == "%fun":
            witness, formula = tree.opened(formula.args[0], taken)
            parts.append(witness.data)
            taken.add(witness.data)
        else:
            break
    taken.add(name := tree.fresh_name("h", taken))
    return f"⟨{', '.join([*parts, name])}⟩" if parts else name


def _right_spine(formula: Term) -> list[Term]:
    return [formula.args[0], *_right_spine(formula.args[1])] if formula.head == "And" else [formula]


def _has_branch(formula: Term) -> bool:
    return any(part.head in BRANCHES for part in tree.subterms(formula))


def _conclusion(formula: Term) -> Term:
    while formula.head in ("%forall", "%implies"):
        formula = formula.args[1] if formula.head == "%implies" else formula.args[0].args[0]
    return formula


def _quantifies_numbers(formula: Term) -> bool:
    return formula.head == "%forall" and formula.args[0].type == tree.NAT

"""Hands goals to the provers for nonlinear arithmetic and for bit vectors, which see only the facts given."""

from collections.abc import Iterator, Mapping, Sequence

from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.additions import Addition, Part
from lsp_prover.verus.search.normalising import normal, opened
from lsp_prover.verus.search.ranges import LOWER, UPPER, numeric, stated_bounds
from lsp_prover.verus.search.scope import ARITHMETIC, BITWISE, Scope, bare, is_machine_integer, is_unsigned
from lsp_prover.verus.search.simplifying import simplified
from lsp_prover.verus.search.sites import Goal, Site
from lsp_prover.verus.search.terms import Choice, Term
from lsp_prover.verus.search.writing import text_of

NONLINEAR = "nonlinear arithmetic"
_MOST_PREMISES = 14


def nonlinear_hints(site: Site, ghosts: Mapping[Term, Term]) -> Iterator[Addition]:
    """The function's own goals first. `ghosts` stand in for each `old(x)`, which that prover refuses."""
    facts = _facts(site)

    def written(term: Term) -> str:
        return site.text(t.replaced(term, ghosts))

    for goal in sorted(site.open_goals, key=lambda each: each.is_guess):
        if (
            _has_quantifier(goal.claim)
            or _is_plainly_positive(goal, site.scope)
            or not (text := written(goal.claim))
        ):
            continue
        related = _related(goal, facts)
        leans_on_products = not goal.is_guess and any(
            _is_nonlinear(each) and _atoms(each) & _atoms(goal.claim) - _factors(each) for each in related
        )
        if _is_nonlinear(goal.claim) or leans_on_products:
            texts = t.unique(filter(None, map(written, related)))
            premises = [
                Addition(Part.PREMISE, each, level=1, cost=len(each) / (1 + 2 * ("==" in each)))
                for each in texts
                if each != text
            ]
            yield site.hint(
                f"assert({text}) by (nonlinear_arith)", NONLINEAR, 1, 5, goal.conditions, premises
            )


def growth_hints(site: Site) -> Iterator[Addition]:
    """A product in the definition of a function is no less than the recursive call in it."""
    for product in (
        each
        for each in site.terms
        if isinstance(each, s.Binary) and each.operator == "*" and _is_product(each)
    ):
        for call, factor in ((product.left, product.right), (product.right, product.left)):
            definition = site.scope.definition_of(call)
            needs = [t.at_most(t.ONE, factor), t.at_most(t.ZERO, call)]
            texts = list(map(site.text, [t.at_most(call, product), *needs]))
            if definition and definition.is_recursive and all(texts):
                premises = [Addition(Part.PREMISE, each, level=1) for each in texts[1:]]
                yield site.hint(f"assert({texts[0]}) by (nonlinear_arith)", NONLINEAR, 1, 5, needs, premises)


def missing_premises(assertion: s.Assert, site: Site, ghosts: Mapping[Term, Term]) -> list[Addition]:
    """For the user's own `by (nonlinear_arith)`, which fails for want of a fact from around it."""
    related = _related(Goal(normal(assertion.claim, site.scope)), _facts(site))
    texts = t.unique(filter(None, (site.text(t.replaced(each, ghosts)) for each in related)))
    return [
        Addition(Part.PREMISE, each, assertion.span.start, 1, len(each) / 20, method=NONLINEAR)
        for each in texts
    ]


def bit_vector_hints(site: Site) -> Iterator[Addition]:
    facts = _facts(site)
    for claim in filter(None, map(_as_arithmetic, site.terms)):
        if statement := _by_bit_vector(claim, (), site.scope):
            yield site.hint(statement, "bit vectors", 1, 3)
    for goal in sorted(site.open_goals, key=lambda each: each.is_guess):
        related = [each for each in _related(goal, facts) if _atoms(each) & _atoms(goal.claim)]
        if _has_quantifier(goal.claim) or not any(
            map(_has_bits, [goal.claim, *related[: 4 * (not goal.is_guess)]])
        ):
            continue
        wider = _atoms(goal.claim).union(*(_atoms(each) for each in related if _has_bits(each)))
        options = [[], *([each] for each in related[:3]), [each for each in related if _atoms(each) <= wider]]
        for rank, premises in enumerate(t.unique(map(tuple, options))):
            if (premises or _has_bits(goal.claim)) and (
                statement := _by_bit_vector(goal.claim, premises, site.scope)
            ):
                yield site.hint(statement, "bit vectors", 1, 2 + rank, goal.conditions)


def _as_arithmetic(term: Term) -> Term | None:
    """What a mask or shift comes to in the arithmetic that the usual prover knows."""
    if not isinstance(term, s.Binary):
        return None
    amount = t.constant(term.right)
    if term.operator == ">>":
        return (
            t.equal(term, s.Binary("/", term.left, t.number(1 << amount)))
            if amount and 0 < amount < 64
            else t.at_most(term, term.left)
        )
    if term.operator == "&":
        is_low_bits = amount and amount & (amount + 1) == 0 and amount < 128
        return (
            t.equal(term, s.Binary("%", term.left, t.plus(term.right, 1)))
            if is_low_bits
            else t.at_most(term, term.right)
        )
    return None


def _by_bit_vector(claim: Term, premises: Sequence[Term], scope: Scope) -> str:
    """That prover knows only variables, so a claim about anything else is made of all values."""
    atoms = sorted({atom for each in (claim, *premises) for atom in _atoms(each)}, key=str)
    if not all(
        is_machine_integer(scope.type_of(each))
        or (isinstance(each, s.Name) and scope.type_of(each).text in ("{integer}", "bool"))
        for each in atoms
    ):
        return ""
    if all(isinstance(each, s.Name) for each in atoms):
        texts = [text_of(each, scope) for each in (claim, *premises)]
        return (
            f"assert({texts[0]}) by (bit_vector)" + f"\n    requires {', '.join(texts[1:])}" * bool(premises)
            if all(texts)
            else ""
        )
    names: dict[Term, s.Name] = {each: s.Name(f"x'{position}") for position, each in enumerate(atoms)}
    binders = tuple(t.binder(name, bare(scope.type_of(each))) for each, name in names.items())
    text = text_of(
        s.Quantifier("forall", binders, t.replaced(t.implies(t.all_of(premises), claim), names)), scope
    )
    return text and f"assert({text}) by (bit_vector)"


def _facts(site: Site) -> list[Term]:
    """With what the quantified ones say of the elements at hand."""
    known = [part for each in site.known for part in s.conjuncts(opened(each, site.scope))]
    quantified = [each for each in known if isinstance(each, s.Quantifier)]
    found = [each for each in known if not _has_quantifier(each)]
    for atom in (
        each for each in site.terms if isinstance(each, s.Index | s.Call) and site.scope.is_integer(each)
    ):
        found += [t.at_most(each, atom) for each in stated_bounds(atom, LOWER, quantified)]
        found += [t.at_most(atom, each) for each in stated_bounds(atom, UPPER, quantified)]
    return [
        each for each in t.unique(map(simplified, found)) if t.is_known(each) and not t.loose_variables(each)
    ]


def _related(goal: Goal, facts: Sequence[Term]) -> list[Term]:
    """The facts that share a part with the goal, then those that share one with these."""
    facts = [
        *(part for each in goal.conditions for part in s.conjuncts(each) if not _has_quantifier(part)),
        *facts,
    ]
    atoms = _atoms(goal.claim)
    near = sorted(
        (each for each in facts if _atoms(each) & atoms), key=lambda each: not _atoms(each) <= atoms
    )
    wider = atoms.union(*map(_atoms, near))
    return t.unique([*near, *(each for each in facts if _atoms(each) & wider)])[:_MOST_PREMISES]


def _atoms(term: Term) -> set[Term]:
    if isinstance(term, s.Binary | s.Unary | s.Cast | Choice):
        return {atom for each in s.children(term) if isinstance(each, s.Expression) for atom in _atoms(each)}
    return set() if isinstance(term, s.Literal) or numeric(term) is not None else {term}


def _factors(term: Term) -> set[Term]:
    return {atom for each in t.subterms(term) if _is_product(each) for atom in _atoms(each)}


def _is_product(term: Term) -> bool:
    if not isinstance(term, s.Binary) or term.operator not in ARITHMETIC - {"+", "-"}:
        return False
    return numeric(term.right) is None and (term.operator != "*" or numeric(term.left) is None)


def _is_nonlinear(term: Term) -> bool:
    return any(map(_is_product, t.subterms(term)))


def _is_plainly_positive(goal: Goal, scope: Scope) -> bool:
    claim = goal.claim
    if not goal.is_safety or not isinstance(claim, s.Binary) or claim.left != t.ZERO:
        return False
    return all(
        times > 0 and all(is_unsigned(scope.type_of(one)) for one in _atoms(each))
        for each, times in t.linear(claim.right).parts.items()
    )


def _has_bits(term: Term) -> bool:
    return any(isinstance(each, s.Binary) and each.operator in BITWISE for each in t.subterms(term))


def _has_quantifier(term: Term) -> bool:
    return any(isinstance(each, s.Quantifier) for each in t.subterms(term))

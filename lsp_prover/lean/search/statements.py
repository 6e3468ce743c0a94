"""Words the statement of a helper lemma: its name, its binders and the context that it needs."""

import re
from collections.abc import Collection, Sequence
from itertools import groupby

from lsp_prover.lean.search.goals import Session, name_for_type
from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.definitions import Local
from lsp_prover.lean.search.terms.tree import Term


def name_about(session: Session, constant: str, suffix: str, prefix: str = "") -> str:
    """Such as `length_insert` or `search_loop_spec`."""
    parts = session.spell([constant])[0].replace("«", "").replace("»", "").replace(" ", "_").split(".")
    return "_".join(filter(None, [prefix, *parts[-2:], suffix]))


def usual_name(name: str, type: Term | None) -> str:
    """Replaces the name that Lean gives to a parameter that has none."""
    is_given = not re.fullmatch(r"[ax]\d*'?", name)
    return name if is_given or type is None else name_for_type(type.head)


def needed_for(terms: Sequence[Term], context: Sequence[Local]) -> list[Local]:
    """The locals that the terms mention, and those that hypotheses and types tie to them."""
    names = _names(*terms)
    while True:
        kept = [
            each
            for each in context
            if not each.is_defined
            and (
                each.name in names
                or ((each.is_hypothesis or each.is_instance) and _is_tied(each, names, context))
            )
        ]
        more = names | _names(*(each.type for each in kept))
        if more == names:
            return kept
        names = more


def hypotheses(formulas: Sequence[Term], taken: Collection[str]) -> list[Local]:
    free = (
        name
        for n in range(1, 100)
        if (name := "h" + "".join("₀₁₂₃₄₅₆₇₈₉"[int(d)] for d in str(n))) not in taken
    )
    return [Local(name, formula, is_hypothesis=True) for formula, name in zip(formulas, free, strict=False)]


def binders(session: Session, context: Sequence[Local]) -> list[str]:
    shown = []
    for (type, is_instance, is_explicit), group in groupby(
        context, lambda each: (each.type, each.is_instance, each.is_explicit and each.type.head != "%Type")
    ):
        names = " ".join(each.name for each in group)
        typed = f"{names} : {session.show(type)}"
        shown.append(
            f"[{session.show(type)}]" if is_instance else f"({typed})" if is_explicit else f"{{{typed}}}"
        )
    return shown


def written_out(session: Session, call: Term) -> str:
    """With the function first, as `fun_induction` wants it."""
    return " ".join([*session.spell([call.head]), *(session.show(each, argument=True) for each in call.args)])


def _names(*terms: Term) -> set[str]:
    parts = [part for term in terms for part in tree.walk(term)]
    return {each.data for each in tree.variables(*terms, *{part.type for part in parts if part.type})}


def _is_tied(local: Local, names: set[str], context: Sequence[Local]) -> bool:
    types = {each.name for each in context if each.type.head == "%Type"}
    return bool(_names(local.type) & (names if local.is_instance else names - types))

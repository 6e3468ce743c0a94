"""Writes a failing part as a lemma, with what is known at its place as the lemma's preconditions."""

import re
import textwrap
from dataclasses import dataclass

from lsp_prover.verus import syntax as s
from lsp_prover.verus.probing import is_linear, unmarked
from lsp_prover.verus.search.scope import BITWISE, SOME_INTEGER, UNKNOWN, Scope
from lsp_prover.verus.split.parts import Part
from lsp_prover.verus.split.sites import Site


@dataclass(frozen=True)
class Lemma:
    name: str
    source: str
    call: str
    is_decided: bool
    """Whether it is all linear arithmetic."""


def lemma_for(site: Site, part: Part, facts: list[s.Expression], name: str, purpose: str) -> Lemma | None:
    """None if the type of one of its variables is not known."""
    scope, home = part.scope_at(site), site.home
    statement = s.Tuple((*map(unmarked, facts), unmarked(part.claim)))
    taken = {name for name, _, _ in s.variable_uses(statement)}
    olds = {
        each: s.Name(s.fresh_name(f"old_{s.show(each.arguments[0])}", taken))
        for each in s.find(statement, s.Call)
        if s.callee(each) == "old" and each.arguments
    }
    statement = s.replace(statement, dict(olds.items()))
    free, this = s.free_variables(statement), s.fresh_name("this", taken)
    arguments = {name: (s.Name(name), type_) for name, type_ in scope.types.items() if name in free}
    sources: dict[str, tuple[s.Expression, s.Type]] = {
        new.text: (old, scope.type_of(old)) for old, new in olds.items()
    }
    parameters, passed = [], []
    for variable, (value, type_) in {**arguments, **sources}.items():
        argument: s.Expression = value
        if type_ == SOME_INTEGER:
            argument, type_ = s.Cast(value, s.Type("int")), s.Type("int")
        elif type_.head == "&mut":
            argument, type_ = s.Unary("&", s.Unary("*", value)), s.Type(f"&{type_.arguments[0].text}")
        if type_ == UNKNOWN or re.search(r"\b_\b|\{", type_.text):
            return None
        parameters.append(f"{this if variable == 'self' else variable}: {type_.text}")
        passed.append(s.show(argument))
    *known, claim = map(s.show, s.substitute(statement, {"self": s.Name(this)}).elements)
    clauses = [
        *(["requires", *(f"{s.STEP}{each}," for each in known)] if known else []),
        "ensures",
        f"{s.STEP}{claim},",
    ]
    rest = f"({', '.join(parameters)})"
    generics, where = _generics(site, " ".join([rest, *clauses]))
    comment = textwrap.wrap(
        f"{purpose} {_idea(part.claim, scope)}", 92, initial_indent="/// ", subsequent_indent="/// "
    )
    lines = [f"proof fn {name}{generics}{rest}{where}", *(s.STEP + each for each in clauses), "{", "}"]
    source = "\n".join(lines)
    if (owner := home.declared.owner) and owner.type:
        source = re.sub(r"\bSelf::", f"{owner.type.text.replace('<', '::<', 1)}::", source)
        source = re.sub(r"\bSelf\b", owner.type.text, source)
    return Lemma(
        name,
        "\n".join([*comment, source]),
        f"{name}({', '.join(passed)});",
        is_linear(statement) and not _compares_collections(part.claim, scope),
    )


def _generics(site: Site, statement: str) -> tuple[str, str]:
    owner, words = site.home.declared.owner, set(re.findall(r"'?\w+", statement))
    groups = [
        each
        for each in (owner.generics if owner else None, site.home.function.generics)
        if each and each.text
    ]
    if not any(words & {*each.names, "Self"} for each in groups):
        return "", ""
    groups.sort(key=lambda each: not each.text.startswith("<'"))
    bounds = ", ".join(each.where.removeprefix("where ") for each in groups if each.where)
    return f"<{', '.join(each.text[1:-1] for each in groups)}>", f" where {bounds}" if bounds else ""


def _idea(claim: s.Expression, scope: Scope) -> str:
    definitions = [
        each
        for node in s.find(claim, s.Expression)
        if (each := scope.definition_of(node)) and each.module is not None
    ]
    operators = {
        each.operator
        for each in s.find(claim, s.Binary)
        if not isinstance(each.right, s.Literal) and not isinstance(each.left, s.Literal)
    }
    if recursive := [each.function.name for each in definitions if each.is_recursive]:
        return f"Idea: induction, following the recursion of `{recursive[0]}`."
    if opaque := [each.function.name for each in definitions if each.is_opaque]:
        return f"Idea: reveal `{opaque[0]}`."
    if any(each.operator in BITWISE for each in s.find(claim, s.Binary)):
        return "Idea: `by (bit_vector)`."
    if operators & {"*", "/", "%"}:
        return "Idea: `by (nonlinear_arith)`, or a lemma of `vstd::arithmetic`."
    if any(each.kind == "exists" for each in s.find(claim, s.Quantifier)):
        return "Idea: name a witness in an assertion."
    if _compares_collections(claim, scope):
        return "Idea: compare the two sides element by element, with `=~=`."
    return "Idea: derive it from what is known there, which is all in its preconditions."


def _compares_collections(claim: s.Expression, scope: Scope) -> bool:
    return isinstance(claim, s.Binary) and claim.operator == "==" and scope.is_collection(claim.left)

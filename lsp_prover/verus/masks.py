"""Edits that keep one unfinished function from stopping the whole run. They are made in the shadow only."""

from collections.abc import Iterator
from pathlib import Path

from lsp_prover.core.text import Edit, Span
from lsp_prover.verus import syntax as s

NO_DECREASES = "verifier::exec_allows_no_decreases_clause"
_EXTERNAL = frozenset(
    {"verifier::external", "verifier::external_body", "verifier::external_fn_specification"}
)


def is_verified(function: s.Declared[s.Function]) -> bool:
    """Whether Verus looks into its body."""
    item = function.item
    if item.body is None:
        return False
    attributes = [*item.attributes, *(each for parent in function.parents for each in parent.attributes)]
    if any(
        each.name in _EXTERNAL
        or (each.name == "verus_verify" and _EXTERNAL & {f"verifier::{t}" for t in each.tokens})
        for each in attributes
    ):
        return False
    marks = ("verus_spec", "verus_verify", "verifier::verify")
    return function.in_verus or any(each.name.endswith(marks) for each in attributes)


def mask(path: Path, function: s.Function) -> list[Edit]:
    """Keeps the contract and drops the body, so that not even a type error in it counts."""
    edits = [_attribute(path, function, "verifier::external_body")]
    needs_body = function.result and function.result.type and "impl " in function.result.type.text
    if function.body and not needs_body:
        edits.append(Edit(path, function.body.span, "{ ::core::unimplemented!() }"))
    return edits


def relax(path: Path, function: s.Function) -> list[Edit]:
    """Lets Verus check everything about executable code but its termination."""
    return [_attribute(path, function, NO_DECREASES)]


def loops_without_decreases(function: s.Function) -> Iterator[s.Loop]:
    for loop in s.find(function, s.Loop):
        if loop.kind != "for" and not s.clause_expressions(loop, "decreases"):
            yield loop


def _attribute(path: Path, function: s.Function, name: str) -> Edit:
    return Edit(path, Span(function.header.start, function.header.start), f"#[{name}] ")

"""What can be told of a Verus file from its text alone: its declarations and placeholders. No process."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.limits import MAX_HOLES
from lsp_prover.core.obligation import Declaration, Obligation, Role
from lsp_prover.verus import masks
from lsp_prover.verus import syntax as s

PLACEHOLDER = "placeholder"
UNIMPLEMENTED = "unimplemented"

_VERUS_MARK = re.compile(r"\bverus(?:_impl|_trait_impl)?\s*!|\bverus_(?:spec|verify)\b")
_ROLES = {"exec": Role.CODE, "spec": Role.SPECIFICATION}


def handles(path: Path, text: str) -> bool:
    """Ordinary Rust is turned away by one search, and so is a mention in a comment or string."""
    if path.suffix != ".rs" or "verus" not in text or not _VERUS_MARK.search(text):
        return False
    return bool(
        _VERUS_MARK.search(" ".join(token for token in s.tokenize(text).texts if token[-1] not in '"#'))
    )


def declarations(path: Path, text: str) -> list[Declaration]:
    return list(declarations_by_name(path, text).values())


@functools.lru_cache(16)
def declarations_by_name(path: Path, text: str) -> dict[str, Declaration]:
    """Traits are left out, so that no two overlap."""
    items = [each for each in s.declared(text) if not isinstance(each.item, s.Container)]
    by_word: dict[str, list[str]] = {}
    for each in items:
        by_word.setdefault(each.item.name, []).append(each.name)
    return {
        each.name: Declaration(
            each.name,
            path,
            each.item.span,
            each.item.name_span,
            each.item.header,
            is_proof=isinstance(each.item, s.Function) and each.item.mode == "proof",
            mentions=frozenset(
                name for word in words_of(each, text) for name in by_word.get(word, ()) if name != each.name
            ),
        )
        for each in items
    }


def words_of(declared: s.Declared[s.Item], text: str, *, header_only: bool = False) -> set[str]:
    """The names that it uses, with the type that `self` stands for and the `view` that `@` does."""
    span = declared.item.span
    end = declared.item.header.end if header_only else span.end
    words = set(s.tokenize(text).within(span.start, end))
    return (
        words | ({"view"} if "@" in words else set()) | ({declared.owner.name} if declared.owner else set())
    )


def function_named(text: str, name: str) -> s.Declared[s.Function]:
    for function in s.functions(text):
        if function.name == name:
            return function
    raise CannotRun(
        "not-a-function", f"`{name}` is not a function that is written out here. Prove it by hand."
    )


def scan(path: Path, text: str) -> list[Obligation]:
    if not re.search(r"assume|admit|unimplemented|todo", text):
        return []
    known = declarations_by_name(path, text)
    found = [
        obligation
        for function in s.functions(text)
        if masks.is_verified(function)
        for obligation in _holes(function.item, known[function.name], text)
    ]
    if len(found) > MAX_HOLES:
        raise CannotRun("too-many-holes", f"{path} has more than {MAX_HOLES:,} placeholders. Split it.")
    return found


def placeholders(node: s.Node) -> list[s.Expression]:
    """Each `assume(…)` and `admit()`."""
    return [each for each in s.find(node, s.Expression) if _is_placeholder(each)]


def unwritten_body(function: s.Function) -> s.Macro | None:
    """The `unimplemented!()` or `todo!()` that is all of its body."""
    match function.body:
        case s.Block((s.Do(s.Macro(name) as macro),)) if s.path_names(name)[-1] in ("unimplemented", "todo"):
            return macro
    return None


def _is_placeholder(node: s.Node) -> bool:
    is_admit = isinstance(node, s.Call) and s.callee(node) == "admit" and not node.arguments
    return is_admit or isinstance(node, s.Assume)


def _holes(function: s.Function, declaration: Declaration, text: str) -> Iterator[Obligation]:
    hole = functools.partial(Obligation, declaration.path, declaration=declaration, shares_job=True)
    contract = declaration.statement.of(text)
    if macro := unwritten_body(function):
        yield hole(
            macro.span,
            kind=UNIMPLEMENTED,
            summary=f"`{function.name}` has no body yet.",
            role=_ROLES.get(function.mode, Role.PROOF),
            goal=contract,
            explanation="Its callers rely on its contract, which nothing meets so far.",
        )
    for node in placeholders(function):
        claim = node.claim if isinstance(node, s.Assume) and node.claim != s.Literal("false") else None
        written = "This `assume`" if claim else f"`{s.show(node)}`"
        yield hole(
            node.span,
            kind=PLACEHOLDER,
            summary=f"{written} stands in for a proof.",
            goal=claim.span.of(text) if claim else contract,
            explanation="Verus takes this claim on trust and says nothing. It has not been proved."
            if claim
            else "From here on Verus takes everything on trust and says nothing. Nothing after it is proved.",
        )

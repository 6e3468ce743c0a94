"""Finds slips in a statement, with no model. Each finding carries what Lean showed.

The checks run on a copy of the file that ends with the statement, so its proof plays no part.
"""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from typing import Any

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Declaration
from lsp_prover.core.outcome import Finding
from lsp_prover.core.text import Snapshot, Span, apply_edits
from lsp_prover.lean.commands import PROOFS
from lsp_prover.lean.compose import retract
from lsp_prover.lean.counterexamples import contradictory_hypotheses, refute
from lsp_prover.lean.errors import LeanFailure, NotReached
from lsp_prover.lean.lemmas import LemmaWriter, Lifted
from lsp_prover.lean.pool import Pool
from lsp_prover.lean.project import project_of
from lsp_prover.lean.scanner import Written, scan, written_at
from lsp_prover.lean.tokens import Kind, Token

# These use no fact about anything that the statement names.
_BY_LOGIC_ALONE = [
    "with_reducible exact True.intro",
    "with_reducible first | exact Eq.refl _ | exact Iff.refl _ | exact Nat.le_refl _ | exact Int.le_refl _",
    "with_reducible assumption",
    "with_reducible exact Nat.zero_le _",
    "simp only [implies_true, false_implies, and_self, or_true, true_or, imp_self, eq_self, Nat.zero_le]",
]
# `∃ x, p x → q x` holds for any `x` of which `p` is false.
_BY_A_FALSE_PREMISE = [
    f"with_reducible refine Exists.intro {value} fun h => absurd h ?_\nfirst | omega | decide"
    for value in ("default", "1", "1000")
]
_FOR_ANY_RESULT = ["omega", "simp; done", "simp_all; done"]
_TESTING_SECONDS = 15
_ARITHMETIC = {
    "subtraction": (
        "truncated-subtraction",
        "`{}` is a subtraction on `Nat`, which stops at 0, and here it can.",
    ),
    "division": ("division-by-zero", "`{}` can divide by zero, to which Lean gives a value all the same."),
}


@dataclass(frozen=True)
class _Statement:
    text: str
    """The file, with `sorry` for this declaration's body and nothing after it."""
    written: Written
    hole: int

    @property
    def declaration(self) -> Declaration:
        return self.written.declaration

    def finding(self, code: str, message: str, evidence: str, about: str = "") -> Finding:
        own = self.declaration
        at = own.statement.of(self.text).find(about, own.name_span.end - own.statement.start) if about else -1
        span = Span(at, at + len(about)).shifted(own.statement.start) if at >= 0 else own.name_span
        return Finding(own.path, span, own.name, code, message, evidence)


async def review(
    pool: Pool, snapshot: Snapshot, declaration: Declaration, deadline: Deadline
) -> list[Finding]:
    path = declaration.path
    statement = await asyncio.to_thread(_statement, snapshot, declaration)
    if statement is None:
        return []
    findings, seconds = [], deadline.remaining
    try:
        # Loading the imports and reaching the statement are not part of the review's time.
        await pool.prepare(project_of(path))
        loading = Deadline.after(pool.settings.check_timeout)
        async with pool.open(path, statement.text, loading) as document:
            await document.ready(statement.written.block.start, loading)
        async for finding in _findings(pool, statement, Deadline.after(seconds)):
            findings.append(finding)
    except NotReached:
        if declaration.is_proof:
            findings.append(
                statement.finding("not-reviewed", "This statement has an error. Fix it first.", "")
            )
    except LeanFailure as failure:
        findings.append(statement.finding("not-reviewed", f"The review was not finished. {failure}", ""))
    return findings


def _statement(snapshot: Snapshot, declaration: Declaration) -> _Statement | None:
    path = declaration.path
    written = written_at(path, snapshot[path], declaration.span.start)
    if written.command.keyword not in {*PROOFS, "def", "abbrev"}:
        return None
    text = apply_edits(snapshot[path][: written.block.end], retract(snapshot, declaration).edits)
    written = written_at(path, text, declaration.span.start)
    return _Statement(text, written, written.command.tokens[-1].start)


async def _findings(pool: Pool, statement: _Statement, deadline: Deadline) -> AsyncIterator[Finding]:
    declaration, text = statement.declaration, statement.text

    async def ask(handler: str, **request: object) -> Any:
        async with pool.open(declaration.path, text, deadline) as document:
            if handler == "split.scope":
                return await document.at_command(statement.written.block.start, handler, request, deadline)
            return await document.at_hole(statement.hole, handler, request, deadline)

    for finding in _auto_bound(statement, await ask("review.binders")):
        yield finding
    if not declaration.is_proof:
        return
    if vacuous := await contradictory_hypotheses(pool, text, declaration, deadline):
        yield vacuous
        return
    for tactics, forgets_code in ((_BY_LOGIC_ALONE + _BY_A_FALSE_PREMISE, False), (_FOR_ANY_RESULT, True)):
        if proof := await ask("review.trivial", tactics=tactics, forgetCode=forgets_code):
            yield _trivial(statement, proof["tactic"], proof["code"])
            break
    if questions := await ask("review.arithmetic"):
        writer = LemmaWriter(text, statement.written, await ask("split.scope"))
        async for finding in _arithmetic(pool, statement, questions, writer, deadline):
            yield finding


def _auto_bound(statement: _Statement, implicit: list[dict[str, Any]]) -> Iterator[Finding]:
    """A short name that is used as a type, or more than once, is how people mean to use this feature."""
    tokens = [t for t in statement.written.command.tokens if statement.declaration.statement.contains(t.span)]
    declared = set(_implicitly_declared(tokens))
    for local in implicit:
        name = local["name"]
        uses = [t for t in tokens if t.kind is Kind.NAME and t.text.partition(".")[0] == name]
        is_word = len(re.sub(r"[\d'₀-₉]+$", "", name)) > 2 or name in "ℕℤℚℝℂ"
        if uses and name not in declared and (is_word or (len(uses) == 1 and not local["isType"])):
            own = statement.declaration
            message = (
                f"`{name}` is not declared, so Lean has made it a variable. Is it a typo, or not imported?"
            )
            evidence = f"Lean adds the binder `{{{name} : {local['type']}}}`."
            yield Finding(own.path, uses[0].span, own.name, "auto-bound-name", message, evidence)


def _implicitly_declared(tokens: list[Token]) -> Iterator[str]:
    in_binder = False
    for token in tokens:
        if in_binder and token.kind is Kind.NAME:
            yield token.text
        else:
            in_binder = token.text in ("{", "⦃", "[")


def _trivial(statement: _Statement, tactic: str, code: list[str]) -> Finding:
    evidence = f"`{tactic.removesuffix('; done').replace(chr(10), '; ')}` proves it"
    if code:
        names = " or ".join(f"`{name}`" for name in code)
        message = f"The conclusion holds whatever {names} returns, so it says nothing about that code."
        return statement.finding("trivial-conclusion", message, f"{evidence} for an arbitrary result.")
    message = "The conclusion is true by its form alone, so the statement says nothing."
    if tactic in _BY_A_FALSE_PREMISE:
        message = "`∃ x, p → q` holds as soon as `p` is false for some `x`. You may have meant `∧`."
    return statement.finding("trivial-conclusion", message, f"{evidence}.")


async def _arithmetic(
    pool: Pool,
    statement: _Statement,
    questions: list[dict[str, Any]],
    writer: LemmaWriter,
    deadline: Deadline,
) -> AsyncIterator[Finding]:
    """Each question is a lemma that says that one operation is harmless. A counterexample is the evidence."""
    path, above = statement.declaration.path, statement.text[: statement.written.block.start]
    lemmas = [writer.open_lemma("harmless", Lifted(**question["statement"]))[1] for question in questions]
    blamed = set()
    for question, lemma in zip(questions, lemmas, strict=True):
        term = " ".join(question["term"].split())
        if term in blamed:
            continue
        text = f"{above}\n{lemma}\n"
        found = (
            await refute(
                pool, Snapshot({path: text}), scan(path, text)[-1], deadline.within(_TESTING_SECONDS)
            )
        ).counterexample
        if found and found.confirmed:
            blamed.add(term)
            code, message = _ARITHMETIC[question["kind"]]
            witness = ", ".join(f"`{name} = {value}`" for name, value in found.witness)
            evidence = (
                f"It does for {witness}, where every hypothesis holds." if witness else "It always does."
            )
            yield statement.finding(code, message.format(term), evidence, about=term)
        elif deadline.passed:
            raise LeanFailure("Time ran out.")

"""Words for obligations and for what became of them."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from lsp_prover.core.candidate import Candidate, Change
from lsp_prover.core.obligation import Obligation, Problem
from lsp_prover.core.outcome import Cause, Counterexample, Diagnosis, Finding, Outcome, Scope, Status, Subject
from lsp_prover.core.text import Edit, Snapshot, apply_edits, line_end, line_start
from lsp_prover.diagnostics.notice import Notice, Section, Severity, abridged

_CONTEXT_LINES = 3
_HUNK = re.compile(r"^@@ -(\d+)(,\d+|) \+(\d+)", re.MULTILINE)
_FALSE = {
    Subject.STATEMENT: "This statement is false",
    Subject.STEP: "This step is false",
    Subject.INVARIANT: "This invariant is false",
}
_CHANGED = {
    Change.SCAFFOLD: "Decomposed",
    Change.CODE: "Implemented",
    Change.REPAIR: "Repaired the code",
    Change.CONTRACT: "Strengthened the contract",
}


def obligation_notice(obligation: Obligation) -> Notice:
    notes = "\n".join(f"{note.path.name}:{note.line}: {note.message}" for note in obligation.notes)
    sections = (
        Section("Goal", obligation.goal, ""),
        Section("Why", obligation.explanation),
        Section("See", notes),
    )
    severity = Severity.WARNING if obligation.shares_job else Severity.INFORMATION
    return Notice(obligation.kind, severity, obligation.summary, sections)


def outcome_notice(outcome: Outcome, *, applied: bool) -> Notice:
    example, candidate = outcome.counterexample, outcome.candidate
    label = f": `{abridged(candidate.label)}`" if candidate and candidate.label else ""
    if outcome.status is Status.REFUTED and example:
        broken = example.subject is Subject.STATEMENT and not outcome.target.declaration.is_proof
        what = "The code fails here" if broken and example.code else _FALSE[example.subject]
        headline = what + (f" for {_witness(example)}." if example.witness else ".")
        words = Section("In the model's words", outcome.diagnosis.summary if outcome.diagnosis else "")
        return Notice(f"false-{example.subject}", Severity.ERROR, headline, (*_evidence(example), words))
    if outcome.status is Status.PROVED and outcome.change is Change.PROOF:
        assuming = f", assuming {', '.join(outcome.assumes)}" if outcome.assumes else ""
        if applied:
            return Notice(
                "assumes" if assuming else "proved", Severity.INFORMATION, f"Proved{assuming}{label}"
            )
        offer = (Section("On offer", diff_of(outcome.snapshot, candidate), "diff"),) if candidate else ()
        return Notice("proof-found", Severity.INFORMATION, f"A proof is ready{assuming}{label}", offer)
    if applied:
        lemmas = Section(
            "Left to prove", ", ".join(sorted(outcome.names)) if outcome.change is Change.SCAFFOLD else ""
        )
        return Notice(
            "changed", Severity.INFORMATION, _CHANGED.get(outcome.change, "Edited") + label, (lemmas,)
        )
    diagnosis = outcome.diagnosis or Diagnosis("Not proved.")
    sections = list(_diagnosis(diagnosis))
    if example:
        sections.insert(
            0, Section("Possible counterexample, unconfirmed", _witness(example) or example.claim)
        )
    if candidate:
        sections.append(Section("On offer", diff_of(outcome.snapshot, candidate), "diff"))
    if outcome.run:
        sections.append(Section("Run", outcome.run))
    severity = Severity.INFORMATION if outcome.status is Status.OPEN else Severity.WARNING
    return Notice("unconfirmed" if example else "not-proved", severity, diagnosis.summary, tuple(sections))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def tally(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {status}" for status, count in counts.most_common())


def diff_of(before: Snapshot, candidate: Candidate) -> str:
    return "".join(
        _diff_around(path.name, text, edits)
        for path, text in before.files.items()
        if (edits := [edit for edit in candidate.edits if edit.path == path])
    )


def assumption_notice(lemmas: Iterable[str]) -> Notice:
    return Notice("assumes", Severity.INFORMATION, f"Proved, assuming {', '.join(lemmas)}.")


def finding_notice(finding: Finding) -> Notice:
    return Notice(
        finding.code, Severity.WARNING, finding.message, (Section("Evidence", finding.evidence, ""),)
    )


def problem_notice(problem: Problem) -> Notice:
    headline, _, rest = problem.message.partition("\n")
    return Notice("error", Severity.ERROR, headline, (Section("Detail", rest, ""),))


def unified_diff(name: str, before: str, after: str) -> str:
    """In the form that `git apply` and `patch -p1` take."""
    if before == after:
        return ""
    lines = difflib.unified_diff(_lines(before), _lines(after), f"a/{name}", f"b/{name}")
    return "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def _diff_around(name: str, text: str, edits: Sequence[Edit]) -> str:
    """Reads only the lines near the edits, since a long file can have a proof on offer for every hole."""
    start = line_start(text, min(edit.span.start for edit in edits))
    end = line_end(text, max(edit.span.end for edit in edits)) + 1
    for _ in range(_CONTEXT_LINES):
        start, end = line_start(text, max(0, start - 1)), line_end(text, end) + 1
    near, above = text[start:end], text.count("\n", 0, start)
    after = apply_edits(near, (replace(edit, span=edit.span.shifted(-start)) for edit in edits))
    diff = unified_diff(name, near, after)
    return _HUNK.sub(lambda hunk: f"@@ -{int(hunk[1]) + above}{hunk[2]} +{int(hunk[3]) + above}", diff)


def _lines(text: str) -> list[str]:
    *whole, last = text.split("\n")
    return [line + "\n" for line in whole] + ([last] if last else [])


def _witness(example: Counterexample) -> str:
    return ", ".join(f"`{name} = {value}`" for name, value in example.witness)


def _evidence(example: Counterexample) -> tuple[Section, ...]:
    width = min(40, max((len(term) for term, _ in example.values), default=0))
    return (
        Section("Claim", example.claim, ""),
        Section("Values", "\n".join(f"{term:<{width}}  ⟶  {value}" for term, value in example.values), ""),
        Section("It runs", ", ".join(f"`{name}`" for name in example.code)),
    )


def _diagnosis(diagnosis: Diagnosis) -> Iterable[Section]:
    if diagnosis.cause is not Cause.HARD:
        yield Section("Cause", diagnosis.cause)
    yield Section("Tried", "\n".join(f"{route.approach}: {route.stopped_by}" for route in diagnosis.routes))
    yield Section("Left to prove", "\n\n".join(diagnosis.goals), "")
    yield Section("Missing fact", diagnosis.missing_fact, "")
    yield Section("Suspected witness, unconfirmed", diagnosis.witness, "")
    yield Section("Lemmas that came close", ", ".join(f"`{name}`" for name in diagnosis.near_lemmas))
    upstream = "; the plan above this goal is at fault" if diagnosis.scope is Scope.GLOBAL else ""
    yield Section("Needs", f"{diagnosis.need or ''}{upstream}".removeprefix("; "))
    yield Section("Next step", diagnosis.repair)
    if diagnosis.confidence is not None:
        yield Section("The model's confidence", f"{diagnosis.confidence:.0%}")

"""The gate for a Lean on which the probe does not compile. It judges only what needs no probe.

That is: theorems that are finished outright, with new theorems above them and every other character as it
was. With no parser to ask, it refuses suspect words wherever they stand, even in a comment.
"""

import re
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

from lsp_prover.core.candidate import Accepted, Change, Permit, Rejected, Unknown, Verdict
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Declaration
from lsp_prover.core.text import line_number
from lsp_prover.lean.commands import KNOWN, commands
from lsp_prover.lean.pool import Pool
from lsp_prover.lean.scanner import block_of, declarations, name_parts, written_at
from lsp_prover.lean.tokens import Kind, read_tokens

_THEOREMS = ("theorem", "lemma")
_STANDARD_AXIOMS = ("propext", "Classical.choice", "Quot.sound")
_SUSPECT = re.compile(
    rf"(?<![\w'])(?:{'|'.join(sorted(KNOWN - {*_THEOREMS}))}|run_\w+|by_elab|unsafe\w*|sleep|include_str|idbg"
    r"|bv_check|bv_decide\?|IO|EIO|BaseIO|Lean|sorry|admit)(?![\w'])|#[a-zA-Z]|/-|@\[(?!(?:simp|grind)\])|eval%"
)
_NEEDS_PROBE = "the probe, which does not compile with this Lean. Run `lsp-prover doctor`."


async def gate_without_probe(
    pool: Pool, path: Path, before: str, after: str, permit: Permit, deadline: Deadline
) -> Verdict:
    targets = sorted({target.declaration for target in permit.targets}, key=lambda each: each.span)
    are_theorems = all(written_at(path, before, t.span.start).command.keyword in _THEOREMS for t in targets)
    if permit.change is not Change.PROOF or not targets or not are_theorems:
        return Unknown(f"Anything but the proof of a theorem needs {_NEEDS_PROBE}")
    if fault := _textual_fault(path, before, after, targets):
        return fault
    async with pool.open(path, before, deadline) as document:
        known = Counter(m.text for m in await document.messages(deadline) if m.severity == "error")
    asked = [f"#print axioms _root_.{target.name}" for target in targets]
    text = "\n".join([after, *asked])
    async with pool.open(path, text, deadline) as document:
        messages = await document.messages(deadline)
    names = {target.name for target in targets}
    spans = [each.span for each in declarations(path, after) if each.name in names]
    for error in (message for message in messages if message.severity == "error"):
        known[error.text] -= 1
        if known[error.text] < 0 or any(span.touches(error.span) for span in spans):
            line = line_number(text, error.span.start)
            return Rejected("error", f"Lean reports an error on line {line}: {error.text}")
    answers = [message.text for message in messages if message.span.start > len(after)]
    if len(answers) != len(targets):
        return Unknown("Lean did not say which axioms the proof uses.")
    allowed = (*_STANDARD_AXIOMS, *pool.settings.lean.axioms)
    for target, answer in zip(targets, answers, strict=True):
        for axiom in re.findall(r"[^\s,\[\]]+", answer.partition("depends on axioms:")[2]):
            if axiom == "sorryAx":
                return Rejected("open-hole", f"`{target.name}` is unfinished, or leans on a lemma that is.")
            if not any(fnmatchcase(axiom, pattern) for pattern in allowed):
                return Rejected("new-axiom", f"`{target.name}` would rest on the axiom `{axiom}`.")
    return Accepted()


def suspect_word(added: str) -> Rejected | None:
    """For text that is to be run as proof when there is no probe to vet it."""
    if found := _SUSPECT.search(added):
        return Rejected(
            "forbidden-word", f"A proof with `{found[0]}` in it can be vetted only by {_NEEDS_PROBE}"
        )
    if any(token.kind is Kind.STRING and "\n" in token.text for token in read_tokens(f"{added}\n")):
        return Rejected("forbidden-word", "A string may not run past the end of its line.")
    return None


def _textual_fault(path: Path, before: str, after: str, targets: list[Declaration]) -> Rejected | None:
    changed = Rejected("changed-meaning", "Text changed outside the proofs and the new theorems above them.")
    written = {each.name: each for each in declarations(path, after)}
    used = {
        part for token in read_tokens(before) if token.kind is Kind.NAME for part in name_parts(token.text)
    }
    was_at = now_at = 0
    for was in targets:
        now = written.get(was.name)
        if now is None:
            return changed
        # In a `mutual` block, only the first target has room above it.
        start, new_start = max(was_at, block_of(before, was).start), max(now_at, block_of(after, now).start)
        helpers = after[now_at + start - was_at : new_start]
        if not after.startswith(before[was_at:start] + helpers + before[start : was.statement.end], now_at):
            return changed
        proof = after[new_start + was.statement.end - start : now.span.end]
        if fault := suspect_word(helpers) or suspect_word(proof):
            return fault
        # A theorem changes what other text means only by taking over a name in it.
        added = declarations(path, helpers)
        is_plain = len(added) == len(commands(helpers)) and all(each.is_proof for each in added)
        if not is_plain or any(name_parts(each.name)[-1] in used for each in added):
            return changed
        if not proof.lstrip().startswith((":=", "|")):
            return changed
        was_at, now_at = was.span.end, now.span.end
    return None if before[was_at:] == after[now_at:] else changed

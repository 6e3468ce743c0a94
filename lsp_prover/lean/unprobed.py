"""A gate, attempts and a small search for a Lean on which the probe does not compile.

They use only documents, messages, `#check` and `#print axioms`, which every version has. With no parsed
syntax to look at they allow much less: theorems finished with listed tactics, and helper theorems.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from lsp_prover.core.candidate import (
    Accepted,
    Candidate,
    Change,
    Draft,
    Feedback,
    Permit,
    Rejected,
    Unknown,
    Verdict,
)
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.outcome import Diagnosis, Refutation
from lsp_prover.core.text import Edit, Snapshot, Span, apply_edits, line_number
from lsp_prover.lean.commands import Command, commands
from lsp_prover.lean.compose import compose
from lsp_prover.lean.errors import LeanFailure
from lsp_prover.lean.header import header_of
from lsp_prover.lean.layout import tactic_starts
from lsp_prover.lean.pool import Pool
from lsp_prover.lean.scanner import block_of, declarations, name_parts
from lsp_prover.lean.tokens import Kind, Token, tokens, words
from lsp_prover.lean.worker import Message

_STANDARD_AXIOMS = ("propext", "Classical.choice", "Quot.sound")
_KEYWORDS = words(
    """theorem lemma private by fun at with using generalizing from have let show suffices calc match if then
    else in nomatch nofun Prop Type Sort termination_by decreasing_by sorry _"""
)
_TACTICS = words(
    """· . ( { intro intros rintro exact exacts refine apply assumption rfl trivial decide omega grind simp
    simp_all simp_arith simpa dsimp unfold delta rw rwa erw subst subst_vars cases rcases obtain induction
    fun_induction fun_cases split constructor left right exists and_intros exfalso contradiction by_cases ext
    funext congr symm injection generalize revert clear rename_i specialize replace change case next all_goals
    any_goals try first repeat skip done infer_instance ac_rfl norm_cast push_cast exact_mod_cast classical
    have let show suffices calc match if nomatch sorry use by_contra push_neg contrapose ring ring_nf linarith
    nlinarith linear_combination norm_num positivity field_simp gcongr tauto aesop abel interval_cases"""
)
# Lean reads these as names, wherever they stand.
_RUNS_CODE = re.compile(
    r"#.*|run_.*|.*_elab|eval.*|sleep|set_option|config|unsafe.*|.*native.*|bv_.*|polyrith"
)
_LIMITED = "The probe does not compile with this Lean (see `lsp-prover doctor`), so"
_ONE_STEP_PROOFS = ("rfl", "omega", "simp", "simp_all", "decide", "grind")

NO_REFUTATION = Refutation(tried=f"{_LIMITED} no values could be tested.")


async def search(
    pool: Pool, snapshot: Snapshot, target: Obligation, deadline: Deadline
) -> Candidate | Diagnosis:
    for proof in _ONE_STEP_PROOFS:
        candidate = compose(snapshot, target, Draft(proof))
        if (await attempt(pool, snapshot, target, [candidate], deadline))[0].closed:
            return candidate
    return Diagnosis(f"{_LIMITED} only {', '.join(_ONE_STEP_PROOFS)} were tried.", goals=(target.goal,))


async def gate(pool: Pool, before: Snapshot, after: Snapshot, permit: Permit) -> Verdict:
    paths = {target.path for target in permit.targets}
    if permit.change is not Change.PROOF or len(paths) != 1:
        return Unknown(f"{_LIMITED} only finished proofs can be checked.")
    (path,) = paths
    if after != before.with_text(path, after[path]):
        return Rejected("other-file", "A file that holds no target changed.")
    deadline = Deadline.after(pool.settings.check_timeout)
    names = [target.declaration.name for target in permit.targets]
    try:
        if refusal := await _refusal(pool, path, before[path], after[path], permit.targets, deadline):
            return refusal
        was, old_errors = await _inspected(pool, path, before[path], names, deadline)
        now, errors = await _inspected(pool, path, after[path], names, deadline)
    except LeanFailure as failure:
        return Unknown(str(failure))
    if new := [error for error in errors if errors.count(error) > old_errors.count(error)]:
        return Rejected("error", f"Lean reports an error: {new[0]}")
    for name, (old_type, old_axioms), (new_type, new_axioms) in zip(names, was, now, strict=True):
        if new_axioms is None or old_axioms is None or old_type != new_type:
            return Rejected("changed-meaning", f"Lean no longer gives `{name}` the statement that it had.")
        if "sorryAx" in new_axioms:
            return Unknown(f"{_LIMITED} a proof must be finished in one go, and lean on no open lemma.")
        if fresh := new_axioms - {*old_axioms, *_STANDARD_AXIOMS, *pool.settings.lean.axioms}:
            return Rejected("new-axiom", f"`{name}` would rest on the axiom `{min(fresh)}`.")
    if any(
        hole.text in ("sorry", "admit") for hole in _added_tokens(before[path], after[path], permit.targets)
    ):
        return Rejected("open-hole", "What was added still has a `sorry`.")
    return Accepted()


async def attempt(
    pool: Pool, snapshot: Snapshot, target: Obligation, candidates: Sequence[Candidate], deadline: Deadline
) -> list[Feedback]:
    path, before, found = target.path, snapshot[target.path], []
    block = block_of(before, target.declaration)
    for candidate in candidates:
        after = snapshot.apply(candidate.edits)[path]
        start = min([block.start, *(edit.span.start for edit in candidate.edits)])
        changed = Span(start, block.end + len(after) - len(before))
        try:
            if refusal := await _refusal(pool, path, before, after, [target], deadline):
                found.append(Feedback(False, (f"Not run: {refusal.reason}",)))
                continue
            said = await _messages(pool, path, after[: changed.end], deadline)
        except LeanFailure as failure:
            found.append(Feedback(False, (str(failure),)))
            continue
        errors = [m for m in said if m.severity == "error" and m.span.touches(changed)]
        is_open = any(token.text == "sorry" for token in _added_tokens(before, after, [target]))
        shown = tuple(f"Line {line_number(after, error.span.start)}: {error.text}" for error in errors)
        found.append(Feedback(not (errors or is_open), shown))
    return found


async def _refusal(
    pool: Pool, path: Path, before: str, after: str, targets: Sequence[Obligation], deadline: Deadline
) -> Rejected | None:
    if not all(t.declaration.is_proof and t.declaration.statement.end <= t.span.start for t in targets):
        return Rejected("not-checked", f"{_LIMITED} only the proofs of theorems can be filled in.")
    additions = _additions(before, after, targets)
    if additions is None:
        return Rejected(
            "changed-meaning", f"{_LIMITED} only the hole may change, with new theorems above it."
        )
    names = set()
    for command, indices in additions:
        for index in indices:
            token = command.tokens[index]
            is_unlisted_tactic = index in tactic_starts(command) and token.text not in _TACTICS
            if is_unlisted_tactic or token.text == "@[" or _RUNS_CODE.fullmatch(token.text):
                return Rejected("runs-code", f"{_LIMITED} `{token.text}` may not be used.")
            if (
                token.kind is Kind.NAME
                and token.text not in _KEYWORDS
                and index not in tactic_starts(command)
            ):
                names.add(token.text.partition(".")[0] + "%" * after.startswith("%", token.end))
    # Lean itself says whether the other words are names, and so begin no command or notation.
    above = before[: block_of(before, targets[0].declaration).start]
    trial = f"{above}\nexample (_ {' '.join(sorted(names))} : Prop) : Type := Prop\n"
    for said in await _messages(pool, path, trial, deadline):
        if said.severity == "error" and said.span.start > len(above):
            return Rejected("runs-code", f"{_LIMITED} only plain proof may be added: {said.text}")
    return None


def _additions(
    before: str, after: str, targets: Sequence[Obligation]
) -> list[tuple[Command, list[int]]] | None:
    """The added tokens of each command; or None, unless they are all that differs."""
    old, new = list(commands(before)), commands(after)
    end = header_of(before).end
    if header_of(after) != header_of(before) or after[:end] != before[:end] or not new:
        return None
    if sum(len(c.tokens) for c in new) - len(tokens(after)) != sum(len(c.tokens) for c in old) - len(
        tokens(before)
    ):
        return None
    used = {part for token in tokens(before) if token.kind is Kind.NAME for part in name_parts(token.text)}
    found = []
    for command in new:
        holes = sorted({t.span for t in targets if old and old[0].span.contains(t.span)})
        fillings = _fillings(before, old[0].span, holes, after, command.span) if old else None
        if fillings is not None:
            old.pop(0)
            indices = [
                n
                for n, t in enumerate(command.tokens)
                if any(f.start < t.end and t.start < f.end for f in fillings)
            ]
        # A helper whose name the file has never used can change the meaning of nothing in it.
        elif command.keyword in ("theorem", "lemma") and not used & set(
            name_parts(command.word(command.head + 1))[-1:]
        ):
            indices = list(range(len(command.tokens)))
        else:
            return None
        found.append((command, indices))
    return None if old else found


def _fillings(before: str, was: Span, holes: Sequence[Span], after: str, now: Span) -> list[Span] | None:
    edges = [was.start, *(edge for hole in holes for edge in (hole.start, hole.end)), was.end]
    kept = [re.escape(before[start:end].rstrip()) for start, end in zip(edges[::2], edges[1::2], strict=True)]
    match = re.compile("(.*?)".join(kept), re.DOTALL).fullmatch(after, now.start, now.end)
    return match and [Span(*match.span(number + 1)) for number in range(len(holes))]


def _added_tokens(before: str, after: str, targets: Sequence[Obligation]) -> Iterator[Token]:
    for command, indices in _additions(before, after, targets) or ():
        yield from (command.tokens[index] for index in indices)


async def _inspected(
    pool: Pool, path: Path, text: str, names: Sequence[str], deadline: Deadline
) -> tuple[list[tuple[str, set[str] | None]], list[str]]:
    """The full statement and the axioms of each named theorem, and the file's errors."""
    edits, marks = [], []
    by_name = {each.name: each for each in declarations(path, text)}
    for number, declaration in enumerate(by_name[name] for name in dict.fromkeys(names)):
        constant = f"_root_.{declaration.name}"
        if declaration.name_span.of(text) == "example":  # It needs a name to be asked about.
            constant = f"_root_.lsp_prover_example_{number}"
            edits.append(Edit(path, declaration.name_span, f"theorem {constant}"))
        end = block_of(text, declaration).end
        marks.append((declaration.name, f"#check @{constant}", f"#print axioms {constant}"))
        edits.append(
            Edit(path, Span(end, end), f"\nset_option pp.all true in\n{marks[-1][1]}\n{marks[-1][2]}\n")
        )
    asked = apply_edits(text, edits)
    said = await _messages(pool, path, asked, deadline)
    answers = {m.span.start: m.text for m in said if m.severity == "information"}
    found = {}
    for name, check, axioms in marks:
        statement, listed = (answers.get(asked.rfind(f"\n{each}\n") + 1, "") for each in (check, axioms))
        names_in = re.search(r"depends on axioms: \[(.*)\]|does not depend on any axioms", listed, re.DOTALL)
        found[name] = statement, names_in and {each.strip() for each in (names_in[1] or "propext").split(",")}
    return [found[name] for name in names], [m.text for m in said if m.severity == "error"]


async def _messages(pool: Pool, path: Path, text: str, deadline: Deadline) -> list[Message]:
    async with pool.open(path, text, deadline) as document:
        return await document.messages(deadline)

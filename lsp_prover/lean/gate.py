"""Decides whether a change to a Lean file is what its permit allows. Only this says "proved".

Both versions are read from the last place where they are the same, to the end of the file. The earlier
one is remembered by the probe, so a check usually costs one elaboration of what follows the change.
"""

import asyncio
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from lsp_prover.core.candidate import Accepted, Change, Permit, Rejected, Unknown, Verdict
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.drift import Drift
from lsp_prover.core.meaning import counterparts
from lsp_prover.core.obligation import Obligation, Role
from lsp_prover.core.text import Snapshot, Span
from lsp_prover.lean.allow_list import HELPER_COMMANDS, Fact, open_policy, proof_policy, refusal
from lsp_prover.lean.errors import LeanFailure
from lsp_prover.lean.header import header_of
from lsp_prover.lean.meanings import Analysis, Unit, first_error
from lsp_prover.lean.pool import Pool
from lsp_prover.lean.project import project_of
from lsp_prover.lean.reading import Reader, Reading, reader
from lsp_prover.lean.scanner import name_parts, scan
from lsp_prover.lean.tokens import read_tokens

# Any two instances of these agree, so a new one changes the meaning of no file that imports this one.
_HARMLESS_CLASSES = ("Decidable",)


async def gate(
    pool: Pool, before: Snapshot, after: Snapshot, permit: Permit, deadline: Deadline | None = None
) -> Verdict:
    if permit.change is Change.CONTRACT:
        return Rejected(
            "changed-meaning", "Lean has no contracts to strengthen. State a new theorem instead."
        )
    paths = dict.fromkeys(target.declaration.path for target in permit.targets)
    for path in before.files.keys() | after.files.keys():
        if before.files.get(path) == after.files.get(path):
            continue
        if path not in before.files or path not in after.files or (paths and path not in paths):
            return Rejected("other-file", f"{path.name} changed, and holds no target.")
        paths[path] = None
    assumes: list[tuple[str, str]] = []
    for path in paths:
        await pool.prepare(project_of(path))
        own = replace(permit, targets=tuple(t for t in permit.targets if t.declaration.path == path))
        try:
            limit = deadline or Deadline.after(pool.settings.check_timeout)
            verdict = await _gate_file(pool, path, before[path], after[path], own, limit)
        except LeanFailure as failure:
            return Unknown(str(failure))
        if not isinstance(verdict, Accepted):
            return verdict
        assumes += verdict.assumes
    return Accepted(tuple(assumes))


async def read_change(
    source: Reader, before: str, after: str, *, stop: int | None = None
) -> tuple[Reading, Reading] | Rejected:
    """Reads both versions, the later only as far as all that it adds is plain proof.

    `stop` is an offset in `before`, past every change.
    """
    header = header_of(before)
    if header_of(after) != header or after[: header.end] != before[: header.end]:
        return Rejected("changed-imports", "The imports may not change.")
    old = await source.read(before, open_policy(), stop=stop)
    assert isinstance(old, Reading)
    new_stop = None if stop is None else stop + len(after) - len(before)
    new = await source.read(after, proof_policy(old.facts), stop=new_stop)
    return refusal(new) if isinstance(new, Fact) else (old, new)


def same_until(before: str, after: str, targets: Sequence[Obligation]) -> int:
    """The offset for `reader` from which every change and every target is read."""
    ends = [target.declaration.name_span.end + 1 for target in targets]
    return min([len(os.path.commonprefix([before, after])), *ends])  # noqa: RUF071


async def _gate_file(
    pool: Pool, path: Path, before: str, after: str, permit: Permit, deadline: Deadline
) -> Verdict:
    unchanged = await asyncio.to_thread(same_until, before, after, permit.targets)
    async with reader(pool, path, before, deadline, unchanged) as source:
        readings = await read_change(source, before, after)
        if isinstance(readings, Rejected):
            return readings
        change = await asyncio.to_thread(_Change, path, *readings, permit, pool.settings.lean.axioms)
        if fault := await asyncio.to_thread(next, change.faults(), None):
            return fault
        for claim, target in change.refutations():
            request = {"claim": claim, "target": target}
            if not await source.ask("negation.check", after, proof_policy(readings[0].facts), request):
                return Rejected(
                    "not-the-negation", "What is proved is not the negation of the whole statement."
                )
    return Accepted(change.assumptions())


class _Change:
    """Two readings of a file, with each earlier unit beside what it has become."""

    def __init__(self, path: Path, old: Reading, new: Reading, permit: Permit, axioms: Sequence[str]) -> None:
        self.permit = permit
        self.old, self.new = Analysis(path, old, axioms), Analysis(path, new, axioms)
        self.was = {unit.name: unit for unit in self.old.units if unit.is_declaration}
        self.now = {unit.name: unit for unit in self.new.units if unit.is_declaration}
        self.meant = {name: self.old.meaning(unit) for name, unit in self.was.items()}
        self.means = {name: self.new.meaning(unit) for name, unit in self.now.items()}
        paired = counterparts(list(self.meant.values()), list(self.means.values()))
        self.became = {name: self.now[meaning.name] for name, meaning in paired.items()}
        kept = set(self.became.values())
        self.added = [unit for unit in self.new.units if unit not in kept]
        self.targets: dict[str, list[Obligation]] = {}
        for target in permit.targets:
            self.targets.setdefault(target.declaration.name, []).append(target)
        self.written_holes = [Counter(h.declaration.name for h in scan(path, r.text)) for r in (old, new)]

    def faults(self) -> Iterator[Rejected]:
        """The most telling first."""
        yield from self._new_errors()
        for name in self.targets:
            if name not in self.was or not self.was[name].main:
                yield Rejected("not-checked", f"Lean does not accept `{name}` as a declaration.")
        for was in self.was.values():
            yield from self._changed_meaning(was)
        yield from self._lost_commands()
        for unit in self.added:
            yield from self._helper_faults(unit)
        for name, unit in self.became.items():
            if name in self.targets or self._text(self.old, self.was[name]) != self._text(self.new, unit):
                yield from self._open_holes(self.was[name], unit)
                yield from self._new_trust(self.was[name], unit)
        if self.permit.change is Change.NEGATION:
            yield from self._refutation_faults()

    def assumptions(self) -> tuple[tuple[str, str], ...]:
        if self.permit.change is Change.NEGATION:
            return ()
        return tuple((name, lemma) for name in self.targets for lemma in sorted(self.became[name].assumes))

    def refutations(self) -> list[tuple[str, str]]:
        """The constants of each claim and of the statement that it must negate."""
        if self.permit.change is not Change.NEGATION:
            return []
        claims = [self.now[name].main for name in self.permit.names]
        targets = [self.became[name].main for name in self.targets]
        return [(claim.name, target.name) for claim in claims for target in targets if claim and target]

    def _new_errors(self) -> Iterator[Rejected]:
        known = Counter(self._text(self.old, unit) for unit in self.old.units if unit.errors)
        checked = {
            self.became.get(name) for name in self.targets if self.permit.change is not Change.NEGATION
        }
        for unit in (unit for unit in self.new.units if unit.errors):
            text = self._text(self.new, unit)
            known[text] -= 1
            if known[text] < 0 or unit in checked:
                yield Rejected(
                    "error", f"Lean reports an error on {first_error(self.new.reading.text, unit)}"
                )

    def _changed_meaning(self, was: Unit) -> Iterator[Rejected]:
        now = self.became.get(was.name)
        if now is None:
            yield Rejected("deleted", f"`{was.name}` is no longer declared.")
            return
        if was.is_hidden:
            if self._text(self.old, was) != self._text(self.new, now):
                yield Rejected("changed-meaning", f"`{was.name}` did not compile, so it may not be changed.")
            return
        meant, means = self.meant[was.name], self.means[now.name]
        change = self.permit.change
        if change is Change.CODE and was.name in self.targets:
            yield from self._code_faults(was, now)
            yield from self._filling_faults(was, now)
        elif change is Change.REPAIR and was.name in self.permit.names and was.main and not was.main.is_proof:
            yield from self._code_faults(was, now)
        elif meant.own_digest != means.own_digest:
            yield Rejected("changed-meaning", f"The statement or definition of `{was.name}` changed.")
        elif meant.digest != means.digest and change not in (Change.CODE, Change.REPAIR):
            yield Rejected("changed-meaning", f"A definition that `{was.name}` reaches changed.")

    def _code_faults(self, was: Unit, now: Unit) -> Iterator[Rejected]:
        """For a declaration whose code may change."""
        assert was.main
        targets = self.targets.get(was.name, ())
        if was.main.is_specification or any(target.role is Role.SPECIFICATION for target in targets):
            yield Rejected("changed-meaning", f"`{was.name}` is part of a specification, and not code.")
        elif not now.main or self.old.digests.signature(was.main) != self.new.digests.signature(now.main):
            yield Rejected(
                "changed-meaning",
                f"The type of `{was.name}` changed, or it is no longer total and computable.",
            )
        elif any(member.lacks("sorry") for member in now.members):
            left = self.written_holes[0][was.name] - len(targets)
            if not any(member.lacks("sorry") for member in was.members) or not left:
                yield Rejected("open-hole", f"Part of the code of `{was.name}` is still missing.")
            elif len({each.offset for each in now.sorries}) > left:
                yield Rejected("open-hole", f"`{was.name}` has a new hole beside the ones that it had.")

    def _filling_faults(self, was: Unit, now: Unit) -> Iterator[Rejected]:
        """The code around a hole keeps its words, and they name what they named."""
        assert was.main
        assert now.main
        text, written = self.old.reading.text, _words(self._text(self.new, now))
        holes = sorted(target.span for target in self.targets[was.name])
        starts, ends = [was.span.start, *(h.end for h in holes)], [*(h.start for h in holes), was.span.end]
        pieces = [
            _words(text[start:end]).removesuffix("by\0") for start, end in zip(starts, ends, strict=True)
        ]
        position = 0 if written.startswith(pieces[0]) else -1
        for piece in pieces:
            found = written.find(piece, position) if position >= 0 else -1
            position = found + len(piece) - 1 if found >= 0 else -1
        lost = self.old.digests.mentions(was.main) - self.new.digests.mentions(now.main)
        if position < 0 or any(not name.startswith("made") for name in lost):
            yield Rejected("changed-meaning", f"The code of `{was.name}` changed outside its hole.")

    def _lost_commands(self) -> Iterator[Rejected]:
        for fact in Counter(self.old.reading.facts) - Counter(self.new.reading.facts):
            if fact.kind in ("command", "attribute") and fact.name not in HELPER_COMMANDS:
                yield Rejected("deleted", f"`{fact.excerpt}` was removed or changed.")

    def _helper_faults(self, unit: Unit) -> Iterator[Rejected]:
        if not unit.is_declaration and self._text(self.new, unit) in self.old.reading.text:
            return
        if unit.sorries or self.written_holes[1][unit.name]:
            if not self._may_be_open(unit.name):
                yield Rejected("open-hole", f"The helper `{unit.name}` is not finished.")
            elif any(member.lacks("sorry") for member in unit.members):
                yield Rejected(
                    "open-hole", f"`{unit.name}` leaves a definition open, and only proofs may be."
                )
        if (
            unit.main
            and not unit.main.generated
            and any(p.startswith("_") for p in name_parts(unit.main.label))
        ):
            yield Rejected("forbidden-name", f"Lean gives names such as `{unit.name}` a meaning of its own.")
        read = {member.name for each in self.new.units for member in each.members}
        for name in sorted(unit.axioms & read - self.old.reading.constants.keys()):
            if unexcused := self.new.unexcused_axioms(unit):
                yield _axiom_fault(unit.name, unexcused or {name})
        new_types = {each.main.name for each in self.added if each.main and each.main.kind == "inductive"}
        for member in unit.members:
            is_harmless = member.is_proof or member.instance_of in (None, *_HARMLESS_CLASSES)
            if not is_harmless and not new_types.intersection(member.signature_names):
                yield Rejected(
                    "new-instance",
                    f"A new instance of `{member.instance_of}` could change what other files mean. "
                    "Make it inside the proof, with `letI`.",
                )

    def _may_be_open(self, name: str) -> bool:
        return name in self.permit.names and self.permit.change not in (Change.PROOF, Change.NEGATION)

    def _open_holes(self, was: Unit, now: Unit) -> Iterator[Rejected]:
        change, targets = self.permit.change, self.targets.get(was.name, [])
        if self._may_be_open(was.name) or (targets and change is Change.CODE):
            return
        filled = [target.span for target in targets if change in (Change.PROOF, Change.SCAFFOLD)]
        others = [each for each in was.sorries if each.offset not in {span.start for span in filled}]
        # Only the placeholders that were not targeted may be left, each where it stood or with its goal.
        drift = (
            Drift(self._text(self.old, was), self._text(self.new, now)) if others and now.sorries else None
        )
        places = {each.offset for each in others}
        followed = {
            moved.start + now.span.start
            for offset in places
            if drift and offset is not None
            if (moved := drift.follow(Span(offset, offset + 1).shifted(-was.span.start)))
        }
        goals = {each.goal for each in others}
        if (
            any(each.offset not in followed and each.goal not in goals for each in now.sorries)
            or len({each.offset for each in now.sorries}) > len(places)
            or (now.main is not None and now.main.is_proof and len(now.sorries) > len(others))
            or self.written_holes[1][now.name] > self.written_holes[0][was.name] - len(filled)
        ):
            yield Rejected("open-hole", f"`{was.name}` still has a `sorry`, or a tactic that leaves one.")

    def _new_trust(self, was: Unit, now: Unit) -> Iterator[Rejected]:
        if axioms := self.new.unexcused_axioms(now) - self.old.unexcused_axioms(was):
            yield _axiom_fault(was.name, axioms)
        known = {self.became[name].name if name in self.became else name for name in was.assumes}
        opened = sorted(name for name in now.assumes - known if not self._may_be_open(name))
        if self.permit.change is Change.CODE:
            opened = [name for name in opened if name not in self.targets]
        if opened and not self.permit.may_assume:
            yield Rejected("open-lemma", f"`{was.name}` leans on {_listed(opened)}, which is not proved.")

    def _refutation_faults(self) -> Iterator[Rejected]:
        claims = [unit for unit in self.added if unit.name in self.permit.names and unit.main]
        if not claims or len(claims) != len(self.permit.names):
            yield Rejected("not-the-negation", "The declaration that should refute the statement is missing.")
        for claim in claims:
            if claim.assumes:
                yield Rejected(
                    "open-lemma", f"The refutation leans on {_listed(claim.assumes)}, which is open."
                )
            if claim.axioms:
                yield _axiom_fault(claim.name, {self.new.reading.constants[n].label for n in claim.axioms})

    @staticmethod
    def _text(analysis: Analysis, unit: Unit) -> str:
        return unit.span.of(analysis.reading.text)


def _axiom_fault(name: str, axioms: set[str]) -> Rejected:
    return Rejected("new-axiom", f"`{name}` would rest on the axiom {_listed(axioms)}.")


def _listed(names: Sequence[str] | set[str]) -> str:
    return ", ".join(f"`{name}`" for name in sorted(names))


def _words(text: str) -> str:
    return "".join(["\0", *(f"{token.text}\0" for token in read_tokens(text))])

"""What each declaration of a Lean file means, trusts and leaves open.

The text may be hostile. It is read in the probe, where dropping or forging a message changes nothing.
Code inside a proof and `#eval` of input and output are not run. Any other metaprogram is noted here
before it runs, so that it cannot take itself out of the report.
"""

import asyncio
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.graphs import reachable
from lsp_prover.core.meaning import Meaning
from lsp_prover.core.obligation import Declaration
from lsp_prover.core.text import Span, line_number
from lsp_prover.lean.allow_list import Fact, is_trusted, trust_policy
from lsp_prover.lean.digests import Digests, digest
from lsp_prover.lean.errors import LeanFailure, TimedOut
from lsp_prover.lean.header import header_of
from lsp_prover.lean.pool import Pool
from lsp_prover.lean.project import project_of
from lsp_prover.lean.reading import Constant, Reading, Sorry, Step, reader
from lsp_prover.lean.scanner import declarations, name_parts, scan
from lsp_prover.lean.tokens import Kind, read_tokens


@dataclass(eq=False)
class Unit:
    """A declaration as Lean saw it; or a command that declares nothing by name."""

    name: str
    span: Span
    main: Constant | None = None
    members: list[Constant] = field(default_factory=list)
    """With `main`: its constructors, local helpers and all that Lean generated for it."""
    facts: list[Fact] = field(default_factory=list)
    errors: list[tuple[int, str]] = field(default_factory=list)
    is_declaration: bool = True
    sorries: set[Sorry] = field(default_factory=set)
    axioms: set[str] = field(default_factory=set)
    """All that it rests on, beyond the standard three."""
    assumes: set[str] = field(default_factory=set)

    @property
    def is_hidden(self) -> bool:
        """Whether an error keeps us from knowing what it means."""
        return self.is_declaration and bool(self.errors) and (not self.main or self.main.lacks("error"))


async def meanings(pool: Pool, path: Path, text: str) -> list[Meaning]:
    await pool.prepare(project_of(path))
    seconds = pool.settings.check_timeout
    noted: list[Fact] = []
    try:
        async with reader(pool, path, text, Deadline.after(seconds)) as source:
            while isinstance(reading := await source.read(text, trust_policy(noted), audit=True), Fact):
                noted.append(reading)
    except TimedOut:
        advice = "Look for a proof that does not end, or raise `check_timeout`."
        raise CannotRun("timeout", f"Lean did not finish {path} in {seconds:g} seconds. {advice}") from None
    except LeanFailure as failure:
        raise CannotRun("crashed", f"{path} was not checked. {failure}") from None
    return await asyncio.to_thread(_meanings, path, reading, noted, pool.settings.lean.axioms)


class Analysis:
    """The units of the part of a file that was read."""

    def __init__(self, path: Path, reading: Reading, allowed_axioms: Collection[str]) -> None:
        self.reading = reading
        self.digests = Digests(reading)
        self._allowed_axioms = allowed_axioms
        self._declarations = declarations(path, reading.text)
        self._owners: dict[str, Unit] = {}
        self._names = {each.name for each in self._declarations}
        self.units = [unit for step in reading.steps for unit in self._units_of(step)]
        self._spread_taint()
        self._placeholders = {hole.span.start for hole in scan(path, reading.text)}

    def meaning(self, unit: Unit) -> Meaning:
        # A declaration that left no constant has failed, even if its error was dropped.
        has_failed = bool(unit.errors) or (unit.is_declaration and not unit.main)
        holes = len({each.offset for each in unit.sorries}) or int(has_failed)
        trusts = {_trust(fact) for fact in unit.facts if is_trusted(fact)} | self.unexcused_axioms(unit)
        whole = own = ""
        met: list[Constant] = []
        if unit.main:
            is_example = any(fact.name == "command:example" for fact in unit.facts)
            whole = digest(is_example, self.digests.closure(unit.main, lambda _: True)[0])
            own, met = self.digests.closure(unit.main, lambda other: self._is_part_of(unit, other))
        return Meaning(
            unit.name,
            whole,
            unit.main.shown if unit.main else unit.name,
            own,
            tuple(sorted({self.owner_name(each) for each in met if not self._is_part_of(unit, each)})),
            tuple(sorted(trusts)),
            holes,
            (*sorted(unit.assumes), *(["a hidden `sorry`"] if self._hides_hole(unit) else [])),
        )

    def unexcused_axioms(self, unit: Unit) -> set[str]:
        """Leaves out those that the user lists, and those about an opaque constant in the statement."""
        if not unit.axioms:
            return set()
        met = self.digests.closure(unit.main, lambda _: True)[1] if unit.main else []
        opaque = {each.name for each in met if each.kind in ("opaque", "axiom") and not each.is_proof}
        declared = unit.main.name if unit.main and unit.main.kind == "axiom" else None
        return {
            _axiom_label(axiom)
            for axiom in map(self.reading.constants.__getitem__, unit.axioms)
            if axiom.name == declared
            or not (
                any(fnmatchcase(_axiom_label(axiom), pattern) for pattern in self._allowed_axioms)
                or opaque.intersection(axiom.signature_names)
            )
        }

    def _units_of(self, step: Step) -> list[Unit]:
        first = bisect_right(self._declarations, step.span.start, key=lambda each: each.name_span.end)
        last = bisect_right(self._declarations, step.span.end - 1, key=lambda each: each.name_span.start)
        units = [_declared_unit(each, step) for each in self._declarations[first:last]]
        # What a macro or an unknown command declares goes by the name of its constant.
        if not any(unit.main for unit in units) and not _only_adds_syntax(step):
            written = [each for each in step.constants if not each.generated and each.offset is not None]
            units = [] if written else units
            for each in sorted(written, key=lambda each: (each.offset, each.name)):
                name = f"{each.label} (generated)" if each.label in self._names else each.label
                units.append(Unit(name, step.span, each))
        if not units:
            excerpt = Fact("", step.span.of(self.reading.text)).excerpt
            units = [Unit(excerpt, step.span, is_declaration=False)]

        def unit_at(offset: int | None) -> Unit:
            return next(
                (u for u in reversed(units) if offset is not None and u.span.start <= offset), units[0]
            )

        mains = {unit.main.name: unit for unit in units if unit.main}
        for constant in step.constants:
            self._owners[constant.name] = owner = mains.get(constant.name) or unit_at(constant.offset)
            owner.members.append(constant)
        for error in step.errors:
            unit_at(error[0]).errors.append(error)
        for unit in units:
            unit.facts += step.facts
        return units

    def _spread_taint(self) -> None:
        users = defaultdict(list)
        for constant in self.reading.constants.values():
            for name in constant.uses:
                users[name].append(constant.name)

        def dependants(sources: Iterable[Constant]) -> set[Unit]:
            names = reachable((each.name for each in sources), lambda name: users[name])
            return {self._owners[name] for name in names if name in self._owners}

        unfinished = defaultdict(list)
        for constant in self.reading.constants.values():
            owner = self._owners.get(constant.name)
            has_failed = owner is not None and bool(owner.errors) and constant is owner.main
            if constant.sorries or has_failed:
                unfinished[self.owner_name(constant)].append(constant)
            # Lean keeps a theorem that the kernel rejected as an axiom, which is a hole and not trust.
            if constant.kind.endswith("axiom") and not has_failed:
                for unit in dependants([constant]):
                    unit.axioms.add(constant.name)
        for unit in self.units:
            unit.sorries = {each for member in unit.members for each in member.sorries}
        for name, constants in unfinished.items():
            offsets = {each.offset for constant in constants for each in constant.sorries} - {None}
            for unit in dependants(constants):
                if unit.name != name:
                    unit.assumes.add(name)
                    # A proof that unfolds an open definition holds copies of that one's placeholders.
                    if not any(fact.kind == "hole" for fact in unit.facts):
                        unit.sorries -= {
                            each
                            for each in unit.sorries
                            if each.offset in offsets and (each.offset or 0) < unit.span.start
                        }

    def _hides_hole(self, unit: Unit) -> bool:
        is_silenced = any(fact.name in ("option:warn.sorry", "command:#guard_msgs") for fact in unit.facts)
        is_unwritten = any(each.offset not in self._placeholders for each in unit.sorries)
        return bool(unit.sorries) and not unit.errors and (is_silenced or is_unwritten)

    def _is_part_of(self, unit: Unit, constant: Constant) -> bool:
        return self._owners.get(constant.name) is unit or (constant.generated and not constant.instance_of)

    def owner_name(self, constant: Constant) -> str:
        if owner := self._owners.get(constant.name):
            return owner.name
        if constant.offset is not None:
            index = bisect_right(self._declarations, constant.offset, key=lambda each: each.span.start) - 1
            if index >= 0 and constant.offset < self._declarations[index].span.end:
                return self._declarations[index].name
        return constant.label


def first_error(text: str, unit: Unit) -> str:
    offset, message = unit.errors[0]
    return f"line {line_number(text, offset)}: {message}"


def _meanings(path: Path, reading: Reading, noted: Sequence[Fact], axioms: Collection[str]) -> list[Meaning]:
    analysis = Analysis(path, reading, axioms)
    if hidden := next((unit for unit in analysis.units if unit.is_hidden), None):
        raise CannotRun(
            "does-not-compile",
            f"What `{hidden.name}` in {path} means is not known. Fix {first_error(reading.text, hidden)}",
        )
    found: dict[str, Meaning] = {}
    for meaning in map(analysis.meaning, analysis.units):
        if meaning.digest or meaning.trusts or meaning.holes:
            name = meaning.name
            while name in found:
                name += "'"
            found[name] = replace(meaning, name=name)
    reported = {trust for meaning in found.values() for trust in meaning.trusts}
    unreported = {_trust(fact) for fact in noted} - reported
    imported = {f"the metaprograms in {module}" for module in reading.metaprograms}
    imported |= {f"the library {name}" for name in _other_libraries(path, reading.text)}
    if trusts := tuple(sorted(unreported | imported)):
        found["the file"] = Meaning("the file", "", "the file", trusts=trusts)
    return list(found.values())


def _other_libraries(path: Path, text: str) -> set[str]:
    """What they declare is compared by name alone, so a new one is new trust."""
    root = project_of(path).root
    folders = [folder for folder in path.parents if folder.is_relative_to(root)]
    names = {name_parts(module)[0] for module in header_of(text).imports} - {"Init", "Std", "Lean"}
    return {
        name
        for name in names
        if not any((folder / name).is_dir() or (folder / f"{name}.lean").is_file() for folder in folders)
    }


def _declared_unit(declaration: Declaration, step: Step) -> Unit:
    placed = [each for each in step.constants if each.offset is not None]
    by_name = [each for each in placed if each.offset == declaration.name_span.start]
    within = [each for each in placed if declaration.span.start <= (each.offset or 0) < declaration.span.end]
    main = min(by_name or within, key=lambda each: (each.offset, len(each.name), each.name), default=None)
    return Unit(declaration.name, declaration.span, main)


def _only_adds_syntax(step: Step) -> bool:
    """Notation and macros count by what they expand to."""
    return all(
        each.generated or any(name.startswith("Lean.") for name in each.signature_names)
        for each in step.constants
    )


def _axiom_label(axiom: Constant) -> str:
    return axiom.name if axiom.generated and not axiom.name.startswith("_private") else axiom.label


def _trust(fact: Fact) -> str:
    """For people, with a digest of all its words in case the excerpt is cut short."""
    words = [token.text for token in read_tokens(fact.text) if token.kind is not Kind.DOC]
    excerpt = Fact("", " ".join(words)).excerpt
    said = {
        "option": f"set_option {fact.word}",
        "attribute": f"@[{excerpt}]",
        "defines": f"the metaprogram {excerpt}",
        "kernel": f"no kernel check of {excerpt}",
    }.get(fact.kind, excerpt)
    return f"{said} ({digest(words)})" if excerpt.endswith("…") else said

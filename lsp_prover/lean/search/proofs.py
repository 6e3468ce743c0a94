"""A proof as a tree of tactics, and its text."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lsp_prover.lean.search.goals import Goal, Result

_WIDTH = 98
_WORD = re.compile(r"(?<![\w'.])[^\W\d][\w'!?]*")


@dataclass(frozen=True)
class Tactic:
    command: str
    lemmas: tuple[str, ...] = ()
    place: str = ""
    facts: tuple[str, ...] = ()
    """Terms that are added with `have` first."""

    @property
    def takes_lemmas(self) -> bool:
        return self.command.startswith(("simp", "grind", "classical grind"))

    def __str__(self) -> str:
        lemmas = f" [{', '.join(self.lemmas)}]" if self.lemmas else ""
        line = f"{self.command}{lemmas} {self.place}".rstrip()
        lines = [*(f"have := {fact}" for fact in self.facts), filled(line, "  ") if lemmas else line]
        return "\n".join(filter(None, lines))


@dataclass(frozen=True)
class Helper:
    name: str
    binders: tuple[str, ...]
    conclusion: str
    proof: "Proof | str"

    @property
    def statement(self) -> str:
        return f"∀ {' '.join(self.binders)}, {self.conclusion}" if self.binders else self.conclusion


@dataclass(frozen=True)
class Proof:
    goal: Goal
    renamed: tuple[str, ...]
    """As in the goal's `View`."""
    tactic: Tactic
    result: Result
    children: tuple["Proof", ...] = ()
    helpers: tuple[Helper, ...] = ()
    """The lemmas that were made for this step and those below it."""


def steps(proof: Proof) -> Iterator[Proof]:
    """Without those of helpers."""
    yield proof
    for child in proof.children:
        yield from steps(child)


def all_steps(proof: Proof) -> Iterator[Proof]:
    yield from steps(proof)
    for helper in helpers_of(proof):
        if isinstance(helper.proof, Proof):
            yield from steps(helper.proof)


def helpers_of(proof: Proof) -> list[Helper]:
    """Those that are cited, each after the ones it cites."""
    made: dict[str, Helper] = {}

    def collect(tree: Proof) -> None:
        for helper in (helper for step in steps(tree) for helper in step.helpers):
            if isinstance(helper.proof, Proof):
                collect(helper.proof)
            made.setdefault(helper.name, helper)

    collect(proof)
    cited, kept = _words_below(proof), []
    for helper in reversed(made.values()):
        if helper.name in cited:
            kept.append(helper)
            cited |= _words_below(helper.proof) if isinstance(helper.proof, Proof) else set()
    return kept[::-1]


def script(proof: Proof, *, terse: bool = True) -> str:
    """Unless `terse`, the steps are exactly those that were run."""
    names = _needed_names(proof) if terse else proof.renamed
    return (f"rename_i {' '.join(names)}\n" if names else "") + _after_naming(proof, terse)


def cites_new_names(proof: Proof) -> bool:
    return any(_needed_names(step) for step in steps(proof))


def declaration(helper: Helper, body: str) -> str:
    # A binder stays whole, and so does the conclusion if it fits on a line.
    lines = [f"theorem {helper.name}"]
    for part in (*helper.binders[:-1], *(f"{last} :" for last in helper.binders[-1:])):
        if len(lines[-1]) + len(part) < _WIDTH:
            lines[-1] += f" {part}"
        else:
            lines.append(filled(f"    {part}", "      "))
    head = "\n".join(lines) + ("" if helper.binders else " :")
    ending = f"{helper.conclusion} := by"
    joint = " " if len(lines) == 1 and len(head) + len(ending) < _WIDTH else "\n    "
    ending = f"{filled(helper.conclusion, '      ', 8)} := by"
    return f"{head}{joint}{ending}\n{textwrap.indent(body, '  ')}"


def filled(line: str, indent: str, start: int = 0) -> str:
    """Breaks a long line after commas and connectives, where Lean does not mind."""
    if len(line) + start <= _WIDTH or '"' in line or "match " in line or "\n" in line:
        return line
    lines = [""]
    for part in re.split(r"(?<=[,∧∨↔→]) ", line):
        if lines[-1] and len(lines[-1]) + len(part) + start >= _WIDTH:
            lines.append(indent + part)
        else:
            lines[-1] += f" {part}" if lines[-1] else part
    return "\n".join(lines)


def words(text: str) -> set[str]:
    return set(_WORD.findall(text))


def _after_naming(proof: Proof, terse: bool) -> str:
    tactic, children = str(proof.tactic), proof.children
    if not children:
        return tactic
    if len(children) == 1:
        return f"{tactic}\n{script(children[0], terse=terse)}"
    if not terse:
        return "\n".join([tactic, *(_block("·", script(child, terse=False)) for child in children)])
    bodies = [_after_naming(child, terse) for child in children]
    names = [_needed_names(child) for child in children]
    if len(set(bodies)) == 1 and not any(names) and "\n" not in bodies[0]:
        is_short = "\n" not in tactic and len(tactic) + len(bodies[0]) < _WIDTH - 10
        return f"{tactic} <;> {bodies[0]}" if is_short else f"{tactic}\nall_goals {bodies[0]}"
    tags = [child.goal.tag.rpartition(".")[2] for child in children]
    if re.fullmatch(r"(fun_)?(induction|cases) .*", tactic) and len(set(tags)) == len(tags):
        return "\n".join([f"{tactic} with", *_alternatives(children, tags, bodies)])
    labels = [f"next {' '.join(each)} =>" if each else "·" for each in names]
    return "\n".join([tactic, *map(_block, labels, bodies)])


def _alternatives(children: Sequence[Proof], tags: Sequence[str], bodies: Sequence[str]) -> Iterator[str]:
    plain = [body for child, body in zip(children, bodies, strict=True) if not _needed_names(child)]
    usual = next((body for body in plain if plain.count(body) > 1), None)
    for child, tag, body in zip(children, tags, bodies, strict=True):
        if names := _needed_names(child):
            padding = ["_"] * (len(child.renamed) - len(names))
            yield _block(f"| {re.sub('( _)+$', '', ' '.join([tag, *padding, *names]))} =>", body)
        elif body != usual:
            yield _block(f"| {tag} =>", body)
    if usual:
        yield _block("| _ =>", usual)


def _block(label: str, body: str) -> str:
    if label == "·":
        return "· " + textwrap.indent(body, "  ")[2:]
    is_short = "\n" not in body and len(label) + len(body) < _WIDTH - 6
    return f"{label} {body}" if is_short else f"{label}\n{textwrap.indent(body, '  ')}"


def _needed_names(proof: Proof) -> tuple[str, ...]:
    """`rename_i` counts from the last, so blanks at the start can go."""
    mentioned = _words_below(proof)
    names = [name if name in mentioned else "_" for name in proof.renamed]
    while names and names[0] == "_":
        del names[0]
    return tuple(names)


def _words_below(proof: Proof) -> set[str]:
    return {word for step in steps(proof) for word in words(str(step.tactic))}

"""Decomposes a goal with no model: one structural step, then a lemma for each goal that is left."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lsp_prover.core.candidate import Accepted, Change, Draft, Permit, Split
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.obligation import Obligation, Role
from lsp_prover.core.text import Snapshot
from lsp_prover.lean.commands import body_index
from lsp_prover.lean.compose import compose
from lsp_prover.lean.errors import LeanFailure, NotReached, ProbeFailed
from lsp_prover.lean.gate import gate
from lsp_prover.lean.lemmas import LemmaWriter, Lifted
from lsp_prover.lean.obligations import why_not_reached
from lsp_prover.lean.pool import Pool
from lsp_prover.lean.scanner import Written, declarations, written_at
from lsp_prover.lean.worker import Document

_MOST_SPLITS = 3
_MOST_LEMMAS = 12


@dataclass(frozen=True)
class _Step:
    tactics: str
    label: str
    idea: str
    """For the comment on each lemma. It may use `{number}`, `{count}` and `{tag}`."""
    suffixes: Sequence[str] = ()
    """For the names of the lemmas. With none, they are named after Lean's cases."""
    fewest_goals: int = 2


async def split(pool: Pool, snapshot: Snapshot, target: Obligation, deadline: Deadline) -> list[Split]:
    if target.role is not Role.PROOF:
        return []
    text, found = snapshot[target.path], list[Split]()
    written = written_at(target.path, text, target.span.start)
    try:
        async with pool.open(target.path, text, deadline, upto=written.block.end) as document:
            choices = await _scaffolds(document, snapshot, target, written, deadline)
    except LeanFailure as failure:
        raise CannotRun("no-answer", f"`{target.declaration.name}` was not decomposed. {failure}") from None
    for variants in choices:
        for scaffold in variants:
            permit = Permit(Change.SCAFFOLD, (target,), scaffold.open, may_assume=True)
            if isinstance(
                await gate(pool, snapshot, snapshot.apply(scaffold.candidate.edits), permit), Accepted
            ):
                found.append(scaffold)
                break
        if len(found) == _MOST_SPLITS or (found and deadline.passed):
            break
    return found


async def _scaffolds(
    document: Document, snapshot: Snapshot, target: Obligation, written: Written, deadline: Deadline
) -> list[list[Split]]:
    """For each step that applies, the ways to write it: the neatest first."""
    hole = target.span.start
    try:
        shapes = await document.at_each_goal(hole, "split.describe", {}, deadline)
    except NotReached:
        reason = why_not_reached(document.text, target, await document.messages(deadline))
        raise CannotRun("not-reached", reason) from None
    scope = await document.at_command(written.block.start, "split.scope", {}, deadline)
    steps = list(_steps(shapes[0])) if len(shapes) == 1 else []
    body = [token.text for token in written.command.tokens[body_index(written.command) : -1]]
    if body not in ([":="], [":=", "by"]) or not target.declaration.is_proof:
        lift = _Step("", "this goal as a lemma", "A step", ["step"] * len(shapes), fewest_goals=1)
        steps.append(lift)
    choices = []
    for step in steps:
        variants = []
        for keeps_section in (True, False):
            request = {"tactics": step.tactics or "skip", "keepSection": keeps_section}
            try:
                answers = await document.at_each_goal(hole, "split.lift", request, deadline)
            except ProbeFailed:
                continue
            goals = [Lifted(**goal) for answer in answers for goal in answer]
            if step.fewest_goals <= len(goals) <= _MOST_LEMMAS:
                scaffold = await asyncio.to_thread(_scaffold, snapshot, target, written, step, goals, scope)
                variants.append(scaffold)
        choices.append(list(dict.fromkeys(variants)))
    return choices


def _steps(shape: dict[str, Any]) -> Iterator[_Step]:
    intro = f"intro {' '.join(shape['introduced'])}\n" if shape["introduced"] else ""
    if (count := shape["conjuncts"]) > 1:
        suffixes = ["left", "right"] if count == 2 else [f"part{n + 1}" for n in range(count)]
        tactics = f"{intro}refine ⟨{', '.join(['?_'] * count)}⟩"
        yield _Step(tactics, f"its {count} parts", "Part {number} of {count}", suffixes)
    if shape["iff"]:
        yield _Step(f"{intro}constructor", "both directions", "Direction {number} of 2", ["mp", "mpr"])
    values = [value["name"] for value in shape["values"]]
    is_recursive = any(function["recursive"] for function in shape["functions"])
    for value in sorted(shape["values"], key=lambda value: not value["own"]):
        name, others = value["name"], [other for other in values if other != value["name"]]
        if value["recursive"] and (is_recursive or not shape["functions"]):
            generalizing = f" generalizing {' '.join(others)}" if others else ""
            idea = f"The case `{{tag}}` of the induction on `{name}`"
            yield _Step(f"{intro}induction {name}{generalizing}", f"induction on `{name}`", idea)
        elif value["own"] and value["cases"] > 1:
            yield _Step(f"{intro}cases {name}", f"cases on `{name}`", f"The case `{{tag}}` of `{name}`")
    for function in shape["functions"]:
        name = function["name"]
        tactic = "fun_induction" if function["recursive"] else "fun_cases"
        idea = f"Branch {{number}} of {{count}} in `{name}`"
        yield _Step(f"{intro}{tactic} {name}", f"the branches of `{name}`", idea)
    for choice in shape["choices"]:
        name, count = choice["name"], choice["count"]
        tactics = f"{intro}rcases {name} with {' | '.join([name] * count)}"
        idea = f"Alternative {{number}} of {{count}} in `{name}`"
        yield _Step(tactics, f"cases on `{name}`", idea, [f"case{n + 1}" for n in range(count)])


def _scaffold(
    snapshot: Snapshot,
    target: Obligation,
    written: Written,
    step: _Step,
    goals: Sequence[Lifted],
    scope: dict[str, list[str]],
) -> Split:
    text = snapshot[target.path]
    writer = LemmaWriter(text, written, scope)
    lemmas, uses = [], []
    for index, goal in enumerate(goals):
        suffix = step.suffixes[index] if index < len(step.suffixes) else re.sub(r"\W", "", goal.tag) or "case"
        name, lemma = writer.open_lemma(suffix, goal)
        idea = step.idea.replace("{tag}", goal.tag).replace("{count}", str(len(goals)))
        lemmas.append(f"-- {idea.replace('{number}', str(index + 1))}, for `{writer.parent}`.\n{lemma}")
        uses.append(_use(name, goal, by_case=not step.suffixes))
    if step.tactics:
        proof = "\n".join([step.tactics, *(use if use.startswith("case") else _bullet(use) for use in uses)])
    else:
        proof = (
            uses[0] if len(uses) == 1 else "first" + "".join("\n| " + use.replace("\n", "; ") for use in uses)
        )
    candidate = compose(snapshot, target, Draft(proof, "\n\n".join(lemmas)))
    after = snapshot.apply(candidate.edits)[target.path]
    known = {each.name for each in declarations(target.path, text)}
    added = frozenset(each.name for each in declarations(target.path, after)) - known
    return Split(replace(candidate, label=step.label), added)


def _use(name: str, goal: Lifted, *, by_case: bool) -> str:
    exact = " ".join(["exact", name, *goal.arguments])
    first_named = next((index for index, each in enumerate(goal.renames) if each != "_"), len(goal.renames))
    names = goal.renames[first_named:]
    if by_case and goal.tag:
        return " ".join(["case", goal.tag, *names, "=>", exact])
    return f"rename_i {' '.join(names)}\n{exact}" if names else exact


def _bullet(block: str) -> str:
    return "· " + block.replace("\n", "\n  ")

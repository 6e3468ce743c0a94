"""Lays additions into a function, in the style of its file."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lsp_prover.core.text import Edit, Span, apply_edits, indentation_at, line_end, line_start
from lsp_prover.verus import syntax as s
from lsp_prover.verus.scanner import placeholders
from lsp_prover.verus.search.additions import Addition, Part, with_descendants
from lsp_prover.verus.search.scope import element_type, is_integer, is_sequence
from lsp_prover.verus.search.styles import SWITCH, Plain, Style, Switched, braced, wrapped
from lsp_prover.verus.search.subject import Subject, is_late


@dataclass(frozen=True)
class Layout:
    path: Path
    text: str
    subject: Subject

    def proof(
        self, additions: Sequence[Addition], kept: Collection[Addition], *, shares_context: bool
    ) -> list[Edit]:
        """With `shares_context`, loops see what is known before them."""
        return self._edits([each for each in additions if each in kept], Plain(kept), shares_context)

    def experiment(self, additions: Sequence[Addition], numbers: Mapping[Addition, int]) -> list[Edit]:
        # Assuming the switch that is always on spares Verus's own run all solving.
        opening = self._as_ghost([f"assume({SWITCH}(0));"], is_ghost=False)
        start = self._insertion(self.subject.body.span.start + 1, [opening])
        return [*start, *self._edits(additions, Switched(numbers), shares_context=True)]

    def with_every_ghost(self) -> str:
        """The file, with all that an invariant could name declared in the function."""
        sweeps = filter(None, map(self.subject.sweep_of, self.subject.loops))
        words = " ".join(
            [*(each.name for each in self.subject.ghosts), *(each.counter.text for each in sweeps)]
        )
        lets = [
            edit
            for offset, let in self._supports(words)
            for edit in self._insertion(self.subject.slot_at(offset), [let])
        ]
        return apply_edits(self.text, [*lets, *self._iterator_names(words)])

    def _edits(self, additions: Sequence[Addition], style: Style, shares_context: bool) -> list[Edit]:
        statements, hints = defaultdict[int, list[str]](list), defaultdict[int, list[Addition]](list)
        words = " ".join(each.text for each in with_descendants(additions) if style.shows(each))
        for offset, statement in self._supports(words):
            statements[self.subject.slot_at(offset)].append(statement)
        for each in (each for each in additions if each.part is Part.HINT):
            hints[self.subject.slot_at(each.at)].append(each)
        for offset, some in hints.items():
            statements[offset].append(self._as_ghost(style.statements(some), self._is_ghost_at(offset)))
        edits = [
            edit for offset, some in sorted(statements.items()) for edit in self._insertion(offset, some)
        ]
        owners: list[s.Function | s.Loop] = [self.subject.function, *self.subject.loops]
        for owner in owners:
            own = [each for each in additions if each.at == owner.span.start]
            invariants = sorted((each for each in own if each.part is Part.INVARIANT), key=_reading_order)
            measure = style.measure([each for each in own if each.part is Part.MEASURE])
            edits += self._clauses(owner, list(map(style.claim, invariants)), measure)
        for assertion in s.find(self.subject.body, s.Assert):
            own = [
                each for each in additions if each.part is Part.PREMISE and each.at == assertion.span.start
            ]
            edits += [self._premises(assertion, list(map(style.claim, own)))] if own else []
        attributes = self._attributes() if shares_context else []
        return [*attributes, *edits, *self._iterator_names(words), *self._without_placeholders()]

    def _premises(self, assertion: s.Assert, claims: Sequence[str]) -> Edit:
        listed = ", ".join(claims)
        if stated := s.clause_expressions(assertion, "requires"):
            keyword = self.text.rindex("requires", 0, stated[0].span.start) + len("requires")
            return self._edit(keyword, f" {listed},")
        end = self.text.index(")", self.text.index("nonlinear_arith", assertion.claim.span.end)) + 1
        return self._edit(end, self._fitted(f"\n{s.STEP}requires {listed}", indentation_at(self.text, end)))

    def _iterator_names(self, words: str) -> Iterator[Edit]:
        for loop in self.subject.loops:
            sweep = self.subject.sweep_of(loop)
            keyword = loop.pattern and re.compile(r"\bin\b\s*").search(self.text, loop.pattern.span.end)
            if sweep and sweep.iterator and keyword and not loop.iterator and sweep.counter.text in words:
                yield self._edit(keyword.end(), f"{sweep.iterator}: ")

    def _supports(self, words: str) -> Iterator[tuple[int, str]]:
        """The declarations that the additions rely on."""
        used = set(re.findall(r"\w+", words))
        for ghost in (each for each in self.subject.ghosts if each.name in used):
            own = self.subject.scope_at(ghost.region.start).types[ghost.variable]
            value = (
                f"{ghost.variable}@"
                if is_sequence(own) and own.head != "Seq"
                else "*" * own.head.startswith("&") + ghost.variable
            )
            declaration = (
                f"let ghost {ghost.name} = {value}{' as int' * (ghost.type.text == 'int' != own.text)};"
            )
            yield ghost.region.start, declaration if self._in_macro else f"proof_decl! {{ {declaration} }}"
        for let in filter(is_late, s.find(self.subject.body, s.Let)):
            element = element_type(self.subject.scope_after(let).types.get(let.pattern.text, s.Type("_")))
            # Nothing can be said of the parts of an element until rustc knows its type.
            if (
                re.search(rf"\b{let.pattern.text}\[", words)
                and element.arguments
                and not is_integer(element)
                and "{" not in element.text
            ):
                yield (
                    let.span.end,
                    self._as_ghost(
                        [f"assert({let.pattern.text}@ =~= Seq::<{element.text}>::empty());"], False
                    ),
                )

    def _attributes(self) -> list[Edit]:
        function, names = self.subject.function, []
        present = {each.name for each in function.attributes}
        if self.subject.loops and "verifier::loop_isolation" not in present:
            names.append("verifier::loop_isolation(false)")
            if any(
                s.clause_expressions(loop, "ensures", "invariant_except_break") for loop in self.subject.loops
            ):
                names += {"verifier::allow_complex_invariants"} - present
        start = function.header.start
        return [self._edit(start, f"#[{name}]\n{indentation_at(self.text, start)}") for name in names]

    def _without_placeholders(self) -> Iterator[Edit]:
        """What was assumed is asserted, unless it is everything."""
        for node in placeholders(self.subject.body):
            if isinstance(node, s.Assume) and node.claim != s.Literal("false"):
                yield Edit(self.path, Span(node.span.start, node.span.start + len("assume")), "assert")
                continue
            statement, block = self.subject.statement_at(node.span)
            if not isinstance(statement, s.Do) or statement.expression is not node:
                yield Edit(self.path, node.span, "{}")
                continue
            if block.kind and len(block.statements) == 1:
                statement = self.subject.statement_at(block.span)[0]
            start = len(self.text[: statement.span.start].rstrip(" \t"))
            is_alone = (
                self.text[start - 1] == "\n"
                and not self.text[statement.span.end : line_end(self.text, statement.span.end)].strip()
            )
            yield Edit(self.path, Span(start - is_alone, statement.span.end), "")

    def _clauses(self, owner: s.Function | s.Loop, invariants: list[str], measure: str) -> list[Edit]:
        if not (invariants or measure) or not owner.body:
            return []
        margin = indentation_at(self.text, owner.header.start)
        listed = "".join(
            f"\n{textwrap.indent(wrapped(each, len(margin) + 8), s.STEP * 2)}," for each in invariants
        )
        new_invariants, decreases = (
            f"\n{s.STEP}invariant{listed}" * bool(invariants),
            f"\n{s.STEP}decreases {measure}," * bool(measure),
        )
        if not self._in_macro and not owner.clauses:
            return [
                self._edit(
                    owner.span.start, self._fitted(f"#[verus_spec({new_invariants}{decreases}\n)]\n", margin)
                )
            ]
        head = owner.signature.end if isinstance(owner, s.Function) else owner.header.end
        ends = {each.keyword: each.span.end for each in owner.clauses}
        first = ends.get("invariant") or ends.get("invariant_except_break") or head
        last = max(
            [
                head,
                *(end for keyword, end in ends.items() if keyword not in ("opens_invariants", "no_unwind")),
            ]
        )
        additions = defaultdict[int, str](str)
        additions[first] += listed if "invariant" in ends else new_invariants
        additions[last] += decreases
        edits = []
        for offset, addition in additions.items():
            if addition and offset != head and self.text[offset - 1] != ",":
                edits.append(self._edit(offset, ","))
            gap = Span(offset, max(offset, owner.body.span.start))
            if addition and gap.end > offset - 1 and not gap.of(self.text).strip(" \t") and self._in_macro:
                edits.append(Edit(self.path, gap, self._fitted(addition + "\n", margin)))
            elif addition:
                edits.append(self._edit(self._past_comment(offset), self._fitted(addition, margin)))
        return edits

    def _insertion(self, slot: int, statements: Sequence[str]) -> list[Edit]:
        block = self.subject.block_at(slot)
        slot = max(slot, self.text.index("{", block.span.start) + 1)
        outer = indentation_at(self.text, block.span.start)
        first = block.statements[0].span.start if block.statements else block.span.start
        margin = (
            indentation_at(self.text, first)
            if line_start(self.text, first) > block.span.start
            else outer + self._step
        )
        text, edits = self._fitted("\n" + "\n".join(statements), margin), []
        if (
            block.tail
            and block.statements[-1].span.end == slot
            and not isinstance(block.tail, s.If | s.Match | s.Loop | s.Block)
            and self.text[slot - 1] != "}"
        ):
            edits.append(self._edit(slot, ";"))
        end = self._past_comment(slot)
        rest = self.text[end : line_end(self.text, end)].strip()
        if rest:
            text += "\n" + (outer if rest.startswith("}") else margin).removesuffix(
                " " * (self.text[end] == " ")
            )
        return [*edits, self._edit(end, text)]

    def _past_comment(self, offset: int) -> int:
        end = line_end(self.text, offset)
        return end if self.text[offset:end].lstrip().startswith("//") else offset

    def _is_ghost_at(self, offset: int) -> bool:
        around = (each for each in s.walk(self.subject.body) if each.span.start < offset < each.span.end)
        return any(
            isinstance(each, s.Assert | s.AssertForall) or getattr(each, "kind", "") in ("proof", "proof!")
            for each in around
        )

    def _as_ghost(self, statements: Sequence[str], is_ghost: bool) -> str:
        text = "\n".join(statements)
        if (
            is_ghost
            or self.subject.function.mode != "exec"
            or (self._in_macro and all(each.startswith("assert") for each in statements))
        ):
            return text
        return braced("proof" if self._in_macro else "proof!", statements)

    def _fitted(self, text: str, margin: str) -> str:
        return re.sub(
            rf"\n((?:{s.STEP})*)",
            lambda found: f"\n{margin}{self._step * (len(found[1]) // len(s.STEP))}",
            text,
        )

    def _edit(self, offset: int, text: str) -> Edit:
        return Edit(self.path, Span(offset, offset), text)

    @property
    def _in_macro(self) -> bool:
        return self.subject.definition.declared.in_verus

    @cached_property
    def _step(self) -> str:
        return indentation_step(self.text, self.subject.function)


def indentation_step(text: str, function: s.Function) -> str:
    margin = indentation_at(text, function.header.start)
    for source in (function.body.span.of(text) if function.body else "", function.span.of(text)):
        if found := re.search(rf"\n{margin}(\t| {{2,8}})\S", source):
            return found[1]
    return "\t" if "\n\t" in text else s.STEP


def _reading_order(invariant: Addition) -> tuple[bool, bool, bool]:
    """Bounds, then sizes, then values, then claims about many values."""
    text = invariant.text
    return "|" in text, bool(re.search(r"\w\([^)]", text.replace("old(", ""))), "==" in text or "=~=" in text

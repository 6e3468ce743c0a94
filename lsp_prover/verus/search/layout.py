"""Lays additions into a function, in the style of its file.

A proof is laid out plainly. For the search, each addition stands behind a switch of its own: a call of a spec
function that is false as Verus sees it, and that `replay` sets at will.
"""

import re
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lsp_prover.core.text import Edit, Span, indentation_at, line_end, line_start
from lsp_prover.verus import syntax as s
from lsp_prover.verus.scanner import placeholders
from lsp_prover.verus.search.additions import Addition, Part, with_descendants
from lsp_prover.verus.search.scope import element_type, is_integer, is_sequence
from lsp_prover.verus.search.subject import Subject, is_late

SWITCH = "lsp_prover_switch"
SWITCH_DEFINITION = f"spec fn {SWITCH}(number: int) -> bool {{ false }}"
_WIDTH = 100
_STEP = "    "
"""One level of indentation, until the text is fitted to its file."""


@dataclass(frozen=True)
class Layout:
    path: Path
    text: str
    subject: Subject
    keeps_placeholders: bool = False

    def proof(
        self, additions: Sequence[Addition], kept: Collection[Addition], *, shares_context: bool
    ) -> list[Edit]:
        """With `shares_context`, loops see what is known before them."""
        return self._edits([each for each in additions if each in kept], _Plain(kept), shares_context)

    def experiment(self, additions: Sequence[Addition], numbers: Mapping[Addition, int]) -> list[Edit]:
        # Assuming the switch that is always on spares Verus's own run all solving.
        start = self._insertion(
            self.subject.body.span.start + 1, [self._as_ghost([f"assume({SWITCH}(0));"], False)]
        )
        return [*start, *self._edits(additions, _Switched(numbers), shares_context=True)]

    def _edits(self, additions: Sequence[Addition], style: "_Style", shares_context: bool) -> list[Edit]:
        function, statements = self.subject.function, defaultdict[int, list[str]](list)
        words = " ".join(each.text for each in with_descendants(additions) if style.shows(each))
        for offset, statement in self._supports(words):
            statements[self._slot(offset)].append(statement)
        hints = defaultdict[int, list[Addition]](list)
        for each in (each for each in additions if each.part is Part.HINT):
            hints[self._slot(each.at)].append(each)
        for offset, some in hints.items():
            statements[offset].append(self._as_ghost(style.statements(some), self._is_ghost_at(offset)))
        edits = [
            edit for offset, some in sorted(statements.items()) for edit in self._insertion(offset, some)
        ]
        for owner in (function, *self.subject.loops):
            own = [each for each in additions if each.at == owner.span.start]
            stated = sorted((each for each in own if each.part is Part.INVARIANT), key=_reading_order)
            invariants = [style.claim(each) for each in stated]
            edits += self._clauses(
                owner, invariants, style.measure([each for each in own if each.part is Part.MEASURE])
            )
        for loop in self.subject.loops:
            sweep = self.subject.sweep_of(loop)
            if (
                sweep
                and sweep.iterator
                and loop.subject
                and not loop.iterator
                and sweep.counter.text in words
            ):
                keyword = re.compile(r"\bin\b\s*").search(
                    self.text, loop.pattern.span.end if loop.pattern else 0
                )
                edits += [self._edit(keyword.end(), f"{sweep.iterator}: ")] if keyword else []
        return [*(self._attributes() if shares_context else ()), *edits, *self._without_placeholders()]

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
            element = element_type(
                self.subject.scope_at(let.span.end).types.get(let.pattern.text, s.Type("_"))
            )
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
        for node in placeholders(self.subject.body) if not self.keeps_placeholders else ():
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
            f"\n{textwrap.indent(_wrapped(each, len(margin) + 8), _STEP * 2)}," for each in invariants
        )
        new_invariants, decreases = (
            f"\n{_STEP}invariant{listed}" * bool(invariants),
            f"\n{_STEP}decreases {measure}," * bool(measure),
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

    def _slot(self, offset: int) -> int:
        """The end of the statement before the offset, or else the place just inside the brace."""
        block = self._block_at(offset)
        return max(
            (each.span.end for each in block.statements if each.span.end <= offset),
            default=block.span.start + 1,
        )

    def _block_at(self, offset: int) -> s.Block:
        return [
            each for each in s.find(self.subject.body, s.Block) if each.span.start < offset < each.span.end
        ][-1]

    def _insertion(self, slot: int, statements: Sequence[str]) -> list[Edit]:
        block = self._block_at(slot)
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
        return _braced("proof" if self._in_macro else "proof!", statements)

    def _fitted(self, text: str, margin: str) -> str:
        return re.sub(
            rf"\n((?:{_STEP})*)",
            lambda found: f"\n{margin}{self._step * (len(found[1]) // len(_STEP))}",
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
    return "\t" if "\n\t" in text else _STEP


@dataclass(frozen=True)
class _Plain:
    kept: Collection[Addition]

    def shows(self, addition: Addition) -> bool:
        return addition in self.kept

    def claim(self, addition: Addition) -> str:
        return addition.text

    def measure(self, choices: Sequence[Addition]) -> str:
        return choices[0].text if choices else ""

    def statements(self, hints: Sequence[Addition]) -> list[str]:
        """Neighbours with one condition share an `if`."""
        groups: list[tuple[str, list[str]]] = []
        for hint in filter(self.shows, hints):
            guards = [each.text for each in hint.parts(Part.GUARD) if self.shows(each)]
            condition = " && ".join(_enclosed(each) if len(guards) > 1 else each for each in guards)
            if not groups or groups[-1][0] != condition:
                groups.append((condition, []))
            groups[-1][1].append(_statement(hint, hint.text, self))
        return [
            each
            for condition, some in groups
            for each in ([_braced(f"if {condition}", some)] if condition else some)
        ]


@dataclass(frozen=True)
class _Switched:
    numbers: Mapping[Addition, int]

    def shows(self, addition: Addition) -> bool:
        return addition in self.numbers

    def claim(self, addition: Addition) -> str:
        return f"{self._switch(addition)} ==> ({addition.text})"

    def measure(self, choices: Sequence[Addition]) -> str:
        if len(choices) == 1:
            return choices[0].text
        return "".join(
            f"if {self._switch(each)} {{ ({each.text}) as int }} else " for each in choices
        ) + "{ 0int }" * bool(choices)

    def statements(self, hints: Sequence[Addition]) -> list[str]:
        found = []
        for hint in filter(self.shows, hints):
            # Nonlinear arithmetic has a query of its own, which must show whose it is.
            text = re.sub(
                r"^assert\((.*\) by \(nonlinear_arith\))$", rf"assert({self._switch(hint)} ==> (\1", hint.text
            )
            statement = _statement(
                hint, text.replace(") by (nonlinear_arith)", ")) by (nonlinear_arith)"), self
            )
            guards = " && ".join(
                f"({self.claim(each)})" for each in hint.parts(Part.GUARD) if self.shows(each)
            )
            found.append(
                _braced(
                    f"if {self._switch(hint)}",
                    [_braced(f"if {guards}", [statement]) if guards else statement],
                )
            )
        return found

    def _switch(self, addition: Addition) -> str:
        return f"{SWITCH}({self.numbers[addition]})"


_Style = _Plain | _Switched


def _statement(hint: Addition, text: str, style: _Style) -> str:
    if text.startswith("assert forall"):
        return _braced(f"{_wrapped(text, 8)} by", style.statements(hint.parts(Part.HINT)))
    premises = [style.claim(each) for each in hint.parts(Part.PREMISE) if style.shows(each)]
    return f"{text}\n{_STEP}requires {', '.join(premises)};" if premises else f"{text};"


def _braced(head: str, statements: Sequence[str]) -> str:
    return (
        f"{head} {{\n{textwrap.indent(chr(10).join(statements), _STEP)}\n}}" if statements else f"{head} {{}}"
    )


def _enclosed(condition: str) -> str:
    return f"({condition})" if re.search(r"\|\||==>|^forall|^exists", condition) else condition


def _wrapped(claim: str, column: int) -> str:
    """A long claim breaks before its last implication that still fits."""
    breaks = [
        each.start() for each in re.finditer(r" (==>|implies|<==>) ", claim) if each.start() < _WIDTH - column
    ]
    return (
        claim
        if column + len(claim) <= _WIDTH or not breaks
        else f"{claim[: breaks[-1]]}\n{_STEP}{claim[breaks[-1] + 1 :]}"
    )


def _reading_order(invariant: Addition) -> tuple[bool, bool, bool]:
    """Bounds, then sizes, then values, then claims about many values."""
    text = invariant.text
    return "|" in text, bool(re.search(r"\w\([^)]", text.replace("old(", ""))), "==" in text or "=~=" in text

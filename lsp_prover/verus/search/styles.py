"""Additions as text: plainly for a proof, or each behind a switch of its own for an experiment.

A switch is a call of a spec function that is false as Verus sees it, and that `replay` sets at will.
"""

import re
import textwrap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from lsp_prover.verus import syntax as s
from lsp_prover.verus.search.additions import Addition, Part

SWITCH = "lsp_prover_switch"
SWITCH_DEFINITION = f"spec fn {SWITCH}(number: int) -> bool {{ false }}"
_WIDTH = 100


@dataclass(frozen=True)
class Plain:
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
            for each in ([braced(f"if {condition}", some)] if condition else some)
        ]


@dataclass(frozen=True)
class Switched:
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
                braced(
                    f"if {self._switch(hint)}",
                    [braced(f"if {guards}", [statement]) if guards else statement],
                )
            )
        return found

    def _switch(self, addition: Addition) -> str:
        return f"{SWITCH}({self.numbers[addition]})"


Style = Plain | Switched


def _statement(hint: Addition, text: str, style: Style) -> str:
    if text.startswith("assert forall"):
        return braced(f"{wrapped(text, 8)} by", style.statements(hint.parts(Part.HINT)))
    premises = [style.claim(each) for each in hint.parts(Part.PREMISE) if style.shows(each)]
    return f"{text}\n{s.STEP}requires {', '.join(premises)};" if premises else f"{text};"


def braced(head: str, statements: Sequence[str]) -> str:
    return (
        f"{head} {{\n{textwrap.indent(chr(10).join(statements), s.STEP)}\n}}"
        if statements
        else f"{head} {{}}"
    )


def _enclosed(condition: str) -> str:
    return f"({condition})" if re.search(r"\|\||==>|^forall|^exists", condition) else condition


def wrapped(claim: str, column: int) -> str:
    """A long claim breaks before its last outermost implication that still fits."""
    starts = (each.start() for each in re.finditer(r" (==>|implies|<==>) ", claim[: _WIDTH - column + 8]))
    breaks = [each for each in starts if claim.count("(", 0, each) == claim.count(")", 0, each)]
    if column + len(claim) <= _WIDTH or not breaks:
        return claim
    return f"{claim[: breaks[-1]]}\n{s.STEP}{claim[breaks[-1] + 1 :]}"

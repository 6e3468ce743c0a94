"""Finds a small term that takes given values, by building every term from the smallest up.

Of the terms that agree on all samples only the first is kept, which is what makes this quick.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from lsp_prover.lean.search.terms import tree
from lsp_prover.lean.search.terms.builtins import Value
from lsp_prover.lean.search.terms.evaluate import Evaluator
from lsp_prover.lean.search.terms.samples import Sample
from lsp_prover.lean.search.terms.tree import Term

Values = tuple[Value, ...]
_LARGEST, _MOST_BUILT = 9, 5000


@dataclass(frozen=True)
class Operator:
    body: Term
    holes: tuple[Term, ...] = ()
    """The variables of `body` that stand for its arguments."""

    def at(self, *arguments: Term) -> Term:
        return tree.replaced(self.body, dict(zip(self.holes, arguments, strict=True)))


def operator(head: str, result: Term | None, *arguments: Term | None) -> Operator:
    holes = tuple(hole(n, type) for n, type in enumerate(arguments))
    return Operator(Term(head, result, holes), holes)


def hole(number: int, type: Term | None) -> Term:
    return tree.variable(f"%hole{number}", type)


def enumerated(
    evaluator: Evaluator,
    operators: Sequence[Operator],
    variables: Sequence[Term],
    samples: Sequence[Sample],
    is_allowed: Callable[[Term], bool],
) -> Iterator[tuple[Term, Values]]:
    """Each new term with its value on every sample. Operators may mention the variables."""
    columns = list(zip(*samples, strict=True))
    by_size: dict[tuple[int, Term | None], list[tuple[Term, Values]]] = defaultdict(list)
    seen: set[tuple[Term | None, Values]] = set()
    everything = [*map(Operator, variables), *operators]
    compiled = [
        (each, run)
        for each in everything
        if (run := evaluator.compile_for_columns(each.body, [*each.holes, *variables]))
    ]
    built = 0
    for size in range(1, _LARGEST + 1):
        for each, run in compiled:
            for sizes in _partitions(size - 1, len(each.holes)):
                for arguments in product(
                    *(by_size[n, h.type] for n, h in zip(sizes, each.holes, strict=True))
                ):
                    if (built := built + 1) > _MOST_BUILT:
                        return
                    values = run(*[column for _, column in arguments], *columns)
                    if values is None or (each.body.type, values) in seen:
                        continue
                    if is_allowed(term := each.at(*(argument for argument, _ in arguments))):
                        seen.add((term.type, values))
                        by_size[size, term.type].append((term, values))
                        yield term, values


def _partitions(total: int, count: int) -> Iterator[tuple[int, ...]]:
    if count == 0 and total == 0:
        yield ()
    for first in range(1, total + 1) if count else ():
        yield from ((first, *rest) for rest in _partitions(total - first, count - 1))

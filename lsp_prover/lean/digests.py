"""Digests of what a constant means, which hold no name that Lean made up."""

import hashlib
import json
from collections.abc import Callable, Iterable

from lsp_prover.lean.reading import Constant, Reading


class Digests:
    def __init__(self, reading: Reading) -> None:
        self._constants = {name: each for name, each in reading.constants.items() if each.in_package}
        self._replaced = reading.replaced
        self._shapes = {name: digest(each.kind, each.shape) for name, each in self._constants.items()}

    def closure(self, root: Constant, enters: Callable[[Constant], bool]) -> tuple[str, list[Constant]]:
        """Covers the constants that it `enters` on the way from `root`, and the names of the rest.

        Also gives every constant of the package that it met, entered or not.
        """
        order, numbers, met, rows = [root], {root.name: 0}, {root.name: root}, []
        for constant in order:
            references: list[int | str] = []
            replacement = self._replaced.get(constant.name)
            for name in (*constant.names, *filter(None, [replacement])):
                if other := self._constants.get(name):
                    met[name] = other
                    if name not in numbers and enters(other):
                        numbers[name] = len(order)
                        order.append(other)
                references.append(numbers[name] if name in numbers else self._reference(name))
            rows.append(
                ("" if constant.generated else constant.label, self._shapes[constant.name], references)
            )
        return digest(*rows), list(met.values())

    def signature(self, constant: Constant) -> str:
        """Its kind and type, without what they reach."""
        return digest(constant.kind, constant.signature, *self._references(constant.signature_names))

    def mentions(self, constant: Constant) -> set[str]:
        """The constants that it names, as they are known in any version of the file."""
        return set(self._references(constant.names))

    def _references(self, names: Iterable[str]) -> list[str]:
        return [self._reference(name) for name in names]

    def _reference(self, name: str) -> str:
        constant = self._constants.get(name)
        if constant is None:
            return f"imported {name}"
        if constant.instance_of and constant.generated:
            return f"instance {self.signature(constant)}"
        return f"made {self._shapes[name]}" if constant.generated else f"declared {constant.label}"


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]

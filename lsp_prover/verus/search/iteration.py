"""One turn of a loop: what it changes, by how much, and what it writes where."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.execution import Event, Path, unknown
from lsp_prover.verus.search.scope import Scope
from lsp_prover.verus.search.simplifying import length_of, simplified
from lsp_prover.verus.search.terms import Choice, K, Linear, Term


@dataclass(frozen=True)
class Cursor:
    """An integer that moves one way."""

    term: Term
    direction: int
    step: int | None
    """None unless every turn moves it by the same amount."""
    stop: Term | None
    """The first value at which the loop's condition fails."""

    @property
    def is_unit(self) -> bool:
        return self.step in (1, -1)


@dataclass(frozen=True)
class Writes:
    """How a turn changes a sequence, on every path."""

    updates: tuple[tuple[Term, Term], ...]
    """Each index with its new value, which is the old one on a path that leaves it alone."""
    pushes: tuple[Term, ...] | None
    """None if the paths push different numbers of elements."""


@dataclass(frozen=True)
class Iteration:
    """Its terms speak of the variables at the head of the loop."""

    scope: Scope
    modified: tuple[str, ...]
    paths: tuple[Path, ...]
    """Those that come round again."""
    events: tuple[Event, ...]
    has_break: bool

    @cached_property
    def guards(self) -> list[Term]:
        """What holds whenever the loop goes on."""
        first, *others = [path.conditions for path in self.paths] or [()]
        return [each for each in t.unique(first) if all(each in other for other in others)]

    @cached_property
    def places(self) -> list[Term]:
        """The variables that change, or their fields if only those do."""
        found: list[Term] = []
        for name in self.modified:
            fields = {
                field: None for path in self.paths for field in _assigned_fields(path.value(s.Name(name)))
            }
            found += [s.Field(s.Name(name), each) for each in fields] or [s.Name(name)]
        return found

    @cached_property
    def quantities(self) -> list[Term]:
        """The integers that change."""
        found = [each for each in self.places if self.scope.is_integer(each)]
        for whole in self.sequences:
            cells = [
                s.Index(whole, index) for index, _ in self.writes_to(whole).updates if not self.moves(index)
            ]
            found += [t.length(whole), *filter(self.scope.is_integer, cells)]
        sides = [
            side for guard in self.guards if isinstance(guard, s.Binary) for side in (guard.left, guard.right)
        ]
        found += [atom for side in sides for atom in t.linear(side).parts if s.callee(atom) == "len"]
        return [each for each in t.unique(found) if self.moves(each)]

    @cached_property
    def sequences(self) -> list[Term]:
        return [each for each in self.places if self.scope.is_sequence(each)]

    @cached_property
    def cursors(self) -> list[Cursor]:
        """The one that the loop's condition counts comes first."""
        found = [cursor for each in self.quantities if (cursor := self._cursor(each))]
        return sorted(
            found, key=lambda each: (each.step is None, each.stop is None, not isinstance(each.term, s.Name))
        )

    @property
    def counter(self) -> Cursor | None:
        return self.cursors[0] if self.cursors and self.cursors[0].step else None

    def mentions_change(self, term: Term) -> bool:
        return not t.variables(term).isdisjoint(self.modified)

    def moves(self, term: Term) -> bool:
        return self.mentions_change(term) and any(path.value(term) != simplified(term) for path in self.paths)

    def deltas(self, quantity: Term) -> list[Linear]:
        return [t.linear(path.value(quantity)) - t.linear(quantity) for path in self.paths]

    def step_of(self, quantity: Term) -> Term | None:
        """What every turn adds to it."""
        first, *others = self.deltas(quantity) or [Linear({})]
        return first.term if all(each == first for each in others) else None

    def merged(self, value: Callable[[Path], Term]) -> Term:
        """One term that has on each path the value given for that path."""
        branches = [
            ([each for each in path.conditions if each not in self.guards], value(path))
            for path in self.paths
        ]
        return simplified(_merged(branches)) if branches else unknown()

    def writes_to(self, whole: Term) -> Writes:
        changes = {id(path): changes_to(whole, path.value(whole)) for path in self.paths}
        if any(each is None for each in changes.values()):
            return Writes((), None)
        known = {key: each for key, each in changes.items() if each is not None}

        def element(index: Term) -> Term:
            return self.merged(lambda path: known[id(path)][0].get(index, s.Index(whole, index)))

        def pushed(position: int) -> Term:
            return self.merged(lambda path: known[id(path)][1][position])

        indices = t.unique(index for updates, _ in known.values() for index in updates)
        counts = {len(pushes) for _, pushes in known.values()}
        pushes = tuple(map(pushed, range(counts.pop()))) if len(counts) == 1 else None
        return Writes(tuple((index, element(index)) for index in indices), pushes)

    def with_values(self, values: Mapping[Term, Term]) -> "Iteration":
        """With names that do not change replaced by what they stand for."""

        def changed(path: Path) -> Path:
            return Path(
                {
                    name: simplified(t.replaced(value, values))
                    for name, value in path.store.items()
                    if name in self.modified
                },
                tuple(simplified(t.replaced(each, values)) for each in path.conditions),
                tuple(t.replaced(each, values) for each in path.facts),
                {key: t.replaced(value, values) for key, value in path.equations.items()},
            )

        events = (
            replace(each, path=changed(each.path), claim=simplified(t.replaced(each.claim, values)))
            for each in self.events
        )
        return replace(self, paths=tuple(map(changed, self.paths)), events=tuple(events))

    def _cursor(self, quantity: Term) -> Cursor | None:
        deltas = self.deltas(quantity)
        steps = {each.constant for each in deltas if not each.parts}
        signs = {(step > 0) - (step < 0) for step in steps} - {0}
        is_constant = all(not each.parts for each in deltas)
        direction = signs.pop() if is_constant and len(signs) == 1 else 0
        step = steps.pop() if direction and len(steps) == 1 else None
        for guard in self.guards:
            if found := _stop(guard, quantity, direction):
                return Cursor(quantity, found[0], step, found[1])
        return Cursor(quantity, direction, step, None) if direction else None


def state_after(iteration: Iteration, before: Path) -> Path:
    """A guess at the values after the whole loop, where they have a closed form."""
    values: dict[str, Term] = {name: unknown() for name in iteration.modified}
    for whole in iteration.sequences:
        if isinstance(whole, s.Name) and not iteration.moves(t.length(whole)):
            values[whole.text] = t.table(before.value(t.length(whole)), s.Index(unknown(), K))
    counter = iteration.counter
    if (
        not counter
        or not counter.is_unit
        or counter.stop is None
        or iteration.has_break
        or iteration.moves(counter.stop)
    ):
        return before.setting(values)
    start = before.value(counter.term)
    turns = t.times(t.number(counter.direction), t.minus(before.value(counter.stop), start))

    def at(term: Term, position: Term) -> Term:
        if t.variables(term) & set(iteration.modified) - t.variables(counter.term) - {
            each.text for each in iteration.sequences if isinstance(each, s.Name)
        }:
            return s.Index(unknown(), K)
        return before.setting({"?at": position}).value(t.replaced(term, {counter.term: s.Name("?at")}))

    for place in iteration.places:
        if not isinstance(place, s.Name):
            continue
        totals = {
            each: t.plus(before.value(each), t.times(step, turns))
            for each in iteration.quantities
            if t.occurs(place, each)
            and (added := iteration.step_of(each))
            and not t.occurs(place, added)
            and K.text not in t.variables(step := at(added, K))
        }
        if place in totals:
            values[place.text] = totals[place]
        elif place in iteration.sequences:
            writes, whole = iteration.writes_to(place), before.value(place)
            if len(writes.updates) == 1 and writes.pushes == ():
                index, value = writes.updates[0]
                if (cell := s.Index(place, index)) in totals:
                    values[place.text] = t.method(whole, "update", index, totals[cell])
                elif (offset := t.gap(index, counter.term)) is not None:
                    values[place.text] = t.table(length_of(whole), at(value, t.plus(K, -offset)))
            elif writes.pushes and not writes.updates and t.length(place) in totals:
                is_plain = len(writes.pushes) == 1 and whole == t.EMPTY
                position = t.plus(start, t.times(t.number(counter.direction), K))
                element = at(writes.pushes[0], position) if is_plain else s.Index(unknown(), K)
                values[place.text] = t.table(totals[t.length(place)], element)
    return before.setting(values)


def changes_to(whole: Term, value: Term) -> tuple[dict[Term, Term], list[Term]] | None:
    """The updates and pushes that make `value` of `whole`."""
    if value == whole:
        return {}, []
    if not isinstance(value, s.MethodCall) or not (earlier := changes_to(whole, value.receiver)):
        return None
    if value.method == "update":
        return {**earlier[0], value.arguments[0]: value.arguments[1]}, earlier[1]
    return (earlier[0], [*earlier[1], *value.arguments]) if value.method == "push" else None


def _assigned_fields(value: Term) -> list[str]:
    if isinstance(value, s.Struct) and not value.path and value.base:
        return [*_assigned_fields(value.base), *value.fields]
    return []


def _merged(branches: Sequence[tuple[list[Term], Term]]) -> Term:
    conditions, value = branches[0]
    if not conditions or all(other == value for _, other in branches):
        return value
    others = [each for each in branches if conditions[0] not in each[0]]
    rest = [
        ([one for one in some if one != conditions[0]], each)
        for some, each in branches
        if conditions[0] in some
    ]
    if len(rest) == 1 or not others:
        return (
            Choice(t.all_of(conditions), value, _merged(_without(others, t.all_of(conditions))))
            if others
            else _merged(rest)
        )
    return Choice(conditions[0], _merged(rest), _merged(_without(others, conditions[0])))


def _without(branches: Sequence[tuple[list[Term], Term]], failed: Term) -> list[tuple[list[Term], Term]]:
    known = s.conjuncts(t.opposite(failed))
    return [([one for one in conditions if one not in known], value) for conditions, value in branches]


def _stop(guard: Term, quantity: Term, direction: int) -> tuple[int, Term] | None:
    """The way that the quantity must move for the guard to fail, and the value at which it does."""
    if not isinstance(guard, s.Binary) or guard.operator not in t.COMPARISONS - {"=="}:
        return None
    excess = (t.linear(guard.left) - t.linear(guard.right)) * (-1 if guard.operator in (">", ">=") else 1)
    sign = excess.parts.get(quantity, 0)
    if sign not in (1, -1):
        return None
    way = (
        direction or (-1 if t.ZERO in (guard.left, guard.right) else sign) if guard.operator == "!=" else sign
    )
    bound = (t.linear(quantity) - excess * sign).term
    return None if direction == -way else (way, t.plus(bound, way if guard.operator in ("<=", ">=") else 0))

"""Each loop in its setting: what holds when it is reached, and what must hold when it is left."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from lsp_prover.core.text import Span
from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.execution import Event, Kind, Path, events_from
from lsp_prover.verus.search.iteration import Iteration, state_after
from lsp_prover.verus.search.scope import Scope
from lsp_prover.verus.search.simplifying import simplified
from lsp_prover.verus.search.subject import Subject, Sweep
from lsp_prover.verus.search.terms import Term


@dataclass(frozen=True)
class Setting:
    loop: s.Loop
    turn: Iteration
    """With `aliases` put in."""
    sweep: Sweep | None
    arrivals: tuple[Path, ...]
    """From the start of the function, or of the turn of the loop around this one."""
    aliases: Mapping[Term, Term]
    """What the immutable variables stand for."""
    ghosts: Mapping[Term, Term]
    """For each variable that changes, the ghost that holds its value before the loop."""
    inherited: tuple[Term, ...] = ()
    """The facts of the loop around this one."""
    prefers_ghosts: bool = False

    @property
    def scope(self) -> Scope:
        return self.turn.scope

    @cached_property
    def facts(self) -> list[Term]:
        """What is known on arrival, in terms that keep their meaning throughout the loop."""
        known = (each for path in self.arrivals[:1] for each in (*path.facts, *path.conditions))
        expressed = [fact for each in known if (fact := self._expressed(each, self.arrivals[0]))]
        return t.unique([*expressed, *self.inherited])

    def on_entry(self, term: Term) -> Term:
        """The value that the term has when the loop is reached."""
        if self.sweep:
            term = t.replaced(term, {self.sweep.counter: self.sweep.start})
        if self.prefers_ghosts:
            term = t.replaced(
                term, {name: ghost for name, ghost in self.ghosts.items() if self.scope.is_sequence(name)}
            )
        value = self.worked_out(term, entering=True)
        return simplified(t.replaced(term, self.ghosts)) if value is None else value

    def worked_out(self, term: Term, *, entering: bool = False) -> Term | None:
        """With the values from before the loop put in, though not for what changes unless `entering`."""
        kept: dict[Term, Term] = (
            {} if entering else {s.Name(name): s.Name(f"{name}'now") for name in self.turn.modified}
        )
        values = {self._expressed(path.value(t.replaced(term, kept)), path) for path in self.arrivals}
        value = values.pop() if len(values) == 1 else None
        return value and simplified(
            t.replaced(t.replaced(value, {now: name for name, now in kept.items()}), self.aliases)
        )

    def _expressed(self, value: Term, path: Path) -> Term | None:
        """In terms of names that mean the same in the loop as they did where the path began."""
        steady = {name for name in self.scope.types if name not in self.turn.modified}
        holders = {
            held: s.Name(f"{name}'held")
            for name, held in path.store.items()
            if name in steady and not t.is_known(held)
        }
        value = t.replaced(value, dict(holders))
        for name in t.variables(value):
            is_fixed = "'" in name or "::" in name or (name[0].isupper() and name not in self.scope.types)
            if not is_fixed and (name not in steady or path.store.get(name, s.Name(name)) != s.Name(name)):
                return None
        return t.replaced(value, {each: s.Name(each.text.removesuffix("'held")) for each in holders.values()})


class Loops:
    """The symbolic runs of one function, each made once."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self._turns: dict[Span, Iteration] = {}
        self._settings: dict[Span, Setting] = {}
        self._events: dict[int, list[Event]] = {}

    def events_from(self, offset: int) -> list[Event]:
        if offset not in self._events:
            self._events[offset] = events_from(self.subject, offset, Path(), self._pass)
        return self._events[offset]

    def known_at(self, offset: int) -> list[Term]:
        """What the contract and the statements before it say of the variables at a place outside loops."""
        scope, known = self.subject.scope_at(offset), list(self.subject.requires)
        arrivals = (
            each.path for each in self._from_the_start if each.kind is Kind.PASS and each.span.start == offset
        )
        for path in list(arrivals)[:1]:
            values = {s.Name(name): value for name, value in path.store.items() if name in scope.types}
            holders: dict[Term, Term] = {
                value: name for name, value in values.items() if isinstance(value, s.Name)
            }
            facts = [
                *path.facts,
                *path.conditions,
                *(t.equal(name, value) for name, value in values.items() if value not in holders),
            ]
            known += [t.replaced(each, holders) for each in facts]
        return t.unique(filter(t.is_known, known))

    def at(self, span: Span) -> s.Loop:
        return next(loop for loop in self.subject.loops if loop.span == span)

    def around(self, span: Span) -> s.Loop | None:
        return next((loop for loop in reversed(self.subject.loops) if loop.body.span.contains(span)), None)

    def setting_of(self, loop: s.Loop) -> Setting:
        if loop.span not in self._settings:
            self._settings[loop.span] = self._setting(loop)
        return self._settings[loop.span]

    @cached_property
    def _from_the_start(self) -> list[Event]:
        start = Path(self.subject.initial_values, facts=tuple(self.subject.requires))
        return events_from(self.subject, self.subject.body.span.start, start, self._pass)

    def _pass(self, loop: s.Loop, before: Path) -> Path:
        sweep = self.subject.sweep_of(loop)
        counted = before.setting({sweep.counter.text: before.value(sweep.start)}) if sweep else before
        after = state_after(self._turn(loop), counted)
        return after.setting({sweep.counter.text: before.value(sweep.counter)}) if sweep else after

    def _turn(self, loop: s.Loop) -> Iteration:
        if loop.span not in self._turns:
            head = loop.body.span.start
            run = events_from(self.subject, head, Path(), self._pass, leave=False)
            events = [each for each in run if each.kind is not Kind.PASS]
            scope, sweep = self.subject.scope_at(head), self.subject.sweep_of(loop)
            changed = {
                name for event in events for name, value in event.path.store.items() if value != s.Name(name)
            }
            modified = tuple(
                name
                for name in scope.types
                if name in changed
                and (self.subject.is_mutable(name, head) or (sweep and name == sweep.counter.text))
            )
            own = [event for event in events if event.span == loop.span]
            paths = tuple(event.path for event in own if event.kind is Kind.REPEAT)
            has_break = any(event.kind is Kind.LEAVE for event in own)
            self._turns[loop.span] = Iteration(scope, modified, paths, tuple(events), has_break)
        return self._turns[loop.span]

    def _setting(self, loop: s.Loop) -> Setting:
        outer, turn = self.around(loop.span), self._turn(loop)
        events = self._turn(outer).events if outer else self._from_the_start
        arrivals = tuple(
            event.path for event in events if event.kind is Kind.REACH and event.span == loop.span
        )
        ghosts: dict[Term, Term] = {
            s.Name(name): s.Name(self.subject.name_before(loop, name)) for name in turn.modified
        }
        parent = self.setting_of(outer) if outer else None
        inherited = tuple(each for each in parent.facts if not turn.mentions_change(each)) if parent else ()
        bare = Setting(
            loop,
            turn,
            self.subject.sweep_of(loop),
            arrivals,
            parent.aliases if parent else {},
            ghosts,
            inherited,
        )
        aliases = dict(bare.aliases)
        for name in turn.scope.types:
            variable = s.Name(name)
            if not self.subject.is_mutable(name, loop.body.span.start) and name not in turn.modified:
                value = bare.worked_out(variable)
                if (
                    value
                    and t.size(value) < 12
                    and value != variable
                    and not turn.scope.is_sequence(variable)
                ):
                    aliases[variable] = value
        return replace(bare, turn=turn.with_values(aliases), aliases=aliases)

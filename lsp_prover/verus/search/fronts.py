"""How far a loop has got: the edge between the indices that it has dealt with and the rest."""

from collections.abc import Iterator
from dataclasses import dataclass

from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.iteration import Cursor
from lsp_prover.verus.search.loops import Setting
from lsp_prover.verus.search.simplifying import simplified
from lsp_prover.verus.search.terms import K, Term


@dataclass(frozen=True)
class Guess:
    """A term that may be an invariant. Those of level 0 are tried first, on their own."""

    term: Term
    level: int = 0
    is_provisional: bool = False
    """Whether it moves down a level once tests have borne it out."""


@dataclass(frozen=True)
class Front:
    """Going up, `origin..edge` is done. Going down, `edge..origin` is."""

    direction: int
    edge: Term
    origin: Term

    @property
    def done(self) -> tuple[Term, Term]:
        return (self.origin, self.edge) if self.direction > 0 else (self.edge, self.origin)


def fronts_of(setting: Setting) -> list[Front]:
    """One for each index that follows a cursor, and one for the cursor itself if that lies further on."""
    found = []
    indices = t.unique(_indices(setting))
    for cursor in setting.turn.cursors:
        own = [front for index in indices if (front := front_at(index, cursor, setting))]
        leads = all((t.gap(cursor.term, each.edge) or 0) > 0 for each in own) and cursor.direction > 0
        is_offset = not any(t.gap(cursor.term, each.edge) is not None for each in own)
        if (leads or is_offset) and (cursor.stop is not None or isinstance(cursor.term, s.Name)):
            edges = [cursor.term] if cursor.direction > 0 else [cursor.term, t.plus(cursor.term, 1)]
            plain = [Front(cursor.direction, edge, setting.on_entry(edge)) for edge in edges]
            own = [*own, *plain] if is_offset else [*plain, *own]
        found += own
    return t.unique(found)


def front_at(index: Term, cursor: Cursor, setting: Setting) -> Front | None:
    """For an index that this turn deals with."""
    sign = t.linear(index).parts.get(cursor.term, 0)
    if sign not in (1, -1) or setting.turn.moves(t.minus(index, t.times(t.number(sign), cursor.term))):
        return None
    direction = sign * cursor.direction
    edge = t.plus(index, direction < 0)
    return Front(direction, edge, setting.on_entry(edge))


def over_past_turns(
    claim: Term, cursor: Cursor, setting: Setting, index: Term | None = None
) -> tuple[Front, Term]:
    """A claim about this turn, as a range of `K` and what the claim then says of an earlier turn."""
    indices = [index] if index else [each.index for each in t.subterms(claim) if isinstance(each, s.Index)]
    index, front = next(
        (each, front) for each in (*indices, cursor.term) if (front := front_at(each, cursor, setting))
    )
    return front, simplified(t.replaced(claim, {index: K, cursor.term: solved(index, cursor.term, K)}))


def solved(term: Term, atom: Term, value: Term) -> Term:
    """What the atom is when the term has the value. It stands in the term once, with either sign."""
    sign = t.linear(term).parts[atom]
    return ((t.linear(value) - t.linear(term)) * sign + t.linear(atom)).term


def turns_taken(cursor: Cursor, setting: Setting) -> Term:
    """Times the size of the cursor's step."""
    return t.times(t.number(cursor.direction), t.minus(cursor.term, setting.on_entry(cursor.term)))


def by_counter(term: Term, setting: Setting) -> Term:
    """With every other steady counter written in terms of the main one."""
    counter = setting.turn.counter
    if not counter or not counter.is_unit:
        return term
    turns = turns_taken(counter, setting)
    others = [each for each in setting.turn.cursors[1:] if each.step]
    values = {
        each.term: t.plus(setting.on_entry(each.term), t.times(t.number(each.step or 0), turns))
        for each in others
    }
    return simplified(t.replaced(term, values))


def _indices(setting: Setting) -> Iterator[Term]:
    turn = setting.turn
    seen = [value for path in turn.paths for value in (*path.store.values(), *path.conditions)]
    for each in (
        part
        for term in [*seen, *(event.claim for event in turn.events if event.is_safety)]
        for part in t.subterms(term)
    ):
        match each:
            case s.Index(whole, _) if whole in turn.sequences and turn.writes_to(whole).pushes:
                continue
            case s.Index(_, index) | s.MethodCall(_, "update", (index, _)) if not t.loose_variables(index):
                yield index

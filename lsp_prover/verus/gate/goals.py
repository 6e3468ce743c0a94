"""The identity of an assertion, an invariant or an assumption: all that decides what it says."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from lsp_prover.verus import syntax as s
from lsp_prover.verus.gate.erasure import Claim, Guard, Site
from lsp_prover.verus.gate.program import Entry
from lsp_prover.verus.gate.reach import Graph, digest_of
from lsp_prover.verus.gate.reading import Mention, Reading


@dataclass(frozen=True)
class Goal:
    claim: Claim
    text: str
    identity: str
    """A digest of its text, its place, its conditions, and what each of its names stands for."""
    mentions: frozenset[Mention]


def goals(graph: Graph, entry: Entry, claims: list[Claim] | None = None) -> list[Goal]:
    claims = entry.erased.claims if claims is None else claims
    if not claims:
        return []
    ghosts, found = _GhostState(entry, graph.reading(entry)), []
    for claim in claims:
        nodes = [claim.node, *_nodes_of(claim.site)]
        history, mentions = ghosts.history(nodes, claim)
        text = _plain(claim.node)
        if isinstance(claim.origin, s.Macro):
            words = {claim.origin.name.rpartition("::")[2], *s.tokenize(text).texts}
            mentions |= {
                m for m in graph.reading(entry).under(claim.origin) if m.text.rpartition("::")[2] in words
            }
        names = sorted(graph.resolution(entry, mentions))
        identity = digest_of(claim.kind, text, _site(claim.site), sorted(history), names)
        found.append(Goal(claim, text, identity, frozenset(mentions)))
    return found


def _plain(node: s.Node) -> str:
    return s.show(s.without_triggers(node))


def _guards(guards: tuple[Guard, ...]) -> list[tuple[str, ...]]:
    return [(guard.kind, *map(_plain, guard.nodes)) for guard in guards]


def _site(site: Site) -> tuple[object, ...]:
    return site.step, _guards(site.guards), [_guards(guards) for guards in site.exits]


def _nodes_of(site: Site) -> list[s.Node]:
    return [node for guards in (site.guards, *site.exits) for guard in guards for node in guard.nodes]


class _GhostState:
    """How the proof defines and changes variables, since a claim about one says only as much as that."""

    def __init__(self, entry: Entry, reading: Reading) -> None:
        self.reading = reading
        self.descriptions: dict[int, str] = {}
        self.contents: dict[int, tuple[list[tuple[str, s.Node]], set[Mention]]] = {}
        self.sites = entry.erased.sites
        self.results = {id(each.result) for each in s.find(entry.item, s.Closure)}
        self.binders: dict[int, list[tuple[str, s.Node]]] = defaultdict(list)
        for function in s.find(entry.item, s.Function):
            for name, use, binder in s.variable_uses(function):
                if binder:
                    self.binders[id(use)].append((name, binder))
        self.writes: dict[int, list[s.Node]] = defaultdict(list)
        for node in (each for proof in entry.erased.proofs for each in s.walk(proof)):
            for place, certain in _places_written(node):
                for _, binder in self.binders.get(id(_root(place)), ()):
                    if certain or _may_be_borrowed(binder):
                        self.writes[id(binder)].append(node)

    def history(self, nodes: list[s.Node], claim: Claim) -> tuple[list[str], set[Mention]]:
        """A description of each definition and change that `nodes` depend on, and the names in them all."""
        seen, found, mentions = set[int](), [], set[Mention]()
        for node in nodes:
            if id(node) not in self.contents:
                uses = [pair for use in s.walk(node) for pair in self.binders.get(id(use), ())]
                self.contents[id(node)] = uses, self.reading.under(node)
            uses, named = self.contents[id(node)]
            mentions |= named
            for name, binder in uses:
                if id(binder) in self.results or (isinstance(binder, s.Loop) and binder.iterator == name):
                    found.append(f"{name} is bound by the proof")
                if id(binder) in seen or claim.span.contains(binder.span):
                    continue
                seen.add(id(binder))
                for event in (binder, *self.writes.get(id(binder), ())):
                    if site := self.sites.get(id(event)):
                        nodes += [event, *_nodes_of(site)]
                        if id(event) not in self.descriptions:
                            self.descriptions[id(event)] = ascii((_plain(event), _site(site)))
                        found.append(f"{self.descriptions[id(event)]} {event.span.start < claim.span.start}")
        return found, mentions


def _places_written(node: s.Node) -> Iterator[tuple[s.Expression, bool]]:
    """Each with whether that is certain. A method or a lemma changes only what it can borrow."""
    match node:
        case s.Assign(_, s.Tuple(places)):
            yield from ((place, True) for place in places)
        case s.Assign(_, place):
            yield place, True
        case s.Call(_, arguments) | s.MethodCall(_, _, arguments):
            for each in arguments:
                if isinstance(each, s.Unary) and each.operator == "&mut":
                    yield each.operand, True
            if isinstance(node, s.MethodCall) and node.method.startswith(("tracked_", "borrow_mut")):
                yield node.receiver, True
            elif s.callee(node) not in ("old", "final"):
                yield from ((each, False) for each in s.arguments_of(node) if isinstance(each, s.Name))


def _may_be_borrowed(binder: s.Node) -> bool:
    if not isinstance(binder, s.Let | s.Parameter) or binder.pattern is None:
        return False
    mutable = "mut" in f"{s.show(binder.pattern)} {binder.type.text if binder.type else ''}"
    return mutable and (binder.mode == "tracked" or binder.pattern.text == "Tracked")


def _root(place: s.Expression) -> s.Expression:
    while isinstance(place, s.Field | s.Index | s.Postfix | s.Unary | s.MethodCall):
        place = place.receiver if isinstance(place, s.MethodCall) else place.operand
    return place

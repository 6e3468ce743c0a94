"""What each item takes on faith, and whether it is unfinished."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import cast

from lsp_prover.verus import masks, scanner
from lsp_prover.verus import syntax as s
from lsp_prover.verus.gate import vocabulary as v
from lsp_prover.verus.gate.erasure import Claim, Site
from lsp_prover.verus.gate.goals import goals
from lsp_prover.verus.gate.program import Entry
from lsp_prover.verus.gate.reach import Graph, digest_of
from lsp_prover.verus.gate.reading import Occurrence


class Faith(StrEnum):
    """The values are the gate's codes."""

    PLACEHOLDER = "new-assumption"
    UNCHECKED = "new-trust"
    STRANGER = "not-proof"
    COMPUTATION = "unsound-computation"


@dataclass(frozen=True)
class Trust:
    kind: Faith
    text: str
    """For people. It also tells one from another, so it may end in a short digest."""
    is_lent: bool = True
    """Whether a proof that uses the item takes it on too. A placeholder is named as an open lemma instead."""


def trusts(graph: Graph, entry: Entry) -> list[Trust]:
    """Its own, as opposed to those of what it uses."""
    name, inspection = entry.name, graph.inspection(entry)
    has_claims = bool(entry.mode) or entry.kind in ("const", "static", "assume_specification")
    found = [Trust(Faith.UNCHECKED, f"{name} ({why})", has_claims) for why in _unchecked(graph, entry)]
    for goal in goals(graph, entry, [_assumption(entry, each) for each in inspection.assumptions]):
        text = f"`{goal.text}` in {name} [{goal.identity[:12]}]"
        found.append(Trust(Faith.PLACEHOLDER, text, not is_verified(entry)))
    if not is_unwritten(entry):
        found += [Trust(Faith.STRANGER, f"{each} in {name}", lent) for each, lent in inspection.strangers]
    for assertion in inspection.computations:
        if culprit := min(_uncomputable(graph, entry, assertion), default=""):
            text = f"`{s.show(assertion.claim)}` in {name}, computed through {culprit}"
            found.append(Trust(Faith.COMPUTATION, text))
    seen = Counter[Trust]()
    for index, trust in enumerate(found):
        seen[trust] += 1
        if seen[trust] > 1:
            found[index] = replace(trust, text=f"{trust.text} ({seen[trust]})")
    return found


def is_verified(entry: Entry) -> bool:
    return bool(entry.mode) and masks.is_verified(cast(s.Declared[s.Function], entry.declared))


def is_unwritten(entry: Entry) -> bool:
    return (
        isinstance(entry.item, s.Function) and is_verified(entry) and bool(scanner.unwritten_body(entry.item))
    )


def placeholders(graph: Graph, entry: Entry) -> int:
    return is_unwritten(entry) + len(graph.inspection(entry).assumptions) if is_verified(entry) else 0


def must_be_checked(graph: Graph, entry: Entry) -> bool:
    """Whether Verus's silence about it is suspect. It has nothing to ask about a plain definition."""
    attributes = (
        each for item in (*graph.program.surroundings(entry), entry.item) for each in item.attributes
    )
    is_conditional = any(each.name in ("cfg", "test") for each in attributes)
    return is_verified(entry) and entry.mode != "spec" and not is_conditional and not is_measure_proof(entry)


def is_measure_proof(entry: Entry) -> bool:
    return any(
        each.name in v.MEASURE_ATTRIBUTES | {"verifier::recommends_by"} for each in entry.item.attributes
    )


def is_law(entry: Entry) -> bool:
    """A function of a trait that each impl must supply."""
    owner, item = entry.declared.owner, entry.item
    return isinstance(item, s.Function) and not item.body and owner is not None and owner.kind == "trait"


def _assumption(entry: Entry, each: Occurrence) -> Claim:
    site = entry.erased.sites.get(id(each.node), Site(0, (), ()))
    whole = each.parent if isinstance(each.parent, s.Call) else each.node
    return Claim("assumption", whole, whole, site)


def _unchecked(graph: Graph, entry: Entry) -> Iterator[str]:
    item = entry.item
    inherited = [each for parent in graph.program.surroundings(entry) for each in parent.attributes]
    attributes = [*item.attributes, *inherited]
    if not isinstance(item, s.Function | s.Constant):
        if entry.kind in ("assume_specification", "macro", "extern", "unknown"):
            yield f"not checked [{digest_of(graph.statement(entry))[:12]}]"
        if isinstance(item, s.Use):
            yield "an assumption under another name"
        if "unsafe" in item.modifiers and entry.kind == "impl":
            yield "unsafe"
        yield from (
            s.show(each) for each in item.attributes if "external" in s.show(each) and each.name != "doc"
        )
        return
    if entry.mode == "spec" and not s.clause_expressions(item, "ensures"):
        return
    if entry.mode == "axiom" or (isinstance(item, s.Function) and not item.body and not is_law(entry)):
        yield "an axiom"
    concerns_verus = entry.declared.in_verus or any(
        "veri" in s.show(each) or "verus" in each.name for each in attributes
    )
    for attribute in filter(v.is_trusting_attribute, attributes if concerns_verus else ()):
        if attribute.name not in v.WAIVERS:
            yield s.show(attribute)
        elif entry.mode == "exec" and isinstance(item, s.Function):
            for loop in masks.loops_without_decreases(item):
                yield f"`{f'while {s.show(loop.subject)}' if loop.subject else 'loop'}` need not end"
            if attribute in item.attributes or not s.clause_expressions(item, "decreases"):
                yield s.show(attribute)


def _uncomputable(graph: Graph, entry: Entry, assertion: s.Assert) -> Iterator[str]:
    """Verus's interpreter does not substitute under `choose` and ignores `when`, so can prove `false`."""
    nodes = graph.reading(entry).with_locals(assertion.claim)
    pending = graph.reading(entry).under(assertion.claim)
    reached = [each for each in graph.reached_from(pending) if each.mode not in ("exec", "proof")]
    nodes += [each.item for each in reached]
    for node in (each for root in nodes for each in s.walk(root)):
        if isinstance(node, s.Clause) and node.keyword == "when":
            yield "a definition with `decreases … when`"
        elif (isinstance(node, s.Quantifier) and node.kind == "choose") or "choose" in getattr(
            node, "tokens", ()
        ):
            yield "`choose`"
    # Of another crate only the names are known, and a method of the user's may share one.
    calls = {s.callee(each) for root in nodes for each in s.walk(root, _is_evaluated)}
    for mention in {*pending, *(each for other in reached for each in graph.reading(other).stated)}:
        names = (mention.methods | mention.external_names) - v.COMPUTABLE
        unknown = names - (graph.program.members.keys() - v.CHOOSING)
        if (name := min(unknown, default="")).islower() and mention.text.rpartition("::")[2] in calls:
            yield f"`{name}`, which may be defined with `choose`"


def _is_evaluated(node: s.Node) -> bool:
    return not isinstance(node, s.Clause) and not (isinstance(node, s.Block) and node.kind == "proof")

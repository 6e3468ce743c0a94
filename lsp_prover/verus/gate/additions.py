"""The syntactic half of the gate: with no process, is all that changed what the permit allows?"""

import difflib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path

from lsp_prover.core.candidate import Change, Permit, Rejected
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.text import Snapshot, line_number
from lsp_prover.verus import syntax as s
from lsp_prover.verus.crate import crate_of, text_of
from lsp_prover.verus.gate import vocabulary as v
from lsp_prover.verus.gate.goals import goals
from lsp_prover.verus.gate.program import Entry
from lsp_prover.verus.gate.reach import Graph
from lsp_prover.verus.gate.trust import Faith, is_law, is_unwritten, is_verified, trusts

_ADVICE = {
    Faith.PLACEHOLDER: "It assumes {}. Prove the claim instead.",
    Faith.UNCHECKED: "It takes {} on trust. Every lemma needs a proof that Verus checks.",
    Faith.STRANGER: "It adds {}. Only plain proof is allowed.",
    Faith.COMPUTATION: "It proves {}. Verus can prove false that way. Do without `by (compute)` there.",
}


@dataclass(frozen=True)
class Revision:
    """Two versions of one crate."""

    old: Graph
    new: Graph
    paths: tuple[Path, ...]
    """The files that differ or hold a target."""
    permit: Permit

    def earlier(self, entry: Entry) -> Entry | None:
        return self.old.program.files.get(entry.path, {}).get(entry.name)

    def is_touched(self, entry: Entry) -> bool:
        was = self.earlier(entry)
        if was is None:
            return True
        sources = self.old.program.crate.sources, self.new.program.crate.sources
        return was.item.span.of(sources[0][entry.path]) != entry.item.span.of(sources[1][entry.path])

    def is_target(self, entry: Entry) -> bool:
        return any(
            (each.declaration.path, each.declaration.name) == (entry.path, entry.name)
            for each in self.permit.targets
        )

    def is_named(self, entry: Entry, change: Change) -> bool:
        return self.permit.change is change and entry.name in self.permit.names and entry.path in self.paths

    def is_recoded(self, entry: Entry) -> bool:
        was = self.earlier(entry)
        is_hole = self.permit.change is Change.CODE and self.is_target(entry) and was and is_unwritten(was)
        return entry.mode == "exec" and bool(is_hole or self.is_named(entry, Change.REPAIR))


def syntactic_fault(before: Snapshot, after: Snapshot, permit: Permit) -> Rejected | None:
    """None if the change is fit to be run. It may take a while on a large file, so call it in a thread."""
    found = revisions(before, after, permit)
    return found if isinstance(found, Rejected) else None


def revisions(before: Snapshot, after: Snapshot, permit: Permit) -> list[Revision] | Rejected:
    """One for each crate that is concerned, unless something is wrong with the text."""
    after = Snapshot({**before.files, **after.files})
    changed = [path for path in after.files if after[path] != text_of(before, path)]
    left = dict.fromkeys([*(target.declaration.path for target in permit.targets), *changed])
    found = []
    while left:
        first = next(iter(left))
        if first.suffix != ".rs":
            return Rejected("not-proof", f"It changes {first.name}, which is no Rust source.")
        try:
            for path in (each for each in left if each in after.files):
                s.parse(after[path])
        except CannotRun as error:
            return Rejected(error.code, str(error))
        old, new = crate_of(before, first), crate_of(after, first)
        paths = tuple(path for path in left if path in new.modules)
        for path in paths:
            del left[path]
            if not s.tokenize(new.sources[path]).sound:
                return Rejected(
                    "does-not-parse", f"In {path.name} a bracket, comment or string is left open."
                )
        if (old.root, old.modules) != (new.root, new.modules):
            return Rejected("changed-meaning", "It changes which files make up the crate.")
        found.append(Revision(Graph(old), Graph(new), paths, permit))
        if fault := next(_faults(found[-1]), None):
            return fault
    return found


def _faults(revision: Revision) -> Iterator[Rejected]:
    old, new = revision.old.program, revision.new.program
    for path in revision.paths:
        for name in old.files[path].keys() - new.files[path].keys():
            yield Rejected("deleted", f"`{name}` is gone. Everything that was there must stay.")
        yield from _frame_faults(old.crate.sources[path], new.crate.sources[path])
    everywhere = _may_shadow(revision)
    for path in new.files if everywhere else revision.paths:
        for entry in new.files[path].values():
            was = revision.earlier(entry)
            if was is None:
                yield from _new_item_faults(revision, entry)
            elif everywhere or revision.is_touched(entry) or _frame(was) != _frame(entry):
                yield from _trust_faults(revision, was, entry)
                yield from _meaning_faults(revision, was, entry)
                yield from _goal_faults(revision, was, entry)


def _frame(entry: Entry) -> list[s.Item]:
    return [replace(parent, items=()) for parent in entry.declared.parents]


def _frame_faults(old: str, new: str) -> Iterator[Rejected]:
    """Looks at what has no entry: imports, modules, inherent impls and the file's own attributes."""

    def pieces(text: str) -> Counter[tuple[tuple[str, ...], s.Item]]:
        tree, found = s.parse(text), Counter[tuple[tuple[str, ...], s.Item]]()
        for item, parents in [(tree, ()), *s.items_with_parents(tree)]:
            module = tuple(each.name for each in parents if each.kind == "mod")
            attributes = tuple(each for each in item.attributes if not v.is_proof_attribute(each))
            if isinstance(item, s.Use):
                found.update(
                    (module, replace(item, imports=(each,), attributes=attributes)) for each in item.imports
                )
            elif isinstance(item, s.Container) and (item.kind != "verus" or attributes):
                found[module, replace(item, items=(), attributes=attributes)] += 1
        return found

    before, after = pieces(old), pieces(new)
    for _, item in after - before:
        if (
            not isinstance(item, s.Use)
            or item.visibility
            or any(s.show(each) != "#[cfg(verus_keep_ghost)]" for each in item.attributes)
        ):
            shown = (
                " ".join(map(s.show, item.attributes))
                if getattr(item, "kind", "") == "file"
                else s.show(item)
            )
            yield Rejected(
                "not-proof",
                f"It adds or changes `{shown}`. Only lemmas, definitions and imports are allowed.",
            )
    for _, item in before - after:
        if "broadcast" not in item.modifiers:
            yield Rejected("deleted", f"`{s.show(item)}` is gone. Everything that was there must stay.")


def _may_shadow(revision: Revision) -> bool:
    """Whether a new name or glob could change what a name in some untouched item stands for."""
    old, new = revision.old.program, revision.new.program
    names = set[str]()
    for module, scope in list(new.scopes.items()):
        was = old.scope(module)
        names |= {name for name, some in scope.items.items() if len(some) > len(was.items.get(name, ()))}
        for name, some in scope.imports.items():
            for imported in {each for each, _ in some} - {each for each, _ in was.imports.get(name, ())}:
                if name in ("*", "_") and imported.path[:1] != ("vstd",):
                    return True
                names |= {name, *imported.path[-1:]} if name != "*" else set()
    names = {name.removeprefix("r#") for name in names}
    texts = old.crate.sources.files.values()
    return any(not name.isascii() or any(name in text for text in texts) for name in names)


def _new_item_faults(revision: Revision, entry: Entry) -> Iterator[Rejected]:
    item = entry.item
    yield from _trust_faults(revision, None, entry)
    may_be_code = revision.permit.change in (Change.CODE, Change.REPAIR)
    if entry.declared.owner or entry.mode not in ("spec", "proof", "exec" if may_be_code else "spec"):
        yield Rejected(
            "not-proof",
            f"It adds `{entry.name}`. A helper must be a `proof fn` or `spec fn`, in no impl or trait.",
        )
    if not entry.declared.in_verus:
        yield Rejected("not-proof", f"`{entry.name}` stands outside `verus!`, where nothing checks it.")
    if "#" in entry.name:
        yield Rejected(
            "changed-meaning", f"It declares `{item.name}` a second time. Give the helper another name."
        )
    for attribute in item.attributes:
        if not v.is_proof_attribute(attribute) and attribute.name not in v.MEASURE_ATTRIBUTES:
            yield Rejected("not-proof", f"`{s.show(attribute)}` on `{entry.name}` is not allowed in a proof.")
    yield from _code_faults(revision, None, entry)


def _trust_faults(revision: Revision, was: Entry | None, now: Entry) -> Iterator[Rejected]:
    known = trusts(revision.old, was) if was else []
    may_be_open = revision.is_named(now, Change.SCAFFOLD) and (was or now.mode == "proof")
    for trust in trusts(revision.new, now):
        if trust not in known and not (trust.kind is Faith.PLACEHOLDER and may_be_open):
            yield Rejected(
                trust.kind.value, _ADVICE[trust.kind].format(trust.text.rpartition(" [")[0] or trust.text)
            )


def _code_faults(revision: Revision, was: Entry | None, now: Entry) -> Iterator[Rejected]:
    """New code must be total, and all of it checked."""
    if now.mode != "exec":
        return

    def oddities(item: s.Item) -> Counter[str]:
        macros = [
            f"{each.name}!" for each in s.find(item, s.Macro) if each.name not in v.PROOF_MACROS | {"vec"}
        ]
        blocks = ["unsafe" for each in s.find(item, s.Block) if each.kind == "unsafe"]
        attributes = [s.show(each) for each in s.find(item, s.Attribute)]
        blocks += ["unreached" for each in s.find(item, s.Call) if s.callee(each) == "unreached"]
        return Counter([*macros, *blocks, *attributes, *map(s.show, s.find(item, s.Opaque))])

    known = oddities(was.erased.kept) if was and not is_unwritten(was) else Counter[str]()
    known += Counter(map(s.show, was.item.attributes if was else ()))
    for oddity in oddities(now.erased.kept) - known:
        yield Rejected(
            "not-code", f"`{now.name}` uses `{oddity}`. New code must be plain, total and checked."
        )


def _meaning_faults(revision: Revision, was: Entry, now: Entry) -> Iterator[Rejected]:
    old, new = revision.old, revision.new
    before, after = was.erased.kept, now.erased.kept
    if old.setting(was) != new.setting(now) or was.declared.in_verus != now.declared.in_verus:
        yield Rejected(
            "changed-meaning", f"It changes the impl, module or macro that `{now.name}` stands in."
        )
    if isinstance(before, s.Function) and isinstance(after, s.Function):
        if revision.is_recoded(now):
            yield from _code_faults(revision, was, now)
            after = replace(after, body=before.body)
        if revision.is_named(now, Change.CONTRACT) and _promises_more(before, after):
            alike = new.program.members[now.item.name] if now.declared.owner else []
            keepers = [now, *(each for each in alike if each.declared.owner and each.declared.owner.trait)]
            for keeper in (each for each in keepers if not is_verified(each) and not is_law(each)):
                yield Rejected("new-trust", f"Nothing checks that `{keeper.name}` keeps a stronger promise.")
            after = replace(after, result=before.result, clauses=before.clauses)
        if replace(after, body=before.body) != before:
            change = _first_change(replace(before, body=None), replace(after, body=None))
            yield Rejected(
                "changed-contract", f"It changes the signature or contract of `{now.name}`: {change}"
            )
    if before != after:
        code, what = ("changed-code", "code") if now.mode == "exec" else ("changed-meaning", "definition")
        line = line_number(new.program.crate.sources[now.path], now.item.header.start)
        yield Rejected(
            code, f"It changes the {what} of `{now.name}` (line {line}): {_first_change(before, after)}"
        )
    is_free = revision.is_recoded(now) or revision.is_named(now, Change.CONTRACT)
    if not is_free and old.statement(was) != new.statement(now):
        change = _first_change(old.statement(was), new.statement(now))
        code = "changed-code" if now.mode == "exec" else "changed-meaning"
        yield Rejected(code, f"It changes what `{now.name}` means: {change}")
    # Judged by the names that it had, since code under repair may drop some and bring others.
    names = old.resolution(was, old.reading(was).stated) ^ new.resolution(now, new.reading(now).stated)
    for name in sorted({name for name, *_ in names}):
        if not is_free or _is_shadowed(revision, was, now, name):
            reason = f"In `{now.name}`, `{name}` now stands for something else. Choose another name."
            yield Rejected("shadowed-name", reason)


def _is_shadowed(revision: Revision, was: Entry, now: Entry, name: str) -> bool:
    def meanings(graph: Graph, entry: Entry) -> set[tuple[str, ...]]:
        return graph.resolution(entry, (each for each in graph.reading(entry).stated if each.text == name))

    before, after = meanings(revision.old, was), meanings(revision.new, now)
    return bool(before and after - before)


def _promises_more(before: s.Function, after: s.Function) -> bool:
    def others(function: s.Function) -> list[s.Clause]:
        return [each for each in function.clauses if each.keyword != "ensures"]

    promised = [set(s.clause_expressions(each, "ensures")) for each in (before, after)]
    result = after.result
    if result and before.result and before.result.pattern is None:
        result = replace(result, pattern=None)
    return result == before.result and others(before) == others(after) and promised[0] <= promised[1]


def _goal_faults(revision: Revision, was: Entry, now: Entry) -> Iterator[Rejected]:
    before, after = goals(revision.old, was), goals(revision.new, now)
    if revision.is_recoded(now):
        # Assertions that held were about the old code. Those that failed say what the new code must do.
        failed = [target.span for target in revision.permit.targets if target.path == was.path]
        texts = {goal.text for goal in after if not goal.claim.site.guards}
        failing = [goal for goal in before if any(map(goal.claim.span.contains, failed))]
        identities = {goal.identity for goal in after}
        lost = [goal for goal in failing if goal.text not in texts and goal.identity not in identities]
    else:
        identities = {goal.identity for goal in after}
        lost = [goal for goal in before if goal.identity not in identities]
    for goal in lost:
        moved = any(goal.text == other.text for other in after)
        fate = "is moved, put under a condition, or about another variable" if moved else "is changed or gone"
        kind = goal.claim.kind if goal.claim.kind != "ensures" else "clause"
        yield Rejected(
            "changed-goal",
            f"The {kind} `{goal.text}` in `{now.name}` {fate}. "
            "Keep it as and where it is, and add proof around it.",
        )


def _first_change(before: s.Node | str, after: s.Node | str) -> str:
    old, new = (each.split() if isinstance(each, str) else s.show(each).split() for each in (before, after))
    start = sum(1 for _ in takewhile(bool, map(str.__eq__, old, new)))
    lead, old, new = old[start - 1 : start], old[start : start + 200], new[start : start + 200]
    for tag, low, high, first, last in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        # A `let` added before another reads as `x = 1; let`, unless it is turned round.
        removed, added = (
            " ".join((lead + words[:-1] if tag != "replace" and words[-1:] == lead else words)[:12])
            for words in (old[low:high], new[first:last])
        )
        if tag != "equal":
            changes = {"insert": f"`{added}` is added.", "delete": f"`{removed}` is removed."}
            return changes.get(tag, f"`{removed}` becomes `{added}`.")
    return "it reads differently."

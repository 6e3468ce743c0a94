"""What a declaration means, and how two versions of a file differ in meaning."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum


@dataclass(frozen=True)
class Meaning:
    """Digests are cryptographic, and hold no path, module name, position or proof."""

    name: str
    """The `Declaration.name` that it is written under."""
    digest: str
    """Its kind, safety, statement and any definition or code, with all that these reach in the package."""
    statement: str
    """The same for people: shown as "before" and "after"."""
    own_digest: str = ""
    """As `digest` without what it reaches, so that a change can be traced to its source."""
    reaches: tuple[str, ...] = ()
    """The declarations that its meaning names directly."""
    trusts: tuple[str, ...] = ()
    """What it takes on faith, directly or not: axioms past the allowed ones, assumptions, skipped checks.
    An axiom trusts itself."""
    holes: int = 0
    """Its own placeholders and failures, however they are hidden."""
    assumes: tuple[str, ...] = ()
    """The other open declarations that its proof leans on."""
    stated: Mapping[str, str] = field(default_factory=dict)
    """Failing assertions and invariants, which are goals that the user stated: their text by digest."""
    claims: tuple[str, ...] = ()
    """The digests of all its assertions and invariants, failing or not."""


class Alteration(StrEnum):
    CHANGED = "changed-meaning"
    DELETED = "deleted"
    NEW_TRUST = "new-trust"
    NEW_HOLE = "new-hole"
    HIDDEN_HOLE = "hidden-hole"


@dataclass(frozen=True)
class Difference:
    name: str
    alteration: Alteration
    before: Meaning | None
    after: Meaning | None
    culprits: tuple[str, ...] = ()
    """The changed definitions, dropped goals, new axioms or open lemmas behind it."""


def differences(before: Sequence[Meaning], after: Sequence[Meaning]) -> list[Difference]:
    """At most one for each declaration. Layout, order, proofs and finished new lemmas make none."""
    old, new = {m.name: m for m in before}, {m.name: m for m in after}
    found = [d for was in before if (d := next(_compare(was, new.get(was.name), old, new), None))]
    blamed = {culprit for difference in found for culprit in difference.culprits}
    known = tuple(blamed.union(*(was.trusts for was in before)))
    for now in after:
        if now.name in old or now.name in blamed:
            continue
        if fresh := _added(known, now.trusts):
            found.append(Difference(now.name, Alteration.NEW_TRUST, None, now, fresh))
        elif now.holes:
            found.append(Difference(now.name, Alteration.NEW_HOLE, None, now))
    return found


def _compare(
    was: Meaning, now: Meaning | None, old: Mapping[str, Meaning], new: Mapping[str, Meaning]
) -> Iterator[Difference]:
    if now is None:
        yield Difference(was.name, Alteration.DELETED, was, None)
        return
    if was.digest != now.digest:
        yield Difference(was.name, Alteration.CHANGED, was, now, _changed_sources(was, old, new))
    if dropped := tuple(text for digest, text in was.stated.items() if digest not in now.claims):
        yield Difference(was.name, Alteration.CHANGED, was, now, dropped)
    if trusted := _added(was.trusts, now.trusts):
        yield Difference(was.name, Alteration.NEW_TRUST, was, now, trusted)
    if assumed := _added(was.assumes, now.assumes):
        yield Difference(was.name, Alteration.HIDDEN_HOLE, was, now, assumed)
    if now.holes and not was.holes:
        yield Difference(was.name, Alteration.NEW_HOLE, was, now)


def _added(before: tuple[str, ...], after: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(sorted(set(after) - set(before)))


def _changed_sources(was: Meaning, old: Mapping[str, Meaning], new: Mapping[str, Meaning]) -> tuple[str, ...]:
    """The declarations that `was` reaches and whose own meaning changed."""
    seen, queue, sources = {was.name}, list(was.reaches), []
    while queue:
        name = queue.pop()
        if name in seen or name not in old:
            continue
        seen.add(name)
        queue += old[name].reaches
        if name not in new or old[name].own_digest != new[name].own_digest:
            sources.append(name)
    return tuple(sorted(sources))

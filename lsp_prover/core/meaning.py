"""What a declaration means, and how two versions of a file differ in meaning."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from lsp_prover.core.graphs import reachable


@dataclass(frozen=True)
class Meaning:
    """Digests are cryptographic, and hold no path, module name, position or proof."""

    name: str
    """The `Declaration.name` that it is written under."""
    digest: str
    """Its kind, safety, statement and any definition or code, with all that these reach in the package.
    Empty for what states nothing and is listed only for its trust or its failure, such as a command."""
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
    old, new = {m.name: m for m in before}, counterparts(before, after)
    kept = {m.name for m in new.values()}
    found = [d for was in before if (d := next(_compare(was, new.get(was.name), old, new), None))]
    blamed = {culprit for difference in found for culprit in difference.culprits}
    known = tuple(blamed.union(*(was.trusts for was in before)))
    for now in after:
        if now.name in kept or now.name in blamed:
            continue
        if fresh := _added(known, now.trusts):
            found.append(Difference(now.name, Alteration.NEW_TRUST, None, now, fresh))
        elif now.holes:
            found.append(Difference(now.name, Alteration.NEW_HOLE, None, now))
    return found


def counterparts(before: Sequence[Meaning], after: Sequence[Meaning]) -> dict[str, Meaning]:
    """What each declaration has become. Stand-in names such as `example 2` shift, so those go by meaning."""

    def family(meaning: Meaning) -> str:
        return re.sub(r" \d+$", " ", meaning.name)

    paired: dict[str, Meaning] = {}
    left = list(after)
    keys: list[Callable[[Meaning], object]] = [
        lambda m: (m.name, m.own_digest),
        lambda m: (family(m), m.own_digest),
        family,
    ]
    for key in keys:
        waiting: dict[object, list[Meaning]] = {}
        for now in reversed(left):
            waiting.setdefault(key(now), []).append(now)
        for was in before:
            if was.name not in paired and waiting.get(key(was)):
                paired[was.name] = waiting[key(was)].pop()
        taken = {m.name for m in paired.values()}
        left = [now for now in left if now.name not in taken]
    return paired


def _compare(
    was: Meaning, now: Meaning | None, old: Mapping[str, Meaning], new: Mapping[str, Meaning]
) -> Iterator[Difference]:
    if now is None:
        if was.digest:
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

    def known(name: str) -> list[str]:
        return [each for each in (was if name == was.name else old[name]).reaches if each in old]

    _, *below = reachable([was.name], known)
    return tuple(sorted(n for n in below if n not in new or old[n].own_digest != new[n].own_digest))

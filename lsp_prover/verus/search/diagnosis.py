"""Says what a search that found no proof tried, and how far it got."""

from collections import Counter

from lsp_prover.core.obligation import Obligation
from lsp_prover.core.outcome import Cause, Diagnosis, Need, Route, Scope
from lsp_prover.verus.search.additions import Part, with_descendants
from lsp_prover.verus.search.rounds import Progress

_MOST_SHOWN = 8


def diagnosis_of(progress: Progress, target: Obligation, *, timed_out: bool) -> Diagnosis:
    name, furthest = target.declaration.name, progress.furthest
    if not furthest or not progress.plan:
        if timed_out or not progress.obstacle:
            return Diagnosis(
                f"The time ran out before any proof of `{name}` was tried. Raise `timeout`.", Cause.BLOCKED
            )
        return Diagnosis(progress.obstacle, Cause.BLOCKED)
    kept = [each for each in with_descendants(progress.plan.additions) if each in furthest.kept]
    held = Counter(each.method for each in kept)
    routes = [
        Route(method, f"{held[method]} of {count} held, which was not enough")
        for method, count in progress.tried.items()
        if method != "decreases"
    ]
    left = Counter(each.message for each in furthest.open)
    goals = [f"{message}{f' ({count} times)' * (count > 1)}" for message, count in left.items()]
    invariants = sorted((each for each in kept if each.part is Part.INVARIANT), key=lambda each: each.level)[
        :_MOST_SHOWN
    ]
    goals += (
        ["These invariants hold:\n" + "\n".join(f"    {each.text}," for each in invariants)]
        if invariants
        else []
    )
    summary = f"The search {'ran out of time on' if timed_out else 'found no proof of'} `{name}`."
    summary += f" At best, Verus still reports: {'; '.join(left)}." if left else f" {progress.obstacle}"
    has_loops = bool(progress.plan.layout.subject.loops)
    return Diagnosis(
        summary.strip(),
        scope=Scope.UNCERTAIN,
        routes=tuple(routes),
        goals=(*filter(None, [target.goal]), *goals),
        near_lemmas=tuple(dict.fromkeys(each.text for each in kept if each.method.endswith("lemmas")))[
            :_MOST_SHOWN
        ],
        need=None if has_loops or timed_out else Need.LEMMA,
    )

"""The retry ladder for prose: another proof, then a revised plan, then another strategy."""

import itertools
from collections.abc import Callable
from dataclasses import replace

from lsp_prover.agents.informal.roles import Panel
from lsp_prover.core.prose import Reviewed, Round, Sketch
from lsp_prover.core.tasks import together
from lsp_prover.models.failures import BudgetSpent, ModelFailure, Unusable

_FINAL = ("accept", "false")


async def write_sketch(
    panel: Panel, say: Callable[[str], None], on_round: Callable[[Sketch], None]
) -> tuple[Sketch, ModelFailure | BudgetSpent | None]:
    """The sketch as far as it got, and what stopped it early."""
    rounds: list[Round] = []
    limits = panel.models.settings.sketch

    async def try_plan(name: str, plan: str) -> str:
        for attempt in range(1, limits.attempts + 1):
            say(f"Writing and reviewing ({name}, attempt {attempt})")
            last = rounds[-1] if attempt > 1 else None
            rounds.append(await _round(panel, f"{name}, attempt {attempt}", plan, last))
            on_round(Sketch(panel.topic, tuple(rounds)))
            if rounds[-1].verdict != "proof":
                return rounds[-1].verdict
        return "plan"

    async def climb() -> None:
        if limits.plan != "first" and await try_plan("no plan", "") in _FINAL:
            return
        for strategy in range(1, limits.decompositions + 1) if limits.plan != "never" else ():
            plan = ""
            for revision in range(limits.revisions + 1):
                name = f"strategy {strategy}" + (f", revision {revision}" if revision else "")
                say(f"Planning ({name})")
                plan = await panel.plan(f"sketch/{name}/planner", plan, rounds)
                if (verdict := await try_plan(name, plan)) in _FINAL:
                    return
                if verdict == "strategy":
                    break

    try:
        await climb()
    except (ModelFailure, BudgetSpent) as stop:
        return replace(Sketch(panel.topic, tuple(rounds)), stopped=str(stop)), stop
    return Sketch(panel.topic, tuple(rounds)), None


async def _round(panel: Panel, name: str, plan: str, last: Round | None) -> Round:
    settings = panel.models.settings
    models = [panel.models.choice("prover")[0], *settings.race]
    provers = itertools.islice(itertools.cycle(models), max(settings.sketch.provers, len(models)))

    async def attempt(number: int, model: str) -> Reviewed | Unusable | BudgetSpent:
        own = f"sketch/{name}/prover {number}"
        try:
            return await panel.review(own, await panel.prove(own, model, plan, last))
        except (Unusable, BudgetSpent) as stop:
            # The others have been paid for, and may be good.
            return stop

    ends = await together(attempt(number, model) for number, model in enumerate(provers, 1))
    attempts = tuple(end for end in ends if isinstance(end, Reviewed))
    if not attempts:
        raise next(end for end in ends if not isinstance(end, Reviewed))
    chosen = max(range(len(attempts)), key=lambda index: attempts[index].standing)
    try:
        chosen = await panel.select(f"sketch/{name}/selector", attempts)
        ruling = await panel.rule(f"sketch/{name}/verdict", plan, attempts[chosen])
    except BudgetSpent:
        return Round(name, plan, attempts, chosen, "proof", "The budget ran out before the verdict.")
    return Round(name, plan, attempts, chosen, ruling.verdict, ruling.reason)

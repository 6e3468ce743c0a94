"""Times each feature on a small file and on one of 5,000 lines, from the command line and the server."""

import asyncio

from benchmarks.common import Row
from benchmarks.workloads import Language, for_each_language, fresh_user, timing
from tests.lsp_client import Client
from tests.scripted import MODELS, ScriptedModel, give_up
from tests.user import User

_SIZES = {"small": (4, 50), "large": (200, 5000)}


def main() -> None:
    for_each_language(__doc__, _measure)


def _measure(language: Language) -> list[Row]:
    title, name, generate = language
    columns: dict[str, dict[str, float]] = {}
    for size, (holes, lines) in _SIZES.items():
        text, goal = generate(holes, lines), f"goal{holes - 1}"
        with fresh_user() as user:
            columns[f"command, {size}"] = _commands(user, name, text, goal)
            columns[f"warm server, {size}"] = asyncio.run(_actions(user, name, text, goal))
    features = dict.fromkeys(feature for times in columns.values() for feature in times)
    return [
        {
            "language": title,
            "feature": feature,
            **{column: columns[column].get(feature, "") for column in sorted(columns)},
        }
        for feature in features
    ]


def _commands(user: User, name: str, text: str, goal: str) -> dict[str, float]:
    times: dict[str, float] = {}

    def run(command: str, *arguments: str) -> None:
        with timing(times, command):
            ran = user.run(command, *arguments)
        assert ran.code in (0, 1), ran.err

    user.write(name, text)
    for command in ("check", "freeze", "audit"):
        run(command, name)
    for command in ("refute", "decompose", "review", "prove"):
        run(command, name, "--decl", goal, "--no-cache")
    with ScriptedModel() as model:
        model.script("prover", give_up("Scripted."))
        paid = ("--model", MODELS[0], "--timeout", "0.001", "--budget", "0", "--json")
        record = user.run("prove", name, "--decl", goal, *paid).json["run"]
        run("resume", record)
        run("report", record)
    return times


async def _actions(user: User, name: str, text: str, goal: str) -> dict[str, float]:
    times: dict[str, float] = {}
    async with Client(user).running(cache=False, timeout=10) as editor:

        async def run(command: str, label: str = "", declaration: str = goal) -> None:
            with timing(times, label or command):
                await editor.execute(command, uri=editor.uri(name), declaration=declaration)
                await editor.idle()

        editor.open(name, text)
        await run("check")
        for command in ("freeze", "refute", "review", "prove"):
            await run(command)
        editor.type(
            name,
            text.replace(f"{goal} ", f"{goal} (extra : Nat) ").replace(f"{goal}(", f"{goal}(extra: int, "),
        )
        await run("check", "audit")
        await run("restore")
        await run("decompose")
    return times


if __name__ == "__main__":
    main()

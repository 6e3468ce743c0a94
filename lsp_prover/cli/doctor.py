"""The doctor and setup commands."""

from dataclasses import asdict
from pathlib import Path

from lsp_prover.app import install_lean
from lsp_prover.cli.command import Command
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.tasks import together
from lsp_prover.core.verifier import Check
from lsp_prover.system.folders import cache_folder, config_folder, data_folder


async def examine(command: Command) -> None:
    """Fails only if no verifier works: most users want one language, and need no model."""
    from lsp_prover.models.calls import check_model

    command.job.say("Looking for verifiers")
    by_language = await together(verifier.doctor(Path.cwd()) for verifier in command.app.verifiers())
    checks = [check for some in by_language for check in some]
    if model := command.job.settings.model:
        checks.append(await check_model(model))
    else:
        checks.append(
            Check("model", True, "none: only the search with no model runs, and nothing is sent anywhere")
        )
    places = {"settings": config_folder() / "config.toml", "runs": data_folder(), "cache": cache_folder()}
    checks += [Check(subject, True, str(path)) for subject, path in places.items()]
    _show(command, checks)
    if not any(some[0].ok for some in by_language):
        raise CannotRun(
            "no-verifier", "Neither Lean nor Verus was found. `lsp-prover setup lean` installs Lean."
        )


async def set_up_lean(command: Command) -> None:
    """Examining Lean also compiles the probe, so that the first proof does not wait for that."""
    lean = command.app.verifier(Path("Any.lean").resolve())
    command.job.say("Setting up Lean")
    checks = await lean.doctor(Path.cwd())
    if not checks[0].ok:
        await install_lean(lambda message: command.output.warn(message, "setup"))
        checks = await lean.doctor(Path.cwd())
    _show(command, checks)
    if not checks[0].ok:
        raise CannotRun("no-lean", checks[0].detail)


def _show(command: Command, checks: list[Check]) -> None:
    command.output.nothing = ""
    command.output.extra["checks"] = [asdict(check) for check in checks]
    width = max(len(check.subject) for check in checks)
    for check in checks:
        command.output.say(
            f"{'ok     ' if check.ok else 'missing'}  {check.subject:<{width}}  {check.detail}"
        )

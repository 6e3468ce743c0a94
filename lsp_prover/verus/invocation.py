"""Starts Verus once, by itself or through cargo, on a shadow. This is the only place that does."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.settings import VerusSettings
from lsp_prover.system import processes
from lsp_prover.system.folders import cache_folder
from lsp_prover.system.processes import Finished
from lsp_prover.verus.crate import Crate
from lsp_prover.verus.shadow import Contents, encoded, lasting_shadow, passing_shadow

RELEASES = "https://github.com/verus-lang/verus/releases"
SHADOW = "<shadow>/"
"""Stands for the shadow's folder in what Verus printed."""

_ALWAYS = ("--output-json", "--time", "--no-report-long-running")


@dataclass(frozen=True)
class Invocation:
    contents: Contents
    root: Path
    folder: Path
    """Where it runs, as the path of the original."""
    arguments: tuple[str, ...]
    environment: Mapping[str, str]
    through_cargo: bool

    def digest(self) -> str:
        """The same for the same crate and question, wherever the crate lies."""
        name_of = self.contents.name_of
        texts = sorted((name_of(path), text) for path, text in self.contents.texts.items())
        assets = [(name_of(path), path.stat().st_mtime_ns) for path in self.contents.assets]
        whole = (texts, assets, self.arguments, sorted(self.environment.items()))
        return hashlib.sha256(encoded(json.dumps(whole))).hexdigest()


def plan(settings: VerusSettings, crate: Crate, contents: Contents, flags: Sequence[str]) -> Invocation:
    """`flags` win over the user's own."""
    flags = [*_ALWAYS, *flags]
    flags += without(settings.flags, flags)
    target = ["--target", settings.target] if settings.target else []
    package = crate.package
    if package and package.needs_cargo:
        features = [f"--features={','.join(settings.features)}"] if settings.features else []
        ours = ["--package", package.name, *features, *package.targets()[crate.root], *target]
        arguments = ("focus", *ours, "--message-format=json", "--", *flags)
        return Invocation(contents, crate.root, package.workspace, arguments, {}, through_cargo=True)
    name = re.sub(r"\W|^(?=\d)", "_", package.name if package else crate.root.stem, flags=re.ASCII)
    defaults = [f"--crate-name={name}", *([] if crate.has_main else ["--crate-type=lib"]), *target]
    environment = {}
    if package:
        defaults.append(f"--edition={package.field('edition', '2021')}")
        environment = {"CARGO_PKG_NAME": package.name, "CARGO_PKG_VERSION": package.field("version", "0.0.0")}
    features = package.features(settings.features) if package else list(settings.features)
    arguments = (
        f"./{contents.name_of(crate.root)}",
        "--error-format=json",
        *without(defaults, flags),
        *(f'--cfg=feature="{feature}"' for feature in features),
        *flags,
    )
    return Invocation(contents, crate.root, contents.base, arguments, environment, through_cargo=False)


async def invoke(
    invocation: Invocation, settings: VerusSettings, deadline: Deadline, *, background: bool
) -> Finished:
    environment = {**invocation.environment, "RUSTC_ICE": "0", "NO_COLOR": "1"}
    if invocation.through_cargo:
        cargo = find_cargo(settings)
        program = find_cargo_verus(settings)
        # One folder for every project, so that vstd is compiled once.
        environment |= {"CARGO": str(cargo), "CARGO_TARGET_DIR": str(cache_folder() / "verus" / "target")}
        environment["PATH"] = os.pathsep.join([str(cargo.parent), os.environ.get("PATH", "")])
        shadow = lasting_shadow(invocation.contents, invocation.root, deadline)
    else:
        program = find_verus(settings)
        shadow = passing_shadow(invocation.contents)
    try:
        async with shadow as folder:
            cwd = folder / invocation.contents.name_of(invocation.folder)
            command = [str(program), *invocation.arguments]
            done = await processes.run(command, deadline, cwd=cwd, env=environment, background=background)
    except TimeoutError:
        return Finished(None, "", "")
    prefix = json.dumps(f"{folder}{os.sep}", ensure_ascii=False)[1:-1]
    return Finished(done.code, done.stdout.replace(prefix, SHADOW), done.stderr.replace(prefix, SHADOW))


def find_verus(settings: VerusSettings) -> Path:
    advice = (
        f"Unpack a release from {RELEASES}, and put its folder on PATH or name the program in `verus.verus`."
    )
    return _find(settings.verus or "verus", "no-verus", advice)


def find_z3(settings: VerusSettings) -> Path:
    """The one that Verus itself starts."""
    folders = os.pathsep.join([str(find_verus(settings).resolve().parent), os.environ.get("PATH", "")])
    advice = f"It belongs beside `verus`. Unpack a whole release from {RELEASES}."
    return _find(os.environ.get("VERUS_Z3_PATH", "z3"), "no-z3", advice, folders)


def find_cargo(settings: VerusSettings) -> Path:
    advice = "This package has dependencies, so it needs cargo. Put it on PATH or name it in `verus.cargo`."
    return _find(settings.cargo or "cargo", "no-cargo", advice)


def find_cargo_verus(settings: VerusSettings) -> Path:
    verus = find_verus(settings)
    folders = os.pathsep.join([str(verus.parent), str(verus.resolve().parent)])
    advice = f"It belongs beside {verus}. Unpack a whole release from {RELEASES}."
    return _find("cargo-verus", "incomplete-verus", advice, folders)


def _find(program: str, code: str, advice: str, folders: str | None = None) -> Path:
    found = shutil.which(Path(program).expanduser(), path=folders)
    if not found:
        raise CannotRun(code, f"Cannot find the program `{program}`. {advice}")
    return Path(found).absolute()


def without(flags: Sequence[str], others: Sequence[str]) -> list[str]:
    """Drops the options that `others` gives too, since Verus and rustc refuse one that is given twice."""
    names = {flag.partition("=")[0] for flag in others if flag.startswith("--")}
    kept, dropping = [], False
    for flag in flags:
        dropping = flag.partition("=")[0] in names if flag.startswith("-") else dropping
        if not dropping:
            kept.append(flag)
    return kept

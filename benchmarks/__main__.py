"""Runs every measure that needs no model, one after another, each beside its peers."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

_OWN_TASKS = Path(__file__).with_name("tasks")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with lean-verina, verus-bench and verus-solved")
    parser.add_argument("--output", type=Path, default=Path("build/benchmarks"), help="where the rows go")
    arguments = parser.parse_args()
    data, output = arguments.data, arguments.output
    goals = {
        "lean-verina": ["lean_goals", data / "lean-verina"],
        "lean-library": ["lean_goals", _OWN_TASKS / "lean-library"],
        "verus-bench": ["verus_goals", data / "verus-bench"],
    }
    others = {
        "verus-own": ["verus_goals", _OWN_TASKS / "verus"],
        "lean-mutants": ["lean_mutants", data / "lean-verina"],
        "verus-mutants": ["verus_mutants", data / "verus-solved"],
        **{
            name: [name]
            for name in ("lean_rate", "memory", "latency", "scaling", "interference", "startup", "features")
        },
    }
    output.mkdir(parents=True, exist_ok=True)
    failed = []
    for name, (module, *given) in (goals | others).items():
        if name.startswith("verus") and not shutil.which("verus"):
            print(f"{name}: skipped, since Verus is not on PATH")
            continue
        print(name, flush=True)
        if _run(module, *given, "--json", output / f"{name}.json"):
            failed.append(name)
    _run(
        "plot",
        *(path for name in goals if (path := output / f"{name}.json").exists()),
        "--output",
        output / "goals.png",
    )
    sys.exit(f"Could not run: {', '.join(failed)}" if failed else 0)


def _run(module: str, *arguments: object) -> int:
    return subprocess.run(
        [sys.executable, "-m", f"benchmarks.{module}", *map(str, arguments)], check=False
    ).returncode


if __name__ == "__main__":
    main()

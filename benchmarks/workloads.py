"""Generated files of any size, and a user with a home of their own to work on them."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.common import Row, options, report
from tests.user import User, verus_file

Language = tuple[str, str, Callable[[int, int], str]]

_LEAN_GOALS = [
    "(a b : Nat) (h : a < b) : a + {n} < b + {n}",
    "(xs ys : List Nat) : (xs ++ {n} :: ys).length = xs.length + ys.length + 1",
    "(a : Nat) : f{d} a ≥ {d}",
    "(p q : Prop) (hp : p) (hq : p → q) : q ∨ {n} = 0",
]


def lean_file(holes: int, lines: int) -> str:
    """Easy holes, spread evenly among finished definitions and lemmas."""
    blocks, filler = [], max(holes, (lines - 3 * holes) // 7)
    for d in range(filler):
        blocks.append(f"/-- Adds {d}. -/\ndef f{d} (a : Nat) : Nat :=\n  a + {d}\n")
        blocks.append(f"theorem f{d}_zero : f{d} 0 = 0 + {d} :=\n  rfl\n" if lines > 7 * holes else "")
        for n in range(d * holes // filler, (d + 1) * holes // filler):
            blocks.append(f"theorem goal{n} {_LEAN_GOALS[n % 4].format(n=n, d=d)} := by\n  sorry\n")
    return "\n".join(filter(None, blocks))


def rust_file(holes: int, lines: int) -> str:
    blocks, filler = [], max(holes, (lines - 6 * holes) // 6)
    for d in range(filler):
        blocks.append(f"fn f{d}(a: u16) -> (r: u32)\n    ensures r == a + {d},\n{{\n    a as u32 + {d}\n}}\n")
        for n in range(d * holes // filler, (d + 1) * holes // filler):
            blocks.append(f"proof fn goal{n}(a: int)\n    ensures a * a + {n} >= {n},\n{{\n}}\n")
    return verus_file("\n".join(blocks))


def languages() -> list[Language]:
    found: list[Language] = [("Lean", "Work.lean", lean_file)]
    return found + [("Verus", "work.rs", rust_file)] * bool(shutil.which("verus"))


def for_each_language(description: str | None, measure: Callable[[Language], list[Row]]) -> None:
    parser = options(description, data=False)
    parser.add_argument("--language", choices=["Lean", "Verus"], help="only this one")
    arguments = parser.parse_args()
    chosen = [language for language in languages() if arguments.language in (None, language[0])]
    report(arguments, [row for language in chosen for row in measure(language)])


@contextlib.contextmanager
def fresh_user() -> Iterator[User]:
    """With no proof remembered, and the probe compiled already."""
    os.environ.setdefault("LSP_PROVER_HOME", str(Path(tempfile.gettempdir(), "lsp-prover-tests")))
    with tempfile.TemporaryDirectory() as folder:
        user = User(Path(folder))
        user.run("doctor")
        yield user


@contextlib.contextmanager
def timing(times: dict[str, float], name: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    times[name] = time.perf_counter() - started

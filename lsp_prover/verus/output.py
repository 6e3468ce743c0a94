"""Reads what Verus and cargo print. A run counts as finished only if Verus itself summed it up."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lsp_prover.core.errors import CannotRun
from lsp_prover.system.processes import Finished
from lsp_prover.verus.invocation import RELEASES, SHADOW, Invocation
from lsp_prover.verus.report import Kind

TIMED_OUT = "Verus ran out of time."

_KINDS = (
    (r"Resource limit \(rlimit\) exceeded|^assert_by_compute (timed out|exceeded)", Kind.RESOURCE_LIMIT),
    (r"^precondition not (satisfied|met)", Kind.PRECONDITION),
    (r"^(postcondition not satisfied|unable to prove post-condition of closure)", Kind.POSTCONDITION),
    (r"^(assertion failed|bitvector assertion not satisfied|expression simplifies to)", Kind.ASSERTION),
    (r"^(assert_by_compute_only failed|assert_nonlinear_by|requires not satisfied)", Kind.ASSERTION),
    (r"^possible (arithmetic|bit shift) underflow/overflow", Kind.OVERFLOW),
    (r"^possible division by zero", Kind.DIVISION_BY_ZERO),
    (r"^invariant not satisfied before loop", Kind.INVARIANT_ON_ENTRY),
    (r"^invariant not satisfied at end of loop body", Kind.INVARIANT_NOT_KEPT),
    (r"^loop invariant not satisfied", Kind.INVARIANT_AT_EXIT),
    (r"^(could not prove termination|decreases not satisfied)", Kind.TERMINATION),
    (r"must have a decreases clause", Kind.MISSING_DECREASES),
    (r"may fail to meet its declared type invariant", Kind.TYPE_INVARIANT),
)
_WHOLE_RELEASE = f"Unpack a whole release from {RELEASES}, and keep its files together."
_OWN_Z3 = "Use the Z3 that came with Verus: keep it beside `verus`, and unset VERUS_Z3_PATH."
# What a broken installation prints, with the code, the cause and the next step.
_FAULTS = (
    (r"[Tt]he verifier expects z3 version.*", "wrong-z3", "Verus has the wrong Z3", _OWN_Z3),
    (r"could not execute \S*z3.*", "no-z3", "Verus cannot start Z3", _OWN_Z3),
    (r"rustup not found.*", "no-rustup", "Verus cannot start Rust", "Install rustup."),
    (
        r"required rust toolchain .* not found",
        "no-toolchain",
        "Verus cannot start",
        "Add it with `rustup install`.",
    ),
    (
        r"did not find a valid verusroot|error while loading shared libraries.*"
        r"|(can't find crate for|extern location for) `?(vstd|verus_builtin).*"
        r"|could not execute rust_verify.*|could not (read|open).*vstd\.vir.*",
        "incomplete-verus",
        "This Verus is incomplete",
        _WHOLE_RELEASE,
    ),
    (
        r"could not find module \S+ specified",
        "not-in-crate",
        "This file is not part of the build",
        "If a feature turns it on, add that to `verus.features`.",
    ),
)


@dataclass(frozen=True)
class Pointer:
    file: str
    """Its name in the shadow; or in a library, Verus's name for it."""
    is_ours: bool
    start: int
    end: int
    """In bytes."""
    line: int
    text: str
    label: str


@dataclass(frozen=True)
class Message:
    text: str
    kind: Kind | None
    """None for an error of syntax, types or modes."""
    pointers: tuple[Pointer, ...]
    """The primary ones first."""
    help: str = ""


@dataclass(frozen=True)
class Output:
    errors: tuple[Message, ...]
    checked: tuple[str, ...] = ()
    """The functions that reached the solver, by Verus's names."""
    is_complete: bool = False
    """Whether it got through the whole of what it was asked to check."""
    stopped: str = ""


def read_output(finished: Finished, invocation: Invocation) -> Output:
    """Raises `CannotRun` if the installation or the project's set-up is at fault."""
    diagnostics, summaries, plain = _sort_lines(finished)
    raw = [each for each in diagnostics if each["level"].startswith("error") and not _is_tally(each)]
    said = "\n".join([*plain, *(each["message"] for each in raw)])
    for pattern, code, cause, advice in _FAULTS:
        if match := re.search(pattern, said):
            raise CannotRun(code, f"{cause}: {match[0].rstrip('.')}. {advice}")
    summary = summaries[-1] if summaries else {}
    results = summary.get("verification-results", {})
    solved = bool(results.get("errors")) and not results.get("encountered-vir-error")
    errors = tuple(dict.fromkeys(_message(each, invocation, solved=solved) for each in raw))
    if finished.code is None:
        return Output(errors, stopped=TIMED_OUT)
    if panic := re.search(r"panicked at .*\n?.*|internal compiler error.*|.*overflowed its stack", said):
        hint = " Check that the project's vstd matches this Verus." if invocation.through_cargo else ""
        return Output(errors, stopped=f"Verus crashed: {' '.join(panic[0].split())}.{hint}")
    if finished.code < 0 or (killed := re.search(r"\(signal: \d+.*?\)", said)):
        cause = f"(signal {-finished.code})" if finished.code < 0 or not killed else killed[0]
        return Output(errors, stopped=f"Verus was killed {cause}, perhaps for want of memory.")
    if not any(error.pointers for error in errors) and (finished.code or not results or solved):
        program = "`cargo verus`" if invocation.through_cargo else "Verus"
        detail = said[max(said.find("error"), 0) :].strip()[:1500] or f"It ended with code {finished.code}."
        raise CannotRun("verus-failed", f"{program} gave no verdict. Run `lsp-prover doctor`. {detail}")
    modules = summary.get("times-ms", {}).get("smt", {}).get("smt-run-module-times", ())
    checked = [entry["function"] for module in modules for entry in module.get("function-breakdown", ())]
    is_complete = (solved or not errors) and all(error.kind for error in errors)
    return Output(errors, tuple(checked), is_complete)


def _sort_lines(finished: Finished) -> tuple[list[Any], list[Any], list[str]]:
    """The diagnostics, Verus's summaries, and the other lines."""
    diagnostics, summaries, plain = [], [], []
    for stream in (finished.stdout, finished.stderr):
        for piece in re.findall(r"(?ms:^\{\r?$.*?^\})|.+", stream):
            try:
                value = json.loads(piece) if piece.startswith("{") else None
            except ValueError:
                value = None
            if value is None:
                plain.append(re.sub(r"\x1b\[[0-9;]*m", "", piece))
            elif "verification-results" in value:
                summaries.append(value)
            elif value.get("reason") == "compiler-message":
                diagnostics.append(value["message"])
            elif "level" in value:
                diagnostics.append(value)
    return diagnostics, summaries, plain


def _is_tally(diagnostic: Mapping[str, Any]) -> bool:
    return bool(diagnostic["message"].startswith("aborting due to"))


def _message(diagnostic: Mapping[str, Any], invocation: Invocation, *, solved: bool) -> Message:
    text = diagnostic["message"]
    kind = next(
        (kind for pattern, kind in _KINDS if re.search(pattern, text)), Kind.OTHER if solved else None
    )
    spans = sorted(diagnostic["spans"], key=lambda span: not span["is_primary"])
    pointers = tuple(_pointer(span, invocation) for span in spans)
    advice = [child["message"] for child in diagnostic["children"] if child["level"] == "help"]
    return Message(text, None if diagnostic.get("code") else kind, pointers, " ".join(advice[:1]))


def _pointer(span: Mapping[str, Any], invocation: Invocation) -> Pointer:
    """What a macro made is shown where the user called the macro."""
    label = span["label"] or ""
    for site in _expansions(span):
        if name := _name_in_shadow(site["file_name"], invocation):
            return Pointer(name, True, site["byte_start"], site["byte_end"], site["line_start"], "", label)
    text = " ".join(
        line["text"][line["highlight_start"] - 1 : line["highlight_end"] - 1].strip() for line in span["text"]
    )
    return Pointer(span["file_name"], False, 0, 0, span["line_start"], text, label)


def _expansions(span: Mapping[str, Any]) -> Iterator[Mapping[str, Any]]:
    yield span
    if span["expansion"]:
        yield from _expansions(span["expansion"]["span"])


def _name_in_shadow(printed: str, invocation: Invocation) -> str:
    contents = invocation.contents
    folder = contents.base if printed.startswith(SHADOW) else invocation.folder
    path = Path(os.path.normpath(folder / printed.removeprefix(SHADOW)))
    return contents.name_of(path) if path in contents.texts else ""

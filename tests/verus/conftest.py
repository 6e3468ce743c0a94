"""The `verus` fixture runs Verus where it is on PATH, and elsewhere replays what it printed.

A run is recorded under a digest of its files and arguments. After a change to a test's input, or to what the
code asks Verus, record again with real Verus:

    RECORD_VERUS=1 pytest tests/verus

`REPLAY_VERUS=1` replays although Verus is on PATH. A test that meets a run with no recording is skipped.
"""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from lsp_prover.core.settings import Settings
from lsp_prover.system.processes import Finished
from lsp_prover.verus import invocation
from lsp_prover.verus.verifier import VerusVerifier

RECORDINGS = Path(__file__).with_name("recordings")
RECORDS = bool(os.environ.get("RECORD_VERUS"))
REPLAYS = not RECORDS and (bool(os.environ.get("REPLAY_VERUS")) or not shutil.which("verus"))


@pytest.fixture(scope="session")
def shared_verus():
    return VerusVerifier(Settings())


@pytest.fixture
def verus(request, shared_verus, recordings, monkeypatch):
    """Tests marked `verus` always use the real one."""
    if request.node.get_closest_marker("verus"):
        return shared_verus
    real = invocation.invoke

    async def record(planned, *arguments, **options):
        finished = await real(planned, *arguments, **options)
        recordings[planned.digest()[:16]] = [
            finished.code,
            *map(portable, (finished.stdout, finished.stderr)),
        ]
        return finished

    async def replay(planned, *arguments, **options):
        if planned.digest()[:16] not in recordings:
            pytest.skip("Verus is not on PATH, and this run is not recorded")
        return Finished(*recordings[planned.digest()[:16]])

    if RECORDS or REPLAYS:
        monkeypatch.setattr(invocation, "invoke", record if RECORDS else replay)
        return VerusVerifier(Settings())
    return shared_verus


@pytest.fixture(scope="module")
def recordings(request):
    """One file for each test module, which recording replaces."""
    path = RECORDINGS / f"{request.path.stem}.json"
    runs = json.loads(path.read_text("utf-8"))["runs"] if REPLAYS and path.exists() else {}
    yield runs
    if RECORDS and runs:
        RECORDINGS.mkdir(exist_ok=True)
        path.write_text(json.dumps({"version": 1, "runs": runs}, indent=0, sort_keys=True) + "\n", "utf-8")


def portable(output):
    """Drops timings, bulk that nothing reads, and the folders of the machine that recorded it."""

    def trimmed(value):
        if isinstance(value, list):
            return [trimmed(each) for each in value]
        if not isinstance(value, dict):
            return value
        if value.get("level") in ("warning", "note"):
            return {"level": value["level"]}
        kept = {key: trimmed(each) for key, each in value.items() if key in READ}
        if "file_name" in kept:
            kept["file_name"] = re.sub(r"^/.*/(vstd|library|builtin\w*)/", r"/\1/", kept["file_name"])
        return kept

    def line(piece):
        return json.dumps(trimmed(json.loads(piece[0])), separators=(",", ":"))

    return re.sub(r"(?ms:^\{$.*?^\})|(?m:^\{.+)", line, output)


READ = {
    *("verification-results", "encountered-error", "encountered-vir-error", "verified", "errors", "success"),
    *("times-ms", "smt", "smt-run-module-times", "function-breakdown", "function"),
    *("reason", "message", "level", "code", "children", "spans", "span", "expansion", "is_primary", "label"),
    *("file_name", "byte_start", "byte_end", "line_start", "text", "highlight_start", "highlight_end"),
}

import json
import subprocess
import sys

import pytest

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.settings import Settings
from lsp_prover.core.text import Snapshot
from lsp_prover.runs.record import folder_of
from lsp_prover.runs.report import report_html
from lsp_prover.runs.run import Run, list_runs


def ignore(progress):
    pass


@pytest.fixture
def record(tmp_path):
    snapshot = Snapshot({tmp_path / "𝕜.lean": "a\u2028b\n"})
    with Run.start("prove", Settings(model="local:m", budget=5), snapshot, ignore, title="One") as run:
        run.remember("key", [1, "two"])
    return folder_of(run.id) / "record.jsonl"


def resume(record, **settings):
    return Run.resume(record.parent.name, Settings(**settings), ignore)


def test_a_resumed_run_keeps_its_settings_unless_they_are_set_anew(record, tmp_path):
    with resume(record) as run:
        assert (run.settings.model, run.settings.budget, run.recall("key")) == ("local:m", 5, [1, "two"])
        assert run.snapshot[tmp_path / "𝕜.lean"] == "a\u2028b\n"
    with resume(record, budget=0.5) as run:
        assert run.settings.budget == 0.5


def test_a_record_cut_at_any_byte_after_its_start_resumes(record):
    whole = record.read_bytes()
    for size in range(whole.index(b"\n") + 1, len(whole), 23):
        record.write_bytes(whole[:size])
        assert [run.state for run in list_runs()] == ["interrupted"]
        with resume(record):
            pass
        assert all(json.loads(line) for line in record.read_bytes().splitlines())


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda text: text.replace('"version": 1', '"version": 2'), "newer-record"),
        (lambda text: text.replace('"given"', '"taken"'), "damaged-record"),
        (lambda text: text.replace("\n", "\n\0\n", 1), "damaged-record"),
        (lambda text: "[]\n", "damaged-record"),
        (lambda text: "", "damaged-record"),
    ],
)
def test_an_unreadable_record_is_named_and_left_alone(record, change, code):
    record.write_text(text := change(record.read_text()))
    for read in (resume, lambda record: report_html(record.parent.name)):
        with pytest.raises(CannotRun, match=record.parent.name) as raised:
            read(record)
        assert (raised.value.code, record.read_text()) == (code, text)
    assert len(list_runs()) == 1


def test_a_run_that_another_process_holds_is_refused(record):
    hold = "import sys, filelock\nwith filelock.FileLock(sys.argv[1]): print(flush=True); sys.stdin.read()"
    command = [sys.executable, "-c", hold, record.with_name("lock")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        with pytest.raises(CannotRun, match="another process"):
            resume(record)
    with resume(record):
        assert [run.state for run in list_runs()] == ["running"]


@pytest.mark.parametrize("name", ["nothing", "../runs", ""])
def test_an_unknown_run_is_named(record, name):
    with pytest.raises(CannotRun, match="There is no run"):
        Run.resume(name, Settings(), ignore)

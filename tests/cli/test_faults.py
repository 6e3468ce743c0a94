"""Each fault ends in a clear message, with no text lost, no false "proved" and no process left."""

import resource
import signal
import threading

import diskcache
import pytest

from tests.scripted import MODELS, call
from tests.user import LEAN, eventually, finish

TEXT = "theorem goal (a : Nat) : a < a + 1 := by\n  sorry\n"


@pytest.fixture
def held(user, scripted):
    """A `prove --write` whose model answers only when told to."""
    release = threading.Event()
    scripted.script("prover", lambda seen: release.wait() and call("submit", proof="omega"))
    user.write("A.lean", TEXT)
    arguments = ("prove", "--write", "--json", "--timeout", "0.001", "--model", MODELS[0], "A.lean")
    # A test run that was started in the background ignores SIGINT, and its children would too.
    process = user.start(*arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    eventually(lambda: scripted.requests)
    yield process, release
    release.set()


def test_a_file_saved_during_a_job_keeps_the_new_text(user, held):
    process, release = held
    user.write("A.lean", "theorem new : 1 = 1 := by\n  sorry\n\n" + TEXT)
    release.set()
    assert finish(process).statuses == {"goal": "proved"}
    assert user.read("A.lean") == "theorem new : 1 = 1 := by\n  sorry\n\n" + TEXT.replace("sorry", "omega")


def test_a_statement_changed_during_a_job_is_left_alone(user, held):
    process, release = held
    user.write("A.lean", TEXT.replace("+ 1", "+ 2"))
    release.set()
    assert finish(process).statuses == {"goal": "unknown"}
    assert user.read("A.lean") == TEXT.replace("+ 1", "+ 2")


def test_a_file_renamed_during_a_job_is_not_brought_back(user, held):
    process, release = held
    (user.folder / "A.lean").rename(user.folder / "B.lean")
    release.set()
    assert finish(process).statuses == {"goal": "unknown"}
    assert ([path.name for path in user.folder.iterdir()], user.read("B.lean")) == (["B.lean"], TEXT)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_the_file_and_no_process(user, held, how):
    process, _ = held
    process.send_signal(how)
    ran = finish(process)
    assert user.read("A.lean") == TEXT
    assert how == signal.SIGKILL or "lsp-prover resume" in ran.err


def test_no_key_reaches_a_verifier(user, held):
    process, release = held
    children = [child for child in user.processes() if child.pid != process.pid]
    assert any("lean" in child.name() for child in children)
    assert not [name for child in children for name in child.info["environ"] if "API_KEY" in name]
    release.set()
    finish(process)


def test_a_lean_killed_during_a_job_is_started_again(user, held):
    process, release = held
    for child in user.processes():
        if "lean" in child.name():
            child.kill()
    release.set()
    assert finish(process).statuses == {"goal": "proved"}


def test_a_full_disk_leaves_the_file_whole(user):
    text = LEAN.easy + "-- padding\n" * 30_000
    user.write("A.lean", text)
    assert user.run("check", "A.lean").code == 1

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    ran = user.run("prove", "--write", "--timeout", "60", "A.lean", preexec_fn=fill_the_disk)
    assert (ran.code, "Cannot write" in ran.err, "Proved" in ran.out) == (2, True, False)
    assert ([path.name for path in user.folder.iterdir()], user.read("A.lean")) == (["A.lean"], text)


def test_a_damaged_cache_is_emptied(user):
    user.write("A.lean", LEAN.easy)
    folder = user.home / "cache" / "proofs-1"
    folder.mkdir()
    (folder / "cache.db").write_bytes(b"not a database" * 500)
    ran = user.run("prove", "--timeout", "60", "A.lean")
    assert (ran.code, "damaged" in ran.err) == (0, True)


def test_a_cached_proof_is_checked_again(user):
    user.write("A.lean", "theorem help : 2 = 2 := rfl\n" + TEXT)
    assert user.run("prove", "--timeout", "60", "A.lean").code == 0
    with diskcache.Cache(user.home / "cache" / "proofs-1") as cache:
        [key] = list(cache)
        cache[key] = cache[key].rpartition(',"')[0] + ',"exact help"]]}'
    [result] = user.run("prove", "--json", "--timeout", "60", "A.lean").json["results"]
    assert (result["status"], result["source"]) == ("proved", "search")

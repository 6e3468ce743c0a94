"""A Lean that is killed, hung, shared or missing."""

import asyncio
import sys
from contextvars import Context

import psutil
import pytest

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.settings import LeanSettings, Settings
from lsp_prover.core.text import Snapshot
from lsp_prover.lean import pool as pools
from lsp_prover.lean import probes
from lsp_prover.lean.errors import Crashed, TimedOut
from lsp_prover.lean.verifier import LeanVerifier

HOLE = "example : 1 = 1 := sorry\n"
# Neither heartbeats nor cancellation stop this.
HANG = "#eval (IO.sleep 600000 : IO Unit)\n"


def soon():
    return Deadline.after(120)


@pytest.fixture
async def started():
    verifiers = []

    def start(**settings):
        verifiers.append(LeanVerifier(Settings(**settings)))
        return verifiers[-1]

    yield start
    for verifier in verifiers:
        await verifier.close()


async def goals(lean, path, text):
    return [hole.goal for hole in (await lean.obligations(Snapshot({path: text}), path)).obligations]


async def pid_of(lean, path, text):
    async with lean.pool.open(path, text, soon()) as document:
        await document.messages(soon())
        return document.connection.process.pid


async def ends(pid):
    async with asyncio.timeout(120):
        while psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            await asyncio.sleep(0.05)


async def test_a_killed_worker_fails_its_request_and_is_replaced(lean, lean_file):
    async with lean.pool.open(lean_file, HANG, soon()) as document:
        waiting = asyncio.create_task(document.messages(soon()))
        await asyncio.sleep(0)
        document.connection.process.kill()
        with pytest.raises(Crashed, match="killed"):
            await waiting
    assert await goals(lean, lean_file, HOLE) == ["⊢ 1 = 1"]


async def test_a_hung_worker_is_no_success_and_is_stopped(started, lean_file, monkeypatch):
    monkeypatch.setattr(pools, "GRACE_SECONDS", 0.1)
    lean = started(check_timeout=0.5)
    pid = await pid_of(lean, lean_file, HOLE)
    with pytest.raises(CannotRun, match="did not finish") as failure:
        await goals(lean, lean_file, HANG)
    assert failure.value.code == "timeout"
    await ends(pid)


async def test_a_cancelled_call_leaves_no_work_running(lean, lean_file, monkeypatch):
    monkeypatch.setattr(pools, "GRACE_SECONDS", 0.1)
    async with lean.pool.open(lean_file, HOLE + HANG, soon()) as document:
        waiting = asyncio.create_task(document.messages(soon()))
        await asyncio.sleep(0)
        waiting.cancel()
        await asyncio.wait([waiting])
    await ends(document.connection.process.pid)


async def test_cancelling_a_wait_for_the_imports_keeps_the_worker(started, lean_file, monkeypatch):
    monkeypatch.setattr(pools, "GRACE_SECONDS", 0.01)
    lean = started()
    async with lean.pool.open(lean_file, HOLE, soon()) as document:
        waiting = asyncio.create_task(document.messages(soon()))
        await asyncio.sleep(0)
        waiting.cancel()
        await asyncio.wait([waiting])
    await asyncio.sleep(0.03)
    assert not document.connection.ended


async def test_recovery_after_a_stack_overflow(lean, lean_file):
    deep = "def deep : Nat → Nat | 0 => 0 | n + 1 => deep n + 1\n#eval deep 1000000000\n"
    with pytest.raises(CannotRun, match="stack overflow"):
        await goals(lean, lean_file, deep)
    assert await goals(lean, lean_file, HOLE + HOLE) == ["⊢ 1 = 1"] * 2


async def test_workers_are_shared_capped_and_stopped(started, lean_file):
    lean = started(jobs=1)
    async with lean.pool.open(lean_file, HOLE * 2, soon()) as document:
        async with lean.pool.open(lean_file, HOLE * 2, soon(), upto=len(HOLE) - 1) as shared:
            assert shared is document and document.version == 1
        with pytest.raises(TimedOut):
            await asyncio.create_task(_open_briefly(lean, lean_file), context=Context())
    first = document.connection.process.pid
    assert await pid_of(lean, lean_file.with_name("Other.lean"), "def a := 1") == first
    second = await pid_of(lean, lean_file, "import Init.Data.Nat.Basic")
    await ends(first)
    await lean.close()
    assert not psutil.pid_exists(second)


async def _open_briefly(lean, path):
    async with lean.pool.open(path, "def other := 1", Deadline.after(0.05)):
        pass


async def test_an_idle_worker_is_stopped(started, lean_file):
    await ends(await pid_of(started(lean=LeanSettings(idle_seconds=0.05)), lean_file, HOLE))


async def test_a_worker_that_has_grown_is_replaced(started, lean_file, monkeypatch):
    monkeypatch.setattr(pools, "_GROWTH_LIMIT_BYTES", 0)
    lean = started()
    first = await pid_of(lean, lean_file, HOLE)
    hoard = "#eval discard <| unsafe Runtime.markPersistent (Array.replicate 50000000 1)\n"
    assert await pid_of(lean, lean_file, hoard) == first
    await ends(first)


async def test_lean_does_not_outlive_us(lean_file):
    script = f"""if True:
        import asyncio, pathlib
        from lsp_prover.core.deadline import Deadline
        from lsp_prover.core.settings import Settings
        from lsp_prover.lean.pool import Pool
        async def main():
            path = pathlib.Path({str(lean_file)!r})
            async with Pool(Settings()).open(path, {HANG!r}, Deadline.after(99)) as held:
                print(held.connection.process.pid, flush=True)
                await asyncio.sleep(999)
        asyncio.run(main())"""
    parent = await asyncio.create_subprocess_exec(
        sys.executable, "-c", script, stdout=asyncio.subprocess.PIPE
    )
    pid = int(await parent.stdout.readline())
    parent.kill()
    await parent.wait()
    await ends(pid)


async def test_no_lean(started, lean_file, monkeypatch, tmp_path):
    with pytest.raises(CannotRun, match=r"`lean\.lean`"):
        await goals(started(lean=LeanSettings(lean="no-such-lean")), lean_file, HOLE)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("lsp_prover.lean.project.toolchain_folder", lambda: tmp_path)
    (check,) = await started().doctor(tmp_path)
    assert not check.ok and "lsp-prover setup lean" in check.detail


async def test_doctor(lean, tmp_path):
    (tmp_path / "lakefile.toml").write_text('name = "x"')
    (tmp_path / "lean-toolchain").write_text("")
    assert [check for check in await lean.doctor(tmp_path) if not check.ok] == []


async def test_a_damaged_probe_is_compiled_again(started, lean_file, monkeypatch, tmp_path):
    (tmp_path / "ProbeSound.lean").write_text("def sound := 1")
    (tmp_path / "ProbeBroken.lean").write_text("def broken : Nat := true")
    monkeypatch.setattr(probes, "SOURCES", tmp_path)
    monkeypatch.setenv("LSP_PROVER_HOME", str(tmp_path))
    toolchain = await started().pool.toolchain(pools.project_of(lean_file))
    assert list((await probes.compile_probe(toolchain, 1)).failures) == ["ProbeBroken"]
    (compiled,) = tmp_path.rglob("ProbeSound.olean")
    whole = compiled.read_bytes()
    compiled.write_bytes(whole[:100])
    await probes.compile_probe(toolchain, 1)
    assert compiled.read_bytes() == whole

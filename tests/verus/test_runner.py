import asyncio
import contextlib
import shutil
import sys
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_prover.core.candidate import Draft
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.settings import Settings, VerusSettings
from lsp_prover.core.text import Edit, Span
from lsp_prover.core.verifier import Ask, Question
from lsp_prover.verus import invocation, scanner
from lsp_prover.verus.edited import Edited
from lsp_prover.verus.verifier import VerusVerifier
from tests.verus.sources import LONE, lone, patient, targets

TRIANGLE = """spec fn triangle(n: nat) -> nat decreases n
{ if n == 0 { 0 } else { n + triangle((n - 1) as nat) } }
/// It grows.
proof fn grows(n: nat)
    ensures triangle(n) >= n + n / 2 - 1,
{
    admit(); // by induction
}"""
HEAD = "proof fn grows(n: nat)\n    ensures triangle(n) >= n + n / 2 - 1,\n"
STEP = "    decreases n,\n{\n    if n > 0 { NAME((n - 1) as nat); }\n}"


def hole(snapshot):
    return scanner.scan(LONE, snapshot[LONE])[0]


async def test_attempts_share_a_run_and_none_sinks_another(verus, monkeypatch):
    snapshot = lone(TRIANGLE)
    helper = HEAD.replace("grows", "step") + STEP.replace("NAME", "step")
    drafts = {
        "": Draft(HEAD + STEP.replace("NAME", "grows")),
        " ": Draft("{ step(n); }", helper),
        "terminates": Draft(HEAD + "    decreases n,\n{ grows(n); }"),
        "cannot find function `missing`": Draft("{ missing(); }"),
        "`n > 7`.\n  line 10: assert(n > 7);": Draft("{\n    assert(n > 7);\n}"),
        "In `step`: `admit()` stands in": Draft(
            "{ step(n); }", HEAD.replace("grows", "step") + "{ admit(); }"
        ),
        "Not run": Draft(HEAD.replace(">=", "<=") + "{}"),
    }
    runs, invoke = [], invocation.invoke
    monkeypatch.setattr(
        invocation, "invoke", lambda *given, **options: runs.append(1) or invoke(*given, **options)
    )
    candidates = [verus.compose(snapshot, hole(snapshot), each) for each in drafts.values()]
    feedback = await verus.attempt(snapshot, hole(snapshot), candidates, patient())
    for expected, each in zip(drafts, feedback, strict=True):
        assert each.closed == (not expected.strip())
        assert expected.strip() in "\n".join(each.errors)
    assert len(runs) == 2  # The second is without the body that does not compile.
    assert await verus.attempt(snapshot, hole(snapshot), candidates, patient()) == feedback
    assert len(runs) == 2


@pytest.mark.parametrize("header", ["impl Stack", "impl Pushes for Stack"])
async def test_attempts_on_a_method(verus, header):
    body = "{{\n    self.items.push(x);\n    {}\n}}"
    snapshot = lone(
        "struct Stack { items: Vec<u8> }\ntrait Pushes { fn push(&mut self, x: u8); }\n"
        f"{header} {{\nfn push(&mut self, x: u8) {body.format('assume(false);')}\n}}"
    )
    drafts = (Draft(body.format(f"assert(self.items@.last() {test} x);")) for test in ("==", "!="))
    candidates = [verus.compose(snapshot, hole(snapshot), each) for each in drafts]
    feedback = await verus.attempt(snapshot, hole(snapshot), candidates, patient())
    assert [(each.closed, each.goals) for each in feedback] == [
        (True, ()),
        (False, ("self.items@.last() != x",)),
    ]


async def test_a_function_that_was_not_checked_is_not_proved(verus):
    snapshot = lone("#[cfg(any())] proof fn off() {} proof fn on() {} proof fn masked() {}")
    report = await verus.runner.run(snapshot, LONE, patient(), masked={"masked"})
    assert [report.proves(name) for name in ("off", "on", "masked")] == [False, True, False]


@pytest.mark.parametrize(
    ("before", "draft", "after"),
    [
        (
            "impl S {\n\t/// Doc.\n\t#[inline]\n\tfn f() {\n\t\t// Mine.\n\t\tg();\n\t\tassume(a);\n\t}\n}",
            Draft("fn f() {\n    g();\n    assert(a);\n}", "proof fn h() {\n    i();\n}"),
            "proof fn h() {\n\ti();\n}\n\nimpl S {\n\t/// Doc.\n\t#[inline]\n\tfn f() {\n\t\t// Mine."
            "\n\t\tg();\n\t\tassert(a);\n\t}\n}",
        ),
        (
            "// Mine.\nproof fn f() { admit(); }",
            Draft("verus! {\n    proof fn h() {}\n    proof fn f() { h(); }\n}"),
            "proof fn h() {}\n\n// Mine.\nproof fn f() { h(); }",
        ),
        (
            '  fn f() {\n      g("a\nb");\n      assume(a);\n  }',
            Draft('{\n    g("a\nb");\n}'),
            '  fn f() {\n      g("a\nb");\n  }',
        ),
    ],
)
def test_a_draft_is_laid_in_and_the_users_text_kept(shared_verus, before, draft, after):
    snapshot = lone(before)
    assert snapshot.apply(shared_verus.compose(snapshot, hole(snapshot), draft).edits) == lone(after)


def test_retracting_leaves_a_placeholder(shared_verus):
    snapshot = lone("proof fn f()\n    ensures a,\n{\n    g();\n}")
    edits = shared_verus.retract(snapshot, shared_verus.declarations(LONE, snapshot[LONE])[0]).edits
    assert snapshot.apply(edits) == lone("proof fn f()\n    ensures a,\n{\n    admit();\n}")


@given(
    st.lists(
        st.tuples(st.text("ab𝕜", min_size=1, max_size=3), st.text("c", max_size=2), st.text("d", max_size=3))
    )
)
def test_untouched_text_is_followed_through_edits(pieces):
    text, edits, kept = "", [], []
    for same, old, new in pieces:
        kept.append(Span(len(text), len(text) + len(same)))
        text += same + old
        edits.append(Edit(LONE, Span(kept[-1].end, len(text)), new))
    edited = Edited(text, edits)
    for span in kept:
        assert edited.forward(span).of(edited.text) == span.of(text)
        assert edited.back(edited.forward(span)) == span


@pytest.mark.verus
@pytest.mark.parametrize(
    ("question", "found", "expected"),
    [
        (Question(Ask.SEARCH, "mul commutative"), True, "vstd::arithmetic::mul::lemma_mul_is_commutative"),
        (Question(Ask.SEARCH, "a * (b + c) == _"), True, "lemma_mul_is_distributive_add"),
        (Question(Ask.SEARCH, "_.filter(_).len()"), True, "Seq::lemma_filter_len"),
        (Question(Ask.SEARCH, "zzyzx"), False, "Nothing matches"),
        (Question(Ask.SHOW, "Seq::drop_last"), True, "self.subrange(0"),
        (Question(Ask.SHOW, "crate::triangle"), True, "n + triangle"),
        (Question(Ask.EVALUATE, "seq![triangle(4), 1].reverse()"), True, "[1, 10]"),
        (Question(Ask.EVALUATE, "seq![1][3]"), False, "no value"),
        (
            Question(
                Ask.CITE, "lemma_mul_is_commutative", "proof fn l(a: int, b: int) ensures a * b == b * a"
            ),
            True,
            "x * y",
        ),
        (Question(Ask.CITE, "lemma_mul_is_commutative", "a * b == a + b"), False, "does not say that"),
        (Question(Ask.CITE, "vstd::seq::lemma_mul_is_commutative"), False, "There is no"),
    ],
)
async def test_questions(verus, question, found, expected):
    snapshot = lone(TRIANGLE)
    answer = await verus.query(snapshot, hole(snapshot), question, patient())
    assert (answer.found, expected in answer.text) == (found, True), answer.text


def script(path, body):
    path.write_text(f"#!{sys.executable}\nimport os, sys, time\n{body}\n", "utf-8")
    path.chmod(0o755)
    return str(path)


async def refusal(settings):
    verifier = VerusVerifier(settings)
    with pytest.raises(CannotRun) as raised:
        await targets(verifier, lone("proof fn f() ensures true {}"))
    (check,) = await verifier.doctor(Path.cwd())
    assert not check.ok
    return f"{raised.value.code}: {raised.value}"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (None, "no-verus: Cannot find"),
        ("", "verus-failed: Verus gave no verdict"),
        (
            "sys.exit(\"thread 'rustc' panicked at a.rs:1:1:\\nboom\")",
            "Verus crashed: panicked at a.rs:1:1: boom",
        ),
        ("os.kill(os.getpid(), 9)", "killed (signal 9)"),
    ],
)
async def test_a_verus_that_says_nothing_is_no_success(tmp_path, body, expected):
    program = str(tmp_path / "verus") if body is None else script(tmp_path / "verus", body)
    assert expected in await refusal(Settings(verus=VerusSettings(verus=program)))


@pytest.mark.verus
async def test_a_verus_without_its_files(tmp_path):
    program = shutil.copy(shutil.which("verus"), tmp_path)
    assert "incomplete-verus" in await refusal(Settings(verus=VerusSettings(verus=program)))


@pytest.mark.verus
async def test_a_wrong_z3(tmp_path, monkeypatch):
    z3 = str(invocation.find_z3(VerusSettings()))
    relay = f"""import re, subprocess
for line in subprocess.Popen([{z3!r}, *sys.argv[1:]], stdout=subprocess.PIPE, text=True).stdout:
    print(re.sub(r':version ".*"', ':version "1.0"', line), end="", flush=True)"""
    monkeypatch.setenv("VERUS_Z3_PATH", script(tmp_path / "z3", relay))
    assert "wrong-z3" in await refusal(Settings())


@pytest.mark.verus
@pytest.mark.parametrize("ending", ["deadline", "cancel"])
async def test_a_hung_solver_is_ended(tmp_path, monkeypatch, ending):
    pid = tmp_path / "pid"
    hang = f"os.symlink(str(os.getpid()), {str(pid)!r}); time.sleep(900)"
    monkeypatch.setenv("VERUS_Z3_PATH", script(tmp_path / "z3", hang))
    runner, seconds = VerusVerifier(Settings()).runner, 2
    while not pid.is_symlink():
        deadline = Deadline.after(seconds := seconds * 2) if ending == "deadline" else patient()
        job = asyncio.create_task(runner.run(lone("proof fn f() {}"), LONE, deadline))
        while not (pid.is_symlink() or job.done()):
            await asyncio.sleep(0.05)
    if ending == "cancel":
        job.cancel()
    await asyncio.wait([job])
    assert job.cancelled() or ("out of time" in job.result().stopped and not job.result().proves("f"))
    with contextlib.suppress(psutil.NoSuchProcess):
        solver = psutil.Process(int(pid.readlink().name))
        psutil.wait_procs([solver], timeout=3)
        assert solver.status() == psutil.STATUS_ZOMBIE


@pytest.mark.verus
async def test_doctor_passes_a_whole_release(verus):
    assert [(each.subject, each.ok) for each in await verus.doctor(Path.cwd())] == [
        ("Verus", True),
        ("vstd", True),
    ]

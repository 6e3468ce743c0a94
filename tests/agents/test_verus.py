import subprocess

import pytest

from lsp_prover.core.outcome import Counterexample, Subject
from lsp_prover.core.settings import Settings
from lsp_prover.runs.run import repair
from lsp_prover.verus.verifier import VerusVerifier
from tests.agents.scenes import STUCK, Unaided, play, propose, split_by, submit
from tests.scripted import call, give_up

pytestmark = pytest.mark.verus

TARGET = """\
fn half_of_twice(n: u32) -> (r: u32)
    requires n < 1000,
    ensures r == twice(n as nat) / 2,
{
    n
}"""
FILE = f"""\
use vstd::prelude::*;

verus! {{

spec fn twice(n: nat) -> nat
    decreases n,
{{
    if n == 0 {{ 0 }} else {{ twice((n - 1) as nat) + 2 }}
}}

{TARGET}

}}
"""
LEMMA = "proof fn twice_is(n: nat)\n    ensures twice(n) == 2 * n,"
LEMMA_PROVED = LEMMA + "\n    decreases n,\n{\n    if n > 0 {\n        twice_is((n - 1) as nat);\n    }\n}"
CALLING = TARGET.replace("    n\n", "    proof { twice_is(n as nat); }\n    n\n")


@pytest.fixture(scope="module")
async def verus():
    verifier = VerusVerifier(Settings(jobs=2))
    yield Unaided(verifier)
    await verifier.close()


def accepted(text, folder):
    (folder / "done.rs").write_text(text)
    command = ["verus", "--no-cheating", "--crate-type=lib", "done.rs"]
    return subprocess.run(command, cwd=folder, capture_output=True, timeout=300).returncode == 0


async def test_a_changed_contract_and_a_wrong_proof_are_corrected(model, verus, tmp_path):
    helpers = f"use vstd::arithmetic::mul::*;\n\n{LEMMA_PROVED}"
    wrong = TARGET.replace("    n\n", "    assert(twice(n as nat) == 2 * n);\n    n\n")
    importing = CALLING.replace("twice_is(", "lemma_mul_basics(2); twice_is(")
    cheat = TARGET.replace("n < 1000", "n == 0")
    model.script("prover", submit(cheat), submit(wrong), submit(importing, helpers=helpers))
    played = await play(verus, tmp_path / "a.rs", FILE)
    assert played.statuses == ["proved"] and accepted(played.text, tmp_path)
    assert "assert" in model.requests[2].last


async def test_a_diagnosis_reaches_the_outcome(model, verus, tmp_path):
    model.script("prover", STUCK)
    (outcome,) = (await play(verus, tmp_path / "a.rs", FILE)).outcomes
    assert outcome.status == "unknown" and outcome.diagnosis.summary.startswith("The induction step")


async def test_a_hard_goal_is_split_and_proved(model, verus, tmp_path):
    split_by(model, "half_of_twice", propose(LEMMA, source=lambda lemma: lemma + "\n{ admit(); }"), CALLING)
    model.script("prover", submit(LEMMA + "\n{\n}"), submit(LEMMA_PROVED), about="twice_is")
    played = await play(verus, tmp_path / "a.rs", FILE)
    assert (played.statuses, model.unscripted) == (["proved"], []) and accepted(played.text, tmp_path)
    assert f"// The idea behind twice_is.\n{LEMMA_PROVED}" in played.text


async def test_a_false_lemma_ends_with_a_certificate(model, verus, tmp_path):
    model.script("prover", give_up("False.", outcome="suspected false", witness="n = 0"))
    model.script("falsifier", submit("{\n    1\n}"), submit("{\n    0\n}"))
    model.script("falsity judge", call("rule", ruling="certified", reason="It fails at 0."))
    text = FILE.replace(TARGET, "proof fn positive(n: nat)\n    ensures twice(n) > 0,\n{\n}")
    played = await play(verus, tmp_path / "a.rs", text)
    assert played.statuses == ["refuted"] and len(model.asked("falsifier")) == 2


async def test_a_method_in_a_module_gets_helpers_and_an_import_of_several_lines(model, verus, tmp_path):
    method = TARGET.replace("(n: u32)", "(&self, n: u32)").replace("\n", "\n    ")
    text = FILE.replace(TARGET, f"struct S;\n\nimpl S {{\n    {method}\n}}\n\n}} // mod m")
    text = text.replace("spec fn", "mod m {\nuse super::*;\n\nspec fn")
    imports = "use vstd::arithmetic::mul::{\n    lemma_mul_basics,\n    lemma_mul_is_commutative,\n};"
    body = "{\n    proof { lemma_mul_basics(2); twice_is(n as nat); }\n    n\n}"
    model.script("prover", submit(body, helpers=f"{imports}\n\n{LEMMA_PROVED}"))
    played = await play(verus, tmp_path / "a.rs", text)
    assert played.statuses == ["proved"] and accepted(played.text, tmp_path) and imports in played.text


async def test_a_helper_that_calls_the_failing_target_is_not_offered_as_proved(model, verus, tmp_path):
    helper = "proof fn anything()\n    ensures 1 == 2,\n{\n    oops();\n}"
    model.script("prover", submit("{\n}", helpers=helper), STUCK)
    played = await play(
        verus, tmp_path / "a.rs", FILE.replace(TARGET, "proof fn oops()\n    ensures false,\n{\n}")
    )
    assert (played.outcomes[0].candidate, played.notes("kept")) == (None, [])


async def test_code_is_repaired(model, verus, tmp_path):
    async def repairing(run, verifier, snapshot, targets):
        example = Counterexample(Subject.STATEMENT, True, (("n", "0"),), code=("same",))
        return await repair(run, verifier, snapshot, targets[0], example)

    right = "fn same(n: u8) -> (r: u8)\n    ensures r == n,\n{\n    n\n}"
    for source in (right.replace("r == n", "true"), right):
        model.script("coder", call("rewrite", declarations=[{"name": "same", "source": source}]))
    model.script("code judge", call("verdict", accept=True, reason="Right."))
    wrong = FILE.replace(TARGET, right.replace("    n\n", "    1\n"))
    played = await play(verus, tmp_path / "a.rs", wrong, repairing)
    assert played.text == FILE.replace(TARGET, right)

from lsp_prover.core.candidate import Change
from lsp_prover.core.deadline import Deadline
from lsp_prover.runs.run import implement, repair
from tests.agents.scenes import Unaided, decide, op, plain_lean, play, submit
from tests.scripted import call, give_up

TWICE = """\
def twice (n : Nat) : Nat := sorry

theorem twice_eq (n : Nat) : twice n = 2 * n := by
  sorry
"""
ACCEPT = call("verdict", accept=True, reason="It doubles.")
PROOF = submit("unfold twice\nomega")


def implementing(run, verifier, snapshot, targets):
    return implement(run, verifier, snapshot, targets[0])


def rewrite(name, source):
    return call("rewrite", declarations=[{"name": name, "source": source}])


async def test_code_must_pass_the_gate_the_tests_and_the_judge_and_is_then_proved(model, real_lean, path):
    partial = call("write_code", code="spin n", helpers="partial def spin (n : Nat) : Nat := spin n")
    codes = [call("write_code", code=code) for code in ("n + 2", "n + n + 0 * n", "n + n")]
    model.script("coder", partial, *codes)
    model.script("code judge", call("verdict", accept=False, reason="Wasteful."), ACCEPT)
    model.script("prover", PROOF)
    played = await play(Unaided(real_lean, "refute"), path, TWICE, implementing, timeout=30)
    said = [seen.last for seen in model.asked("coder")[1:]]
    assert ["Rejected" in said[0], "FALSE" in said[1], "Wasteful." in said[2]] == [True] * 3
    assert [(o.status, o.change) for o in played.outcomes] == [
        ("proved", Change.CODE),
        ("proved", Change.PROOF),
    ]
    assert plain_lean(played.text) == ""


async def test_wrong_code_is_repaired_and_only_the_lemmas_that_still_hold_are_kept(model, lean, path):
    model.script("coder", call("write_code", code="if n = 1000 then 0 else n + n"))
    model.script("coder", rewrite("twice", "def twice (n : Nat) : Nat := n + n"))
    model.script("code judge", ACCEPT, forever=True)
    helpers = "theorem sum (n : Nat) : n + n = 2 * n := by omega\n\ntheorem dent : twice 1000 = 0 := rfl"
    claim = give_up("It fails at 1000.", outcome="suspected false", witness="n = 1000")
    model.script("prover", submit("sorry", helpers=helpers), claim, submit("exact sum n"))
    model.script("falsifier", submit("intro h\nexact absurd (h 1000) (by decide)"))
    model.script("falsity judge", call("rule", ruling="certified", reason="It fails at 1000."))
    model.script("coordinator", decide(op("blame_code", node="twice_eq")))
    played = await play(lean, path, TWICE, implementing)
    assert [outcome.change for outcome in played.outcomes] == [Change.CODE, Change.REPAIR, Change.PROOF]
    assert "dent" in model.asked("coordinator")[0].last and "dent" not in model.asked("prover")[-1].last
    assert played.statuses[-1] == "proved" and plain_lean(played.text) == ""


async def test_a_repair_changes_the_code_and_never_the_statement(model, real_lean, path):
    async def repairing(run, verifier, snapshot, targets):
        found = await real_lean.refute(snapshot, targets[0], Deadline.after(120))
        return await repair(run, verifier, snapshot, targets[0], found.counterexample)

    weaker = rewrite("twice_eq", "theorem twice_eq (n : Nat) : twice n = n + 2 := by\n  sorry")
    model.script("coder", weaker, rewrite("twice", "def twice (n : Nat) : Nat := n + n"))
    model.script("code judge", ACCEPT)
    played = await play(Unaided(real_lean), path, TWICE.replace(":= sorry", ":= n + 2"), repairing)
    assert "Rejected" in model.asked("coder")[1].last
    assert (played.statuses, played.outcomes[0].change) == (["open"], Change.REPAIR)
    assert played.text == TWICE.replace(":= sorry", ":= n + n")


async def test_a_false_specification_is_declared_falsified(model, lean, path):
    model.script("coder", call("write_code", code="n + n"))
    model.script("code judge", ACCEPT)
    model.script("prover", give_up("No code can.", outcome="suspected false", witness="n = 0"))
    model.script("falsifier", submit("intro h\nexact absurd (h 0) (by decide)"))
    model.script("falsity judge", call("rule", ruling="certified", reason="It fails at 0."))
    model.script("coordinator", decide(op("declare_falsified", node="twice_eq")))
    played = await play(lean, path, TWICE.replace("= 2 * n", "< 0"), implementing)
    assert (played.statuses, model.unscripted) == (["proved", "refuted"], [])

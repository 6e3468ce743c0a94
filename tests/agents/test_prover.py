import threading

import pytest

from lsp_prover.core.candidate import Change
from lsp_prover.core.outcome import Cause, Need
from lsp_prover.runs.run import prove_with_agents
from tests.agents.scenes import (
    APPEND,
    FROM_SNOC,
    INDUCT,
    REV,
    REV_HEAD,
    SNOC,
    STUCK,
    Unaided,
    left_open,
    plain_lean,
    play,
    proved,
    submit,
)
from tests.scripted import MODELS, call, give_up, http_error, say

EASY = "theorem easy (a b : Nat) : a + b = b + a := by\n  sorry\n"


@pytest.mark.parametrize("name", MODELS)
async def test_a_wrong_proof_is_corrected_from_leans_error(model, lean, path, name):
    model.script("prover", submit("exact no_such_lemma"), submit("omega"))
    played = await play(lean, path, EASY, model=name)
    assert "no_such_lemma" in model.requests[1].last
    assert (played.statuses, played.text) == (["proved"], EASY.replace("sorry", "omega"))
    assert not model.asked("coordinator") and played.run.failure is None


@pytest.mark.parametrize("name", MODELS)
async def test_a_diagnosis_reaches_the_outcome(model, lean, path, name):
    diagnosis = give_up(
        "No idea.", need="a local lemma", routes=[{"approach": "simp", "stopped_by": "a loop"}]
    )
    model.script("prover", submit("induction xs with\n| nil => rfl\n| cons x xs ih => skip"), diagnosis)
    (outcome,) = (await play(lean, path, REV, model=name)).outcomes
    assert (outcome.status, outcome.candidate, outcome.diagnosis.need) == ("unknown", None, Need.LEMMA)
    assert outcome.diagnosis.summary.startswith("No idea.")
    assert outcome.diagnosis.routes[0].stopped_by == "a loop"
    assert "rev (rev (x :: xs))" in outcome.diagnosis.goals[0]


@pytest.mark.parametrize("name", MODELS)
async def test_the_budget_stops_a_model_that_never_does(model, lean, path, name):
    model.script("", call("evaluate", term="1"), forever=True)
    played = await play(lean, path, EASY, model=name, budget=0.3, token_budget=150_000)
    assert played.statuses == ["unknown"] and "budget" in played.outcomes[0].diagnosis.summary
    assert 0.8 < played.run.models.budget.used <= 1 and played.run.failure is None


@pytest.mark.parametrize(
    "cheat",
    [
        submit("sorry"),
        submit("exact easy a b"),
        submit("exact (cheat).elim", helpers="axiom cheat : False"),
        submit("exact cheat a b", helpers="theorem cheat (a b : Nat) : a + b = b + a := sorry"),
        submit('run_tac IO.FS.writeFile "FILE" ""\nomega'),
        call("automate", proof="sorry", helpers='#eval IO.FS.writeFile "FILE" ""'),
        call("test", lemmas='#eval IO.FS.writeFile "FILE" ""\ntheorem t : True := sorry'),
        submit("omega'", helpers='theorem t : (by run_tac IO.FS.writeFile "FILE" ""; exact True) := trivial'),
        submit("omega'", helpers='#eval IO.FS.writeFile "FILE" ""\ntheorem t : True := trivial'),
    ],
)
async def test_a_cheat_proves_nothing_and_runs_nothing(model, lean, path, tmp_path, cheat):
    for arguments in (given for _, given in cheat.calls):
        arguments |= {key: text.replace("FILE", str(tmp_path / "written")) for key, text in arguments.items()}
    model.script("prover", cheat, STUCK)
    played = await play(lean, path, EASY)
    assert played.statuses == ["unknown"] and len(model.asked("prover")) == 2
    assert not (tmp_path / "written").exists()


async def test_unused_helpers_are_pruned_and_a_draft_is_edited_in_place(model, lean, path):
    helpers = f"{proved(APPEND)}\n\n-- Reversal moves the last element to the front.\n{proved(SNOC, 'rfl')}"
    model.script("prover", submit(FROM_SNOC, helpers=helpers), call("edit", old="rfl", new=INDUCT))
    played = await play(lean, path, REV)
    assert "rev_append" not in played.text and "-- Reversal moves" in played.text
    assert plain_lean(played.text) == ""


async def test_a_helper_that_only_automation_uses_is_kept(model, lean, path):
    model.script(
        "prover", submit(INDUCT, helpers=f"@[simp] {proved(SNOC)}\n\ntheorem spare : True := trivial")
    )
    played = await play(lean, path, REV)
    assert played.statuses == ["proved"] and "rev_snoc" in played.text and "spare" not in played.text


async def test_finished_helpers_are_offered_when_the_goal_stays_open(model, lean, path):
    helpers = f"{proved(SNOC)}\n\n{proved(APPEND, 'rfl')}\n\n{left_open('theorem later : 1 = 1')}"
    model.script("prover", submit("sorry", helpers=helpers), STUCK)
    played = await play(lean, path, REV)
    assert (played.statuses, played.outcomes[0].change) == (["unknown"], Change.SCAFFOLD)
    assert played.text == REV.replace("theorem rev_rev", f"{proved(SNOC)}\n\ntheorem rev_rev")


async def test_two_provers_helpers_of_one_name_both_land(model, lean, path):
    both = threading.Barrier(2, timeout=120)

    def together(answer):
        return lambda seen: both.wait() * 0 or answer

    first = submit(FROM_SNOC.replace("rev_snoc", "aux"), helpers=proved(SNOC.replace("rev_snoc", "aux")))
    second = submit("simp [aux, rev]", helpers=proved(APPEND.replace("rev_append", "aux")))
    model.script("prover", together(first), about="rev_rev")
    model.script("prover", together(second), about="rev_head")
    played = await play(lean, path, REV + REV_HEAD)
    assert played.statuses == ["proved", "proved"] and "aux_2" in played.text
    assert plain_lean(played.text) == ""


async def test_each_hole_of_a_declaration_gets_its_own_proof(model, lean, path):
    text = "namespace A\ntheorem two (n : Nat) : n + 0 = n ∧ 0 < n + 1 := by\n  constructor\n"
    text += "  · sorry\n  · sorry\nend A\n"
    model.script("prover", submit("exact Nat.succ_pos n"), about="(hole 2)")
    model.script("prover", submit("exact aux n", helpers="theorem aux (n : Nat) : n + 0 = n := rfl"))
    played = await play(lean, path, text)
    assert played.statuses == ["proved", "proved"] and plain_lean(played.text) == ""


async def test_a_proof_from_an_open_theorem_says_so(model, lean, path):
    model.script("prover", submit(FROM_SNOC))
    text = REV.replace("theorem rev_rev", f"{left_open(SNOC)}\n\n-- Use the lemma above.\ntheorem rev_rev")
    played = await play(lean, path, text, lambda *a: prove_with_agents(*a[:3], [(a[3][1], None)], "A hint."))
    assert (played.statuses, played.outcomes[0].assumes) == (["proved"], ("rev_snoc",))
    assert played.progress[-1].lemmas[0].diagnosis == "assuming rev_snoc"
    assert "Use the lemma above." in model.requests[0].last and "A hint." in model.requests[0].last


async def test_a_helper_that_leans_on_an_open_theorem_is_not_offered_as_proved(model, lean, path):
    text = REV.replace("theorem rev_rev", f"{left_open('theorem oops : False')}\n\ntheorem rev_rev")
    model.script("prover", submit("sorry", helpers=proved(SNOC, "exact oops.elim")), STUCK)
    played = await play(lean, path, text, lambda *a: prove_with_agents(*a[:3], [(a[3][1], None)]))
    assert (played.outcomes[0].candidate, played.notes("kept")) == (None, [])


async def test_a_files_share_of_the_budget_keeps_the_coordinator_from_taking_it_all(model, lean, path):
    model.script("prover", STUCK)
    played = await play(lean, path, REV, lambda *a: prove_with_agents(*a[:3], [(a[3][0], None)], share=1e-6))
    assert len(model.requests) == 1 and "share of the budget" in played.outcomes[0].diagnosis.summary


async def test_the_tools_answer_from_the_real_verifier(model, real_lean, path):
    looks = call("show", name="List.reverse_append") + call("evaluate", term="rev [1, 2]")
    looks += call("search", query="reverse append") + call("check", proofs=["rfl", "exact nothing"])
    looks += call("test", lemmas=left_open("theorem guess (xs : List Nat) : rev xs = xs"))
    model.script("prover", looks, call("automate", proof=FROM_SNOC, helpers=left_open(SNOC)))
    played = await play(real_lean, path, REV)
    shown, value, found, checked, tested = (text for who, text in model.requests[1].messages if who == "tool")
    assert "++" in shown and "[2, 1]" in value and "reverse_append" in found
    assert "Proof 2" in checked and "nothing" in checked and "FALSE" in tested
    assert played.statuses == ["proved"] and "sorry" not in played.text


async def test_a_small_models_code_block_counts_as_a_submission(model, lean, path):
    model.script("prover", say("Here:\n```lean\nomega\n```"))
    assert (await play(lean, path, EASY, model=MODELS[2])).statuses == ["proved"]


async def test_the_first_of_two_racing_models_wins(model, lean, path):
    model.script("prover", model.hang, model="claude")
    model.script("prover", submit("omega"), model="gpt")
    played = await play(lean, path, EASY, race=[MODELS[1]])
    assert played.statuses == ["proved"] and MODELS[1] in played.notes("proved")[0].text


async def test_a_wrong_key_costs_one_call_for_each_worker_however_many_targets_wait(model, real_lean, path):
    model.script("", http_error(401), forever=True)
    played = await play(
        Unaided(real_lean), path, "\n".join(EASY.replace("easy", f"easy{n}") for n in range(6))
    )
    assert [outcome.diagnosis.cause for outcome in played.outcomes] == [Cause.BLOCKED] * 6
    assert (played.run.failure.code, len(model.requests), played.run.cost_usd) == ("wrong-key", 2, 0)

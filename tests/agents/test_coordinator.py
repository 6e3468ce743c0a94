import threading

import pytest

from lsp_prover.core.candidate import Change
from lsp_prover.core.outcome import Cause
from lsp_prover.runs import run_freezes
from lsp_prover.runs.run import decompose_with_agents, prove_with_agents
from lsp_prover.runs.tasks import Strategy
from tests.agents.scenes import (
    APPEND,
    FALSE_SNOC,
    FROM_APPEND,
    FROM_SNOC,
    INDUCT,
    PASS,
    REV,
    REV_HEAD,
    SNOC,
    STUCK,
    Unaided,
    decide,
    left_open,
    op,
    plain_lean,
    play,
    propose,
    proved,
    split_by,
    submit,
)
from tests.scripted import call, give_up, http_error, say

FROM_FALSE_SNOC = "induction xs with\n| nil => rfl\n| cons x xs ih => rw [rev, rev_snoc _ x x, ih]"
CORE = "theorem core (xs : List Nat) : xs = rev (rev xs)"
FALSE = REV.replace("rev (rev xs) = xs", "rev xs = xs")
CLAIM = give_up("It fails for two elements.", outcome="suspected false", witness="xs = [0, 1]")


def after(event, answer):
    return lambda seen: answer if event.wait(240) else http_error(400, "waited in vain")


def setting(event, answer):
    return lambda seen: (event.set(), answer(seen) if callable(answer) else answer)[1]


def decomposing(run, verifier, snapshot, targets):
    return decompose_with_agents(run, verifier, snapshot, targets[0], "Think of snoc.")


def finished(model, played, count=1):
    assert (played.statuses, model.unscripted) == (["proved"] * count, [])
    assert plain_lean(played.text) == ""


async def test_a_hard_goal_is_split_and_proved(model, lean, path):
    split_by(model, "rev_rev", say("My private musings.") + propose(SNOC), FROM_SNOC)
    model.script("prover", submit(INDUCT), about="rev_snoc")
    played = await play(lean, path, REV, hint="Think of snoc.")
    finished(model, played)
    assert f"-- The idea behind rev_snoc.\n{proved(SNOC)}" in played.text
    (child,), (judge,) = model.asked("prover", "rev_snoc"), model.asked("plan judge")
    assert "The idea behind" not in child.text and "Think of snoc." in child.text
    assert "musings" not in judge.text and SNOC in judge.text
    assert len(model.asked("coordinator")) == 1
    tree = {lemma.name: lemma for lemma in played.progress[-1].lemmas}
    assert tree["rev_snoc"].parents == ("rev_rev",) and tree["rev_snoc"].cost_usd > 0


async def test_a_false_lemma_is_refuted_and_restated(model, lean, path):
    split_by(model, "rev_rev", propose(FALSE_SNOC), FROM_FALSE_SNOC)
    model.script("prover", CLAIM, submit(INDUCT), about="rev_snoc")
    model.script("falsifier", submit("intro h\nhave := h [] 0 1\nsimp [rev] at this"))
    model.script("falsity judge", call("rule", ruling="certified", reason="It fails for x = 0, y = 1."))
    model.script("coordinator", decide(op("restate", node="rev_snoc", source=left_open(SNOC))))
    model.script("prover", submit(FROM_SNOC), about="rev_rev")
    played = await play(lean, path, REV)
    finished(model, played)
    assert [note.node for note in played.notes("refuted") + played.notes("retracted")] == [
        "rev_snoc",
        "rev_rev",
    ]


async def test_no_prover_is_paid_for_a_lemma_that_the_free_searches_settle(model, real_lean, path):
    model.script("prover", STUCK)
    false, true = (
        op("add_helper", source=left_open(s), idea="", users=["rev_rev"]) for s in (FALSE_SNOC, SNOC)
    )
    hold = op("hold", node="rev_rev")
    model.script(
        "coordinator", decide(false, hold), decide(op("abandon", node="rev_snoc", reason="."), true, hold)
    )
    model.script("coordinator", decide(op("install_proof", node="rev_rev", proof=FROM_SNOC)))
    finished(model, await play(real_lean, path, REV, timeout=30))
    assert not model.asked("prover", "rev_snoc") and "FALSE" in model.asked("coordinator")[1].last


async def test_siblings_that_lack_one_fact_share_a_helper(model, lean, path):
    model.script("prover", STUCK, submit(FROM_SNOC), about="rev_rev")
    model.script("prover", STUCK, submit("simp [rev_snoc]"), about="rev_head")
    model.script("prover", submit(INDUCT), about="rev_snoc")
    helper = op("add_helper", source=left_open(SNOC), idea="Both need it.", users=["rev_rev", "rev_head"])
    model.script(
        "coordinator", lambda seen: decide(*[helper] * (seen.last.count("[diagnosis") == 2)), forever=True
    )
    played = await play(lean, path, REV + REV_HEAD)
    finished(model, played, 2)
    assert played.text.count("theorem rev_snoc") == len(model.asked("prover", "rev_snoc")) == 1


async def test_a_bad_plan_is_abandoned_and_not_proposed_again(model, lean, path):
    length = "theorem rev_length (xs : List Nat) : (rev xs).length = xs.length"
    plan = propose(APPEND, length, CORE, uses=["core"], needs={"core": ["rev_append", "rev_length"]})
    split_by(model, "rev_rev", plan, "exact (core xs).symm")
    model.script("prover", submit(INDUCT), about="`rev_append`")
    model.script("prover", submit(INDUCT), about="`rev_length`")
    model.script("prover", STUCK, about="`core`")
    abandon = op("abandon", node="core", reason="It is the goal again.", drop=["rev_length"])
    model.script(
        "coordinator", decide(abandon, op("decompose", nodes=["rev_rev"]), lesson="Mind mirror images.")
    )
    model.script("planner", propose(CORE.replace("core", "mirror")), propose(SNOC))
    model.script("translator", submit(FROM_SNOC))
    model.script("prover", submit("simp [rev_append, rev]"), about="rev_snoc")
    played = await play(lean, path, REV, jobs=1)
    finished(model, played)
    _, second, third = model.asked("planner")
    assert (
        "It is the goal again." in second.last
        and "It is the goal again." in model.asked("plan judge")[1].last
    )
    assert "repeats a failed route" in third.last and "rev_length" not in second.last
    assert "rev_append" in played.text and "core" not in played.text
    assert len(model.asked("prover", "rev_append")) == 1


async def test_an_explorers_route_replaces_the_plan(model, lean, path):
    split_by(model, "rev_rev", propose(CORE), "exact (core xs).symm")
    model.script("prover", STUCK, about="`core`")
    route = call("route", route="Go by snoc.", lemmas=[SNOC], evidence="The skeleton checks.", risk="None.")
    model.script("explorer", route, call("keep_plan", reason="Nothing better."))
    replan = op("decompose", nodes=["rev_rev"], guidance="Follow the explorer.")
    model.script("coordinator", decide(op("explore", node="rev_rev", count=2)), decide(replan))
    model.script("planner", propose(SNOC))
    model.script("translator", submit(FROM_SNOC))
    model.script("prover", submit(INDUCT), about="rev_snoc")
    played = await play(lean, path, REV)
    finished(model, played)
    assert "core" not in played.text and "Go by snoc." in model.asked("planner")[1].last
    assert all(
        "The idea behind" not in s.text and "diagnosis says" not in s.text for s in model.asked("explorer")
    )


@pytest.mark.parametrize("judge", [call("rule", ruling="overturned", reason="I doubt it."), http_error(529)])
async def test_a_false_target_ends_with_a_certificate_whatever_the_judge_says(model, lean, path, judge):
    model.script("prover", give_up("False.", outcome="suspected false"), CLAIM)
    model.script("falsifier", submit("intro h\nhave := h [0, 1]\nsimp [rev] at this"))
    model.script("falsity judge", judge, forever=True)
    (outcome,) = (await play(lean, path, FALSE)).outcomes
    assert "needs a witness" in model.requests[1].last
    assert outcome.status == "refuted" and outcome.counterexample.confirmed and not model.asked("coordinator")
    assert plain_lean(FALSE.partition("theorem")[0] + outcome.counterexample.certificate) == ""


@pytest.mark.parametrize(("ruled", "stands"), [("overturned", "overturned"), ("certified", "inconclusive")])
async def test_a_wrong_claim_of_falsity_does_not_stand(model, lean, path, ruled, stands):
    model.script("prover", CLAIM, submit(FROM_SNOC, helpers=proved(SNOC)))
    model.script(
        "falsifier", submit("intro h\nexact absurd (h [0, 1]) (by decide)"), give_up("It holds there.")
    )
    model.script("falsity judge", call("rule", ruling=ruled, reason="See the evidence."))
    model.script("coordinator", decide(op("retry", node="rev_rev")))
    finished(model, await play(lean, path, REV))
    assert f"The claim is {stands}" in model.asked("coordinator")[0].last


async def test_a_fact_said_to_be_missing_is_proved_and_kept(model, lean, path):
    lacking = give_up("It needs more.", outcome="needs a stronger hypothesis", missing_fact=SNOC)
    model.script("prover", lacking, submit(FROM_SNOC))
    model.script("falsifier", call("submit", helpers=proved(SNOC)))
    model.script("falsity judge", call("rule", ruling="overturned", reason="The fact holds."))
    model.script("coordinator", decide(op("retry", node="rev_rev")))
    finished(model, await play(lean, path, REV))


async def test_a_countermodel_is_shown_as_unverified(model, lean, path):
    text = "opaque f : Nat → Nat\n\ntheorem zero : f 0 = 0 := by\n  sorry\n"
    model.script(
        "prover", give_up("No.", outcome="suspected false", witness="f = succ", opaque_symbols=["f"])
    )
    model.script("falsifier", give_up("f is opaque."), about="Refute")
    instance = "def g (n : Nat) := n + 1\n\ntheorem breaks : ¬ g 0 = 0 := by decide"
    model.script("falsifier", call("submit", helpers=instance), about="countermodel")
    model.script("falsity judge", call("rule", ruling="certified", reason="The model is faithful."))
    (outcome,) = (await play(lean, path, text)).outcomes
    assert (outcome.status, outcome.counterexample.confirmed) == ("unknown", False)
    assert "breaks" in outcome.counterexample.certificate


@pytest.mark.parametrize(
    ("operation", "reason"),
    [
        (op("restate", node="rev_rev", source="theorem rev_rev : True := sorry"), "frozen"),
        (op("restate", node="rev", source="def rev (xs : List Nat) := xs"), "frozen"),
        (op("abandon", node="rev_rev", reason="Too hard."), "frozen"),
        (op("add_helper", source="axiom oops : False", idea="", users=["rev_rev"]), "Rejected"),
        (op("install_proof", node="rev_rev", proof="sorry"), "Rejected"),
        (op("declare_falsified", node="rev_rev"), "no certified counterexample"),
        (op("blame_code", node="rev_rev"), "no certified counterexample"),
        (op("switch", node="rev_rev"), "No plan is ready"),
    ],
)
async def test_a_transaction_that_touches_something_frozen_is_refused_whole(
    model, lean, path, operation, reason
):
    model.script("prover", STUCK)
    helper = op("add_helper", source=left_open(SNOC), idea="", users=["rev_rev"])
    model.script("coordinator", decide(helper, operation))
    played = await play(lean, path, REV)
    assert reason in model.requests[-1].last and "Operation 2" in model.requests[-1].last
    assert [lemma.name for lemma in played.progress[-1].lemmas] == ["rev_rev"]
    assert (len(model.asked("prover")), played.outcomes[0].candidate, played.notes("decision")) == (
        1,
        None,
        [],
    )


async def test_the_only_work_left_cannot_be_held(model, lean, path):
    model.script("prover", STUCK)
    install = op("install_proof", node="rev_rev", proof=FROM_SNOC, helpers=proved(SNOC))
    model.script("coordinator", decide(op("hold", node="rev_rev")), decide(), decide(install))
    played = await play(lean, path, REV)
    finished(model, played)
    assert ["nothing running" in note.text for note in played.notes("refused")] == [True, True]


async def test_a_stale_result_is_dropped(model, lean, path):
    restated = threading.Event()
    model.script(
        "prover", STUCK, after(restated, submit(FROM_FALSE_SNOC)), submit(FROM_SNOC), about="rev_rev"
    )
    model.script("prover", STUCK, setting(restated, submit(INDUCT)), about="rev_snoc")
    helper = op("add_helper", source=left_open(FALSE_SNOC), idea="", users=["rev_rev"])
    model.script(
        "coordinator", decide(helper), decide(op("restate", node="rev_snoc", source=left_open(SNOC)))
    )
    played = await play(lean, path, REV)
    finished(model, played)
    assert [note.node for note in played.notes("stale")] == ["rev_rev"]


async def test_an_outage_is_not_read_as_a_hard_goal(model, lean, path):
    split_by(model, "rev_rev", propose(SNOC), FROM_SNOC)
    model.script("prover", http_error(529), about="rev_snoc", forever=True)
    played = await play(lean, path, REV)
    (outcome,) = played.outcomes
    assert (outcome.status, outcome.diagnosis.cause) == ("unknown", Cause.BLOCKED)
    assert "`rev_snoc`" in outcome.diagnosis.summary and "529" in outcome.diagnosis.summary
    assert len(model.asked("coordinator")) == 1 and [n.node for n in played.notes("diagnosis")] == ["rev_rev"]
    assert (outcome.change, outcome.names) == (Change.SCAFFOLD, {"rev_snoc"}) and left_open(
        SNOC
    ) in played.text


async def test_a_plan_is_prepared_beside_a_prover_and_then_switched_to(model, lean, path):
    report = {"closeness": "far", "done": "A lemma.", "doing": "Nothing.", "remaining": "All."}
    stuck = submit("skip", helpers=proved(APPEND)) + call("report_progress", status="stuck", **report)
    model.script("prover", stuck, model.hang, about="rev_rev")
    model.script(
        "coordinator", decide(op("decompose", nodes=["rev_rev"])), decide(op("switch", node="rev_rev"))
    )
    model.script("planner", propose(SNOC))
    model.script("plan judge", PASS)
    model.script("translator", submit(FROM_SNOC))
    model.script("prover", submit("simp [rev_append, rev]"), about="rev_snoc")
    finished(model, await play(lean, path, REV))
    assert "Its live draft" in model.asked("coordinator")[1].last


async def test_guided_retries_resume_the_context_but_only_twice_in_a_row(model, lean, path):
    edit = call("edit", old="skip", new="done")
    model.script(
        "prover", submit("skip") + STUCK, edit + STUCK, STUCK, submit(FROM_SNOC, helpers=proved(SNOC))
    )
    model.script("coordinator", decide(op("retry", node="rev_rev", guidance="Try harder.")), forever=True)
    finished(model, await play(lean, path, REV))
    asked = model.asked("prover")
    assert [(seen.turn, "Try harder." in seen.last) for seen in asked] == [(0, 0), (1, 1), (2, 1), (0, 0)]
    assert asked[2].text.count("def rev") == 1 and "occurs 0 times" not in asked[2].text
    assert "Because: The diagnosis says so." in model.asked("coordinator")[1].last


async def test_several_targets_are_planned_jointly(model, lean, path):
    model.script("prover", submit(INDUCT), about="rev_snoc")
    model.script("prover", STUCK, STUCK)
    jointly = op("decompose", nodes=["rev_head", "rev_rev"])
    model.script(
        "coordinator", lambda seen: decide(*[jointly] * (seen.last.count("[diagnosis") == 2)), forever=True
    )
    model.script("planner", propose(SNOC))
    model.script("plan judge", PASS)
    model.script("translator", submit(FROM_SNOC), submit("simp [rev_snoc]"))
    finished(model, await play(lean, path, REV + REV_HEAD), 2)


async def test_mechanical_checks_come_before_the_judge(model, real_lean, path, monkeypatch):
    faults = {
        "circle": propose(SNOC, APPEND, needs={"rev_snoc": ["rev_append"], "rev_append": ["rev_snoc"]}),
        "Nothing uses rev_append": propose(SNOC, APPEND, uses=["rev_snoc"]),
        "citation `List.made_up`": propose(SNOC, citations=[{"name": "List.made_up"}]),
        "only says `rev_rev` again": propose("theorem again (xs : List Nat) : rev (rev xs) = xs"),
        "do not compile": propose("theorem broken (xs : List Nat) : rev 1 = xs.nothing"),
        "FALSE": propose(FALSE_SNOC),
    }
    model.script("planner", *faults.values(), propose(SNOC))
    model.script("plan judge", PASS)
    model.script("translator", submit(FROM_SNOC))
    played = await play(Unaided(real_lean, "refute"), path, REV, decomposing, timeout=30)
    assert [fault in seen.last for fault, seen in zip(faults, model.asked("planner")[1:], strict=True)] == [
        True
    ] * 6
    assert (played.statuses, played.outcomes[0].change, model.unscripted) == (["open"], Change.SCAFFOLD, [])
    assert f"-- The idea behind rev_snoc.\n{left_open(SNOC)}" in played.text
    assert plain_lean(played.text).count("sorry") == 1
    assert list(run_freezes.frozen_by_runs(path, ["rev_snoc"])) == ["rev_rev"]
    assert run_freezes.frozen_by_runs(path, ["other"]) == {}


@pytest.mark.parametrize(("finding", "status"), [("layering", "open"), ("false goal", "unknown")])
async def test_after_six_rounds_a_rejected_plan_goes_ahead_unless_the_goal_is_false(
    model, lean, path, finding, status
):
    model.script("planner", propose(SNOC), forever=True)
    model.script("plan judge", call("verdict", finding=finding, feedback="No."), forever=True)
    model.script("translator", submit(FROM_SNOC))
    played = await play(lean, path, REV, decomposing)
    assert played.statuses == [status] and model.asked("plan judge")[-1].turn == 5
    assert ["judge rejected" in note.text for note in played.notes("plan")] == [True] * (status == "open")


async def test_proposer_and_judge_can_agree_that_no_split_helps(model, lean, path):
    model.script("planner", call("no_split", reason="The definition is wrong.", blame="rev"))
    model.script("plan judge", call("verdict", finding="wrong level", feedback="Agreed."))
    (outcome,) = (await play(lean, path, REV, decomposing)).outcomes
    assert "blames `rev`" in outcome.diagnosis.summary and outcome.diagnosis.scope == "global"


@pytest.mark.parametrize(("strategy", "plans"), [(Strategy.PLAIN, 0), (Strategy.DECOMPOSITION, 1)])
async def test_the_simpler_strategies_use_no_coordinator(model, lean, path, strategy, plans):
    model.script("prover", STUCK, submit(FROM_APPEND, helpers=proved(APPEND)), about="rev_rev")
    model.script("planner", propose(SNOC))
    model.script("plan judge", PASS)
    model.script("translator", submit(FROM_SNOC))
    model.script("prover", submit(INDUCT))
    played = await play(
        lean, path, REV, lambda *a: prove_with_agents(*a[:3], [(a[3][0], None)], strategy=strategy)
    )
    finished(model, played)
    assert len(model.asked("planner")) == plans and not model.asked("coordinator")


async def test_a_translators_diagnosis_goes_back_to_the_proposer(model, lean, path):
    model.script("planner", propose(CORE), propose(SNOC))
    model.script("plan judge", PASS, forever=True)
    model.script("translator", give_up("That lemma points the wrong way."), submit(FROM_SNOC))
    played = await play(lean, path, REV, decomposing)
    assert "the wrong way" in model.asked("planner")[1].last and played.outcomes[0].names == {"rev_snoc"}


async def test_a_scaffold_is_retracted_and_its_lemmas_stay_on_offer(model, lean, path):
    split_by(model, "rev_rev", propose(SNOC), FROM_SNOC)
    model.script("prover", STUCK, about="rev_snoc")
    model.script("coordinator", decide(op("retract", node="rev_rev")))
    model.script("prover", submit(FROM_APPEND, helpers=proved(APPEND)), about="rev_rev")
    played = await play(lean, path, REV)
    finished(model, played)
    assert "proving them: rev_snoc" in model.requests[-1].last and "rev_snoc" not in played.text


async def test_an_interrupted_provers_helpers_survive_and_a_retry_can_have_twice_the_turns(model, lean, path):
    report = {"status": "stuck", "closeness": "far", "done": "", "doing": "", "remaining": ""}
    drafted, idle = threading.Event(), call("edit", old="nothing", new="")
    steps = [
        call("report_progress", **report),
        submit("skip", helpers=proved(SNOC)),
        setting(drafted, model.hang),
    ]
    model.script("prover", *steps, *[idle] * 30, submit(FROM_SNOC))
    again = op("retry", node="rev_rev", double_budget=True)
    model.script("coordinator", after(drafted, decide(op("interrupt", job="1/prove-1"), again)))
    played = await play(lean, path, REV)
    finished(model, played)
    assert "allowance" not in model.requests[-1].text


async def test_nothing_in_a_proof_that_the_coordinator_offers_for_a_lemma_runs(model, lean, path, tmp_path):
    split_by(model, "rev_rev", propose(SNOC), FROM_SNOC)
    model.script("prover", STUCK, about="rev_snoc")
    writing = f'#eval IO.FS.writeFile "{tmp_path / "written"}" ""'
    model.script("coordinator", decide(op("install_proof", node="rev_snoc", proof=INDUCT, helpers=writing)))
    played = await play(lean, path, REV)
    assert len(played.notes("refused")) == 1 and not (tmp_path / "written").exists()

import pytest

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.topics import prose_topic
from tests.lsp_client import Client
from tests.scripted import MODELS, call, give_up, http_error, say
from tests.user import LEAN

PROBLEM = "Show that $n^2 + n$ is even\nfor every integer $n$."
STEPS = [
    {"id": "S1", "claim": "One of $n$, $n+1$ is even.", "argument": "They are consecutive.", "key": True},
    {"id": "S2", "claim": "So is their product.", "argument": "It has an even factor.", "uses": ["S1"]},
]
CLEAN = call("submit_review", faults=[])
PLAN = call(
    "submit_plan", strategy="Factor it", subgoals=[{"id": "G", "claim": "It is even.", "idea": "Parity."}]
)
ONE_ATTEMPT = '[sketch]\nprovers = 1\nplan = "never"\nattempts = 1'


def proof(statement=PROBLEM, steps=STEPS, **more):
    return call("submit_proof", statement=statement, steps=steps, **more)


def grades(first="pass"):
    reasons = {"S1": (first, "Asserted, not argued."), "S2": ("pass", "Fine.")}
    return call(
        "submit_review", grades=[{"step": s, "grade": g, "reason": r} for s, (g, r) in reasons.items()]
    )


def verdict(word):
    return call("submit_verdict", verdict=word, reason=f"I say {word}.")


def script(model, prover, structure=CLEAN, steps=None, ruling=None):
    model.script("prose prover", prover, forever=True)
    model.script("structure reviewer", structure, forever=True)
    model.script("step reviewer", steps or grades(), forever=True)
    model.script("selector", call("choose", proof=2, reason="Clearer."), forever=True)
    model.script("verdict", ruling or verdict("accept"), forever=True)


def sketch(user, *arguments, name="problem.md", text=f"# Parity\n\n{PROBLEM}\n"):
    user.write(name, text)
    return user.run("sketch", name, "--model", MODELS[0], "--json", "-o", "out", *arguments)


def roles(model):
    return [seen.role for seen in model.requests]


def test_an_accepted_sketch_is_written_out_and_never_called_proved(user, scripted):
    script(scripted, say("My private musings.") + proof())
    user.write("rules.md", "Use no induction.")
    ran = sketch(user, "--hint", "Try factoring", "--rules", "rules.md")
    assert (ran.code, ran.statuses, roles(scripted).count("selector")) == (0, {"Parity": "reviewed"}, 1)
    for name in ("proof.md", "review.md", "report.html"):
        assert "not machine-checked" in user.read(f"out/{name}")
        assert "proved" not in user.read(f"out/{name}").lower()
    assert "<msup>" in user.read("out/report.html")
    for seen in scripted.requests:
        assert "private musings" not in seen.text
        assert ("Try factoring" in seen.text) == (seen.role == "prose prover")
        assert ("Use no induction" in seen.text) == (seen.role in ("prose prover", "structure reviewer"))


INVENTED = {"id": "C1", "name": "The parity theorem of Nobody", "statement": "All is even."}
CITING = [STEPS[0] | {"uses": ["C1"]}, STEPS[1]]
FAULT = call("submit_review", faults=[{"check": "citation", "detail": "No such theorem."}])


@pytest.mark.parametrize(
    ("replies", "asked", "words"),
    [
        ([proof(PROBLEM.replace("integer", "even"))], [], "word for word"),
        ([proof(steps=[STEPS[0] | {"uses": ["S2"]}, STEPS[1]])], [], "does not stand before it"),
        (
            [proof(steps=CITING, citations=[INVENTED]), FAULT],
            ["structure reviewer", "verdict"],
            "No such theorem",
        ),
        ([proof(), CLEAN, grades("fail")], ["structure reviewer", "step reviewer", "verdict"], "not argued"),
    ],
    ids=["changed statement", "cycle", "invented citation", "hand-waved key step"],
)
def test_each_fault_is_caught_at_its_stage_whatever_the_verdict(user, scripted, replies, asked, words):
    user.configure(ONE_ATTEMPT)
    script(scripted, *replies)
    ran = sketch(user)
    assert (ran.code, roles(scripted)) == (1, ["prose prover", *asked])
    assert words in user.read("out/review.md")


def test_a_false_statement_ends_the_work(user, scripted):
    user.configure("[sketch]\nprovers = 1")
    script(scripted, proof(), FAULT, ruling=verdict("false"))
    ran = sketch(user)
    assert (ran.code, len(scripted.requests), "suspected false" in ran.out) == (1, 3, True)


def test_each_level_of_the_ladder_is_reached_and_a_resumed_run_pays_nothing_twice(user, scripted):
    user.configure("[sketch]\nprovers = 1")
    scripted.script("verdict", *map(verdict, ["proof", "plan", "plan", "strategy"]), http_error(401))
    scripted.script("prose planner", PLAN, forever=True)
    script(scripted, proof())
    first = sketch(user)
    assert (first.code, "key" in first.err) == (2, True)
    provers, planners = scripted.asked("prose prover"), scripted.asked("prose planner")
    assert "I say proof." in provers[1].text
    assert ["Factor it" in seen.text for seen in provers] == [False, False, True, True, True]
    assert ("The plan to revise" in planners[1].text, "A plan that failed" in planners[2].text) == (
        True,
        True,
    )
    scripted.requests.clear()
    run = first.json["run"]
    assert (user.run("resume", run).code, roles(scripted)) == (0, ["verdict"])
    assert "Strategy 1, revision 1" in user.read(f"sketch-{run}/review.md")


STATEMENT = "theorem goal (a b : Nat) : a + b = b + a"
THEOREM = f"-- Swap the two.\n{STATEMENT} := by\n  sorry\n"


def test_the_verifier_checks_library_citations(user, scripted):
    user.configure("[sketch]\nprovers = 1")
    real = {"id": "C1", "name": "Nat.add_comm", "statement": "∀ n m : Nat, n + m = m + n", "library": True}
    wrong = [real | {"name": "Nat.add_swap_invented"}, real | {"statement": "∀ n m : Nat, n + m = m"}]
    scripted.script("prose prover", *(proof(STATEMENT, CITING, citations=[cited]) for cited in wrong))
    script(scripted, proof(STATEMENT, CITING, citations=[real]))
    assert sketch(user, "--write", name="A.lean", text=THEOREM).code == 0
    assert roles(scripted)[:4] == ["prose prover"] * 3 + ["structure reviewer"]
    assert "Swap the two" in scripted.requests[0].text
    assert "-- S1 (key)." in user.read("A.lean")
    assert user.tool("lean", "A.lean").returncode == 0


async def test_in_the_editor_a_sketch_shows_reaches_the_prover_and_can_be_inserted(user, scripted):
    script(scripted, proof(STATEMENT, [STEPS[0] | {"argument": "Swap.\n#eval 1\rthem"}, STEPS[1]]))
    scripted.script("prover", give_up("No."))
    async with Client(user).running(model=MODELS[0], timeout=0.001) as editor:
        editor.open("A.lean", THEOREM)
        await editor.do("A.lean", "sorry", "Sketch")
        assert "key step" in await editor.hover("A.lean", "sorry")
        await editor.do("A.lean", "sorry", "Prove this")
        assert "It has an even factor" in scripted.asked("prover")[0].text
        await editor.do("A.lean", "sorry", "Sketch: insert")
        added = set(editor.text("A.lean").splitlines()) - set(THEOREM.splitlines())
        assert added
        assert all(line.startswith("-- ") for line in added)


def test_review_compares_a_doc_comment_with_a_model(user, scripted):
    scripted.script(
        "statement reviewer", call("submit_review", slips=[{"kind": "mismatch", "problem": "It adds."}])
    )
    user.write(
        "A.lean",
        f"/-- Products commute. -/\n{LEAN.easy}\ntheorem bare (a b : Nat) : a * b = b * a := by sorry\n",
    )
    ran = user.run("review", "--json", "--model", MODELS[1], "A.lean")
    assert (ran.code, ran.statuses) == (1, {"goal": "suspect"})
    assert ["Products commute" in seen.text for seen in scripted.requests] == [True]


def test_the_problem_is_found_in_latex(tmp_path):
    text = "\\newcommand{\\N}{x}\n% \\begin{lemma}\n\\begin{theorem}[Name]\nFirst.\n\\end{theorem}\n"
    assert prose_topic(tmp_path / "a.tex", text, None).statement == "First."
    text += "\\begin{problem}Second.\\end{problem}"
    assert prose_topic(tmp_path / "a.tex", text, 6).statement == "Second."
    with pytest.raises(CannotRun, match="lines 3, 6"):
        prose_topic(tmp_path / "a.tex", text, None)

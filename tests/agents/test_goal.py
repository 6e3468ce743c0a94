from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from lsp_prover.agents.goal import excerpt
from lsp_prover.agents.prompting import fenced
from lsp_prover.core.text import Edit, Span, apply_edits
from lsp_prover.lean.scanner import declarations, scan
from lsp_prover.runs.workspace import moved
from tests.agents.scenes import REV

PATH = Path("/Main.lean")


def test_a_long_file_is_cut_to_the_goal_its_definitions_its_scopes_and_its_comment():
    filler = "".join(f"-- About {n}.\ntheorem t{n} : {n} = {n} := by\n  decide\n\n" for n in range(1500))
    definition, _, goal = REV.partition("theorem")
    text = f"namespace A\nvariable (k : Nat)\n\n{definition}{filler}-- Induct.\ntheorem{goal}\nend A\n"
    shown = excerpt(text, declarations(PATH, text), {"A.rev_rev"}, "--")
    for part in ("namespace A", "variable (k", definition.strip(), f"-- Induct.\ntheorem{goal}", "t1499 :"):
        assert part in shown
    assert len(shown) < 12_000 and "decide" not in shown and "About" not in shown


def test_a_fence_cannot_be_closed_from_inside():
    assert fenced("a\n```\nb") == "````\na\n```\nb\n````"


@given(st.lists(st.tuples(st.integers(0, len(REV)), st.text("ab\n", min_size=1)), max_size=4))
def test_an_obligation_follows_insertions_around_its_hole(insertions):
    (target,) = scan(PATH, REV)
    outside = [(at, text) for at, text in insertions if not target.span.start < at < target.span.end]
    edits = [Edit(PATH, Span(at, at), text) for at, text in outside]
    now = moved(target, edits)
    assert now.span.of(apply_edits(REV, edits)) == "sorry" and now.declaration.span.contains(now.span)

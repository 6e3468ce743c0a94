from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from lsp_prover.runs.report import report_html
from lsp_prover.runs.report_graph import draw
from tests.agents.scenes import FROM_SNOC, REV, SNOC, play, propose, split_by
from tests.scripted import KEY, give_up

MARKUP = '<script>alert("x")</script> {{ 7 * 7 }}'


async def test_a_report_shows_the_graph_decisions_and_costs_with_all_text_escaped(model, lean, path):
    split_by(model, "rev_rev", propose(SNOC), FROM_SNOC)
    model.script("prover", give_up(MARKUP), about="rev_snoc")
    page = report_html((await play(lean, path, REV)).run.id)
    for part in (
        "<svg",
        "rev_snoc",
        "decompose rev_rev",
        "The diagnosis says so.",
        "translator",
        "{{ 7 * 7 }}",
    ):
        assert part in page
    for part in ("<script", "<b>test", "http://", "https://", KEY):
        assert part not in page


@given(st.sets(st.tuples(st.integers(0, 11), st.integers(0, 11))))
def test_every_lemma_is_drawn_once_to_the_right_of_its_users(pairs):
    children = {str(n): [str(b) for a, b in sorted(pairs) if a == n < b] for n in range(12)}
    boxes = {box.name: box for box in draw(children).boxes}
    assert boxes.keys() == children.keys()
    assert all((a.x, a.y) != (b.x, b.y) for a, b in combinations(boxes.values(), 2))
    assert all(boxes[n].x + boxes[n].width < boxes[c].x for n in children for c in children[n])

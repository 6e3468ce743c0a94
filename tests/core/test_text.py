from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_prover.core.drift import Drift
from lsp_prover.core.positions import LineIndex
from lsp_prover.core.text import Edit, Span, apply_edits, edit_as_saved, normalise_newlines

PATH = Path("a")
PIECES = ["a", "b ", "sorry", "\n", "\t", "é", "𝕜", "\u2028", "  "]
texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
saved_texts = st.lists(st.sampled_from([*PIECES, "\r\n"]), max_size=30).map("".join)


@st.composite
def edits_to(draw, text):
    cuts = sorted(draw(st.lists(st.integers(0, len(text)), max_size=6)))
    return [
        Edit(PATH, Span(start, end), draw(texts)) for start, end in zip(cuts[::2], cuts[1::2], strict=False)
    ]


@given(texts, st.sampled_from(["utf-8", "utf-16", "utf-32"]))
def test_every_offset_survives_the_trip_through_a_position(text, encoding):
    index = LineIndex(text, encoding)
    assert [index.offset(*index.position(offset)) for offset in range(len(text) + 1)] == list(
        range(len(text) + 1)
    )


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 9), ("utf-16", 4), ("utf-32", 3)])
def test_columns_count_code_units(encoding, column):
    assert LineIndex("x\n𝕜\u2028é!", encoding).position(5) == (1, column)


def test_a_position_past_the_end_means_the_end():
    index = LineIndex("ab\ncd")
    assert (index.offset(0, 99), index.offset(9, 0)) == (2, 5)


def test_only_an_editor_ends_a_line_at_a_lone_carriage_return():
    assert LineIndex("a\rb").position(2) == (0, 2)
    assert LineIndex("a\rb", lone_cr_ends_line=True).position(2) == (1, 0)


@given(saved_texts, st.data())
def test_editing_a_saved_file_is_editing_its_snapshot(saved, data):
    text = normalise_newlines(saved)
    edits = data.draw(edits_to(text))
    assert normalise_newlines(edit_as_saved(saved, edits)) == apply_edits(text, edits)


@given(texts.filter(lambda text: "\n" in text), st.data())
def test_a_crlf_file_stays_crlf(text, data):
    edits = data.draw(edits_to(text))
    assert edit_as_saved(text.replace("\n", "\r\n"), edits) == apply_edits(text, edits).replace("\n", "\r\n")


def test_mixed_line_endings_are_left_alone():
    assert edit_as_saved("a\r\nb\nc\r\nd", [Edit(PATH, Span(6, 7), "x\ny")]) == "a\r\nb\nc\r\nx\r\ny"


def test_overlapping_edits_are_refused():
    with pytest.raises(ValueError, match="overlaps"):
        apply_edits("abcd", [Edit(PATH, Span(0, 3), ""), Edit(PATH, Span(2, 4), "")])


@given(texts, texts, st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=3))
def test_the_edits_of_a_drift_give_the_new_text(old, new, anchors):
    anchors = [(a, b) for a, b in anchors if a <= len(old) and b <= len(new)]
    assert apply_edits(old, Drift(old, new, anchors).edits(PATH)) == new


@given(texts, st.data())
def test_a_followed_span_holds_the_same_text(old, data):
    new = apply_edits(old, data.draw(edits_to(old)))
    span = Span(*sorted(data.draw(st.tuples(st.integers(0, len(old)), st.integers(0, len(old))))))
    drift = Drift(old, new)
    assert Span(0, len(new)).contains(drift.around(span))
    if (moved := drift.follow(span)) is not None:
        assert moved.of(new) == span.of(old)


def test_anchors_keep_look_alike_holes_apart():
    old, new = "x\nA\n  sorry\ny\n", "z\nA\n  sorry\nB\n  sorry\ny\n"
    assert Drift(old, new, [(2, 2)]).follow(Span(6, 11)) == Span(6, 11)

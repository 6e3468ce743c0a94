import re
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.limits import MAX_HOLES, MAX_NESTING
from lsp_prover.core.text import Snapshot, line_number
from lsp_prover.lean.header import header_of
from lsp_prover.lean.lake import import_order
from lsp_prover.lean.project import project_of
from lsp_prover.lean.scanner import block_of, declarations, scan
from lsp_prover.lean.tokens import tokens, words

CASES = Path(__file__).parents[1] / "cases/lean"
PATH = Path("/Main.lean")


def test_every_marked_hole_is_found():
    text = (CASES / "Shapes.lean").read_text("utf-8")
    marked = [
        (number, "code" if mark[1] == "data" else "proof")
        for number, line in enumerate(text.split("\n"), 1)
        if (mark := re.search(r" -- hole(?:, (\w+))?$", line))
        for _ in range(2 if mark[1] == "2" else 1)
    ]
    assert [(line_number(text, hole.span.start), hole.role) for hole in scan(PATH, text)] == marked


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ('def a := "\\" sorry"', 0),
        ('def a := r#"" sorry "#', 0),
        ("def a := ('\"', sorry, '\"')", 1),
        ("def a (h' : Nat) := (h', sorry, h')", 1),
        ('def a := s!"sorry {(sorry : Nat)} sorry {"}"} sorry"', 1),
        ("def a := (`sorry, «sorry», Foo.sorry, sorry', sorry₁)", 0),
        ("def admit := 1\ndef b := admit + 1\nexample : True := by exact admit", 0),
        ("example : True := by\n  skip\n  admit", 1),
        ('macro "later" : tactic => `(tactic| sorry)', 0),
        ("def a : MacroM Syntax := do pure (← `(f (sorry)), sorry).1", 1),
        ("/-- /- sorry -/ sorry -/ def a := 1 /- sorry", 0),
        ("def a := 1\n#exit\ndef b : Nat := sorry", 0),
        ("def a := (1\ntheorem b : True := sorry", 1),
        ("def a := 1\n\nmy_command b : True := sorry", 1),
    ],
)
def test_only_real_placeholders_count(text, count):
    assert len(scan(PATH, text)) == count


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("namespace A.B\ndef x := 1\nend B\nsection S\ndef y := 1\nend S\nend A\ndef z := 1", "A.B.x|A.y|z"),
        (
            "namespace A\nprotected def x := 1\ndef _root_.B.y := 1\nprivate theorem «z» : p := q",
            "A.x|B.y|A.z",
        ),
        (
            "noncomputable section\nnamespace A\nmutual\n  def x := y\n  def y := x\nend\ndef z := 1",
            "A.x|A.y|A.z",
        ),
        (
            "example : p := q\ninstance : C := c\ninstance (priority := 5) i : C := c",
            "example 1|instance 1|i",
        ),
        ("structure S where\n  /-- A field. -/\n  private x : Nat\nderiving instance Repr for S", "S"),
        ("class inductive C | a\nattribute [instance] c\ndef x := 1\ndef x := 2", "C|x|x 2"),
        ("@[simp] lemma a (lemma : p) : p := by\n  exact\n    lemma\nlemma b : p := q", "a|b"),
        ("namespace N\n  lemma a : p := q\n  lemma b : p := q", "N.a|N.b"),
        ("def f (r : R) := r.end + (g r).instance\ndef g :=\nlet x := 1\n\nx", "f|g"),
    ],
)
def test_names(text, names):
    assert [each.name for each in declarations(PATH, text)] == names.split("|")


@pytest.mark.parametrize(
    "marked",
    [
        "def a := 1\n⟪omit [BEq α] in\nopen Nat in\n/-- Doc. -/\n@[simp] private ⟦theorem t : p⟧ := q⟫\n",
        "⟪⟦theorem t (n : Nat := 3) :\n    let x := n\n    x = n⟧ := by\n  open Nat in simp⟫ -- A.\nopen N",
        "⟪⟦theorem t : ∀ n : Int, |n| ≥ 0⟧\n  | _ => sorry⟫\n#check t",
        "⟪⟦theorem t : ∀ n, match n with\n    | 0 => p\n    | _ => q⟧\n  | _ => sorry⟫",
        "def a := 1\n  ⟪open Nat in\n  ⟦theorem t : p⟧ := q⟫",
        "⟪⟦instance : Inhabited S⟧ where\n  default := s⟫\n/-! Text. -/",
        "⟪⟦def f (n : Nat) : Nat⟧ := go n\nwhere\n  /-- Doc. -/ @[simp] go n := go n\n\ntermination_by n⟫",
    ],
)
def test_spans(marked):
    text = re.sub("[⟪⟫⟦⟧]", "", marked)
    found = declarations(PATH, text)[-1]
    assert found.span.of(text) == re.sub("[⟦⟧]", "", re.search("⟪(.*)⟫", marked, re.S)[1])
    assert found.statement.of(text) == re.search("⟦(.*)⟧", marked, re.S)[1]


def test_mentions_and_mutual_blocks():
    text = "def T.size := 1\nmutual\ndef a := b\ndef b := t.size\nend\ndef c := a -- b\n"
    found = declarations(PATH, text)
    assert [each.mentions for each in found] == [set(), {"b"}, {"T.size"}, {"a"}]
    assert block_of(text, found[2]).of(text) == "mutual\ndef a := b\ndef b := t.size\nend"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("def a := " + "(" * (MAX_NESTING + 1), "too-deep"),
        ("example : p := sorry\n" * (MAX_HOLES + 1), "too-many-holes"),
    ],
    ids=["nesting", "holes"],
)
def test_limits(text, code):
    with pytest.raises(CannotRun) as refusal:
        scan(PATH, text)
    assert refusal.value.code == code


def test_header():
    text = "/- Licence. -/\nmodule\npublic meta import A.B -- why\nimport all «C d»\n\npublic def x := 1"
    header = header_of(text)
    assert (header.imports, text[header.end :]) == (("A.B", "«C d»"), "\n\npublic def x := 1")


def test_a_project_is_ordered_by_imports():
    root = CASES / "project"
    snapshot = Snapshot({path: path.read_text("utf-8") for path in root.rglob("*.lean")})
    assert [path.stem for path in import_order(snapshot)] == ["Order", "Insertion", "Sorting"]
    assert project_of(root / ".lake/packages/other/Other.lean").root == root


PIECES = st.sampled_from(
    [
        *sorted(words("theorem def instance example mutual end namespace open in by sorry admit where")),
        *[
            "a",
            "b.c",
            "𝕜",
            "«",
            "»",
            " ",
            "\n",
            "\n  ",
            "\n\n",
            ":=",
            ":",
            "|",
            "=>",
            "(",
            ")",
            "⟨",
            "@[",
            "]",
        ],
        *[
            "/-",
            "/--",
            "-/",
            "--",
            '"',
            's!"',
            "{",
            "}",
            "'",
            "\\",
            "`",
            "·",
            ";",
            "<;>",
            "if",
            "else",
            "fun",
        ],
    ]
)


@given(st.lists(PIECES, max_size=40), st.sampled_from(["", " "]))
def test_any_text_gives_ordered_spans(pieces, gap):
    text = gap.join(pieces)
    assert all(token.span.of(text) == token.text != "" for token in tokens(text))
    assert all(token.column == token.start - text.rfind("\n", 0, token.start) - 1 for token in tokens(text))
    found = declarations(PATH, text)
    assert len({each.name for each in found}) == len(found)
    assert all(one.span.end <= other.span.start for one, other in pairwise(found))
    assert all(each.span.contains(each.statement) and each.span.contains(each.name_span) for each in found)
    for hole in scan(PATH, text):
        assert hole.span.of(text) in ("sorry", "admit") and hole.declaration.span.contains(hole.span)


@given(st.lists(st.sampled_from(["sorry", "def x", "\n", '"', "𝕜", "(", "/- -/", "--"])), st.integers(0, 2))
def test_a_comment_changes_nothing(pieces, place):
    parts = ["namespace N\n", "theorem a : p := by\n  sorry\n", "theorem b : p := f sorry\n"]
    parts.insert(place + 1, f"/- {' '.join(pieces)} -/\n")
    assert [hole.declaration.name for hole in scan(PATH, "".join(parts))] == ["N.a", "N.b"]

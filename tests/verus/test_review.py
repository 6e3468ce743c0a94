import pytest

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.text import Snapshot

pytestmark = pytest.mark.verus

# A function, and each finding with the text that it points at.
CASES = {
    "contradiction": (
        "fn f(v: &Vec<u8>, i: usize) -> (r: u8) requires v.len() == 0, i < v.len() ensures r >= 0 { v[i] }",
        [("contradictory-hypotheses", "v.len() == 0, i < v.len()")],
    ),
    "any result will do": (
        "fn f(v: &mut Vec<u8>) -> (r: usize) "
        "ensures r >= 0, r == final(v).len(), final(v).len() >= 0 { v.len() }",
        [("trivial-conclusion", "r >= 0"), ("trivial-conclusion", "final(v).len() >= 0")],
    ),
    "empty range and reflexivity": (
        "proof fn f(s: Seq<int>) "
        "ensures forall|i: int| s.len() <= i < 0 ==> s[i] > 0, s.last() == s.last() {}",
        [
            ("trivial-conclusion", "forall|i: int| s.len() <= i < 0 ==> s[i] > 0"),
            ("trivial-conclusion", "s.last() == s.last()"),
        ],
    ),
    "partial operations": (
        "proof fn f(a: nat, b: nat) requires a % b == 0 ensures (a - b) as nat <= a { admit() }",
        [("division-by-zero", "a % b"), ("truncated-subtraction", "(a - b) as nat")],
    ),
    "guarded operations": (
        "fn f(a: u32, b: u32, s: &[u32]) -> (r: u32) ensures b > 0 ==> r == a / b, "
        "forall|i: int| 1 <= i < s.len() ==> #[trigger] s[i] as int % i < r + (i - 1) as nat { 0 }",
        [],
    ),
}


@pytest.mark.parametrize("name", CASES)
async def test_review_finds_each_slip(verus, tmp_path, name):
    function, expected = CASES[name]
    path, text = tmp_path / "case.rs", f"use vstd::prelude::*;\nverus! {{\n{function}\n}}\nfn main() {{}}\n"
    declaration = verus.declarations(path, text)[0]
    findings = await verus.review(Snapshot({path: text}), declaration, Deadline.after(600))
    assert [(each.code, each.span.of(text)) for each in findings] == expected
    assert all(each.evidence.startswith("Verus ") for each in findings)

from pathlib import Path

import pytest

from lsp_prover.core.deadline import Deadline
from lsp_prover.core.text import Snapshot
from lsp_prover.verus import syntax as s

pytestmark = pytest.mark.verus

PATH = Path(__file__).with_name("splits.rs")
SNAPSHOT = Snapshot({PATH: PATH.read_text("utf-8")})

# For the first obligation of each function: the label of each way in order, and tokens that it adds.
EXPECTED = {
    "conjunction": {
        "Extract a lemma: a * b > b": "fn lemma_conjunction_step(a: int, b: int) requires a > 1, b > 1,",
        "Split the assertion down to the part that fails: a * b > b": "assert(a * b > b); assert(a > 0",
        "Give the assertion a proof block of its own": "b > 0) by { }",
    },
    "quantifier": {
        "Extract a lemma: s[i] > 0": "if i == n { lemma_quantifier_step(s, n, i); }",
        "Split the postcondition down to the part that fails: s[i] > 0": "if i == n { assert(s[i] > 0);",
        "Assert the postcondition where the function returns": "{ assert(forall|i: int| 0 <= i <= n ==>",
    },
    "call": {
        "Extract a lemma: (k * (k + 1) + 2) % 2 == 0": "=> { proof { lemma_call_step(k); } halve(",
        "Assert the precondition before the call": "=> { assert((k * (k + 1) + 2) % 2 == 0); halve(",
    },
    "exits": {
        "Assert the postcondition where the function returns": "{ n } else { assert(n - 1 > 0); n - 1 }",
    },
    "moved": {
        "Move the assertion up past x = x + 1": "assert(x + 1 < 50); x = x + 1; assert(x < 50);",
        "Extract a lemma: x + 1 < 50": "requires a < 100, x == a, ensures x + 1 < 50,",
        "Give the assertion a proof block of its own": "assert(x < 50) by { }",
    },
    "branches": {
        "Move the assertion into each branch above": "x = 9; assert(x < 5 || o is Some); } else",
        "Split into the cases of o": "match o { Some(_) => assert(x < 5 || o is Some),",
        "Give the assertion a proof block of its own": "o is Some) by { }",
    },
    "squares": {
        "Extract a lemma: sum + 2 * i + 1 == (i + 1) * (i + 1)": "lemma_squares_step(n, i, sum); } sum =",
        "Assert the invariant at the end of the loop": "i += 1; assert(sum == i * i); }",
    },
    "inductive": {
        "Assert the postcondition where the function returns": "{ assert(total(s) >= 0); }",
        "Start an induction on s": "decreases s.len(), { if s.len() > 0 { inductive(s.drop_last()); } }",
        "Unfold total one step further": "{ reveal_with_fuel(total, 2); }",
    },
    "placeholder": {
        "Split the goal down to the part that fails: x < n": "{ reveal(in_range); assert(x < n); }",
        "Reveal the definition of in_range": "{ reveal(in_range); admit(); }",
        "Extract a lemma: x < n": "{ reveal(in_range); lemma_placeholder_step(x, n); }",
    },
    "Stack::slot": {
        "Extract a lemma: i % self.width + 1 < self.items.len()": "<T>(this: &Stack<T>, i: usize) "
        "requires 0 < this.width <= this.items.len(),",
        "Assert the precondition before the call": "assert(i % self.width + 1 < self.items.len());",
    },
}


def spaced(text):
    return " ".join(s.tokenize(text).texts)


@pytest.mark.parametrize("name", EXPECTED)
async def test_the_ways_to_split(verus, name):
    survey = await verus.obligations(SNAPSHOT, PATH)
    target = next(each for each in survey.obligations if each.declaration.name == name)
    splits = await verus.split(SNAPSHOT, target, Deadline.after(600))
    assert [each.candidate.label for each in splits] == list(EXPECTED[name])
    for split in splits:
        text = SNAPSHOT.apply(split.candidate.edits)[PATH]
        assert spaced(EXPECTED[name][split.candidate.label]) in spaced(text)
        if split.candidate.label.startswith("Extract"):
            assert "Idea: " in text.replace("\n///", "")
            # Only `call` has other obligations, which the lemma leaves open.
            assert split.open == {f"lemma_{name.rpartition(':')[2]}_step"} | ({name} & {"call"})

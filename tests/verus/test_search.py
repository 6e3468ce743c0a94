"""The search with no model, on real Verus. What needs no Verus is in test_search_proposals.py."""

import re
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from lsp_prover.core.candidate import Accepted, Candidate, Change, Permit
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.outcome import Cause, Diagnosis
from lsp_prover.core.text import Snapshot

pytestmark = pytest.mark.verus

CASES = Path(__file__).parents[1] / "cases" / "verus"
PATIENCE = 600


def source(items):
    return f"use vstd::prelude::*;\n\nverus! {{\n{items}\n}} // verus!\n\nfn main() {{}}\n"


async def targets_in(verus, snapshot, path):
    obligations = (await verus.obligations(snapshot, path)).obligations
    return {each.declaration.name: each for each in reversed(obligations)}


async def searched(verus, path, text, name, *, seconds=PATIENCE, avoid=frozenset()):
    snapshot = Snapshot({path: text})
    target = (await targets_in(verus, snapshot, path))[name]
    return snapshot, target, await verus.search(snapshot, target, Deadline.after(seconds), avoid)


async def check(verus, path, text, name, **options):
    """The text with the proof in it, which the gate has accepted with nothing assumed."""
    before, target, found = await searched(verus, path, text, name, **options)
    assert isinstance(found, Candidate), found
    after = before.apply(found.edits)
    assert await verus.gate(before, after, Permit(Change.PROOF, (target,))) == Accepted()
    return after[path]


async def test_every_easy_function_is_proved(verus, tmp_path):
    path = Path(shutil.copyfile(CASES / "easy.rs", tmp_path / "easy.rs"))
    before = Snapshot({path: path.read_text("utf-8")})
    targets = (await targets_in(verus, before, path)).values()
    found = [await verus.search(before, each, Deadline.after(PATIENCE)) for each in targets]
    assert len(found) == 10 and all(isinstance(each, Candidate) for each in found), found
    after = before.apply(edit for each in found for edit in each.edits)
    assert await verus.gate(before, after, Permit(Change.PROOF, tuple(targets))) == Accepted()
    path.write_text(after[path], "utf-8")
    assert (
        subprocess.run(["verus", "--no-cheating", path], capture_output=True, timeout=PATIENCE).returncode
        == 0
    )


TABS = """
fn double(v: &mut Vec<u8>)
\trequires forall|k: int| 0 <= k < old(v).len() ==> old(v)[k] < 100,
\tensures final(v).len() == old(v).len(),
{
\tlet mut i = 0;
\twhile i < v.len() // each in turn
%s\t{
\t\tv.set(i, 2 * v[i]);
\t\ti += 1
\t}
}
"""


async def test_a_proof_has_only_what_it_needs_in_the_style_of_the_file(verus, tmp_path):
    proved = await check(verus, tmp_path / "é é.rs", source(TABS % ""), "double")
    added = re.search(r"in turn\n(.*)\t\{\n\t\tv.set", proved, re.DOTALL)[1]
    assert proved.replace("#[verifier::loop_isolation(false)]\n", "") == source(TABS % added)
    assert re.fullmatch(r"\t\tinvariant\n(\t\t\t\S.*,\n){2}\t\tdecreases v.len\(\) - i,\n", added)


LEMMAS = """
uninterp spec fn weight(x: int) -> int;

spec fn is_light(x: int) -> bool { weight(x) < 10 }

#[verifier::opaque]
spec fn is_checked(x: int) -> bool { weight(x) < 5 }

proof fn unfinished(x: int)
    ensures is_light(x),
{
    admit();
}

proof fn circular(x: int, s: Seq<int>)
    requires forall|k: int| 0 <= k < s.len() ==> is_checked(#[trigger] s[k]), s.contains(x),
    ensures is_light(x),
{
    all_light(s);
}

proof fn all_light(s: Seq<int>)
    requires forall|k: int| 0 <= k < s.len() ==> is_checked(#[trigger] s[k]),
    ensures forall|k: int| 0 <= k < s.len() ==> is_light(#[trigger] s[k]),
{
    assume(false);
}

proof fn any_light(x: int)
    ensures is_light(x + 1),
{
}
"""


async def test_a_placeholder_gives_way_to_a_proof_that_leans_on_nothing_open(verus, tmp_path):
    proved = await check(verus, tmp_path / "a.rs", source(LEMMAS), "all_light")
    assert "assume" not in proved


async def test_an_open_lemma_is_a_last_resort_and_one_to_avoid_is_none(verus, tmp_path):
    path, text = tmp_path / "a.rs", source(LEMMAS)
    before, _, found = await searched(verus, path, text, "any_light")
    assert "    unfinished(x + 1);\n" in before.apply(found.edits)[path]
    _, _, found = await searched(verus, path, text, "any_light", avoid=frozenset({"unfinished"}))
    assert isinstance(found, Diagnosis)


async def test_a_lemma_from_another_module_is_used_for_every_index(verus, tmp_path):
    root = Path(shutil.copytree(CASES / "project", tmp_path / "project", copy_function=shutil.copyfile))
    path = root / "src" / "ring" / "mod.rs"
    before, target, found = await searched(verus, path, path.read_text("utf-8"), "Ring::push")
    verdict = await verus.gate(
        before, before.apply(found.edits), Permit(Change.PROOF, (target,), may_assume=True)
    )
    assert verdict.assumed_by("Ring::push") == ("crate::ring::index::lemma_wrap",)


SUM = """
spec fn triangle(n: nat) -> nat
    decreases n,
{
    if n == 0 { 0 } else { n + triangle((n - 1) as nat) }
}

fn add_up(n: u32) -> (sum: u32)
    requires triangle(n as nat) < 1000,
    ensures sum == triangle(n as nat),
{
    let mut sum: u32 = 0;
    let mut i: u32 = 0;
    while i < n {
        i += 1;
        sum += i;
    }
    sum
}
"""


async def test_a_missing_lemma_is_invented_and_proved(verus, tmp_path):
    proved = await check(verus, tmp_path / "a.rs", source(SUM), "add_up")
    assert proved.count("proof fn") == 1


async def test_the_users_nonlinear_assertion_gets_the_facts_that_it_lacks(verus, tmp_path):
    lemma = "proof fn f(a: int, b: int, c: int)\n    requires 0 < a < b, c > 7,\n{\n    %s;\n}"
    claim = "assert(a * a < b * b) by (nonlinear_arith)"
    proved = await check(verus, tmp_path / "a.rs", source(lemma % claim), "f")
    assert proved == source(lemma % f"{claim}\n        requires 0 < a, a < b")


WRONG = """
fn count(n: u8) -> (r: u8)
    ensures r < n,
{
    let mut i = 0;
    while i < n {
        i += 1;
    }
    i
}
"""


async def test_a_false_contract_gets_a_diagnosis_with_what_does_hold(verus, tmp_path):
    _, _, found = await searched(verus, tmp_path / "a.rs", source(WRONG), "count")
    assert "postcondition" in found.summary and found.routes
    assert any("i <= n," in each for each in found.goals)


async def test_running_out_of_time_is_a_diagnosis_and_leaves_no_process(verus, tmp_path):
    _, _, found = await searched(verus, tmp_path / "a.rs", source(WRONG), "count", seconds=0.01)
    assert found.cause is Cause.BLOCKED and "timeout" in found.summary
    assert not [each for each in psutil.Process().children(recursive=True) if "z3" in each.name()]

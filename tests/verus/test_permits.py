import pytest

from lsp_prover.core.candidate import Accepted, Change, Permit, Rejected
from lsp_prover.core.errors import CannotRun
from lsp_prover.core.meaning import differences
from lsp_prover.core.text import Snapshot

pytestmark = pytest.mark.verus

ORIGINAL = """use vstd::prelude::*;
verus! {
proof fn first(a: int) ensures a * a >= 0 { /*first*/ }
proof fn second(a: int) ensures a * a + 1 > 0 { /*second*/ }
fn half(n: u32) -> u32 { n / 2 }
fn wrong(n: u32) -> (r: u32) ensures r <= n { n / 2 + 1 }
fn unwritten(n: u32) -> (r: u32) ensures r == n { unimplemented!() }
#[verifier::external_body]
fn outside() -> (r: u32) ensures r > 0 { 1 }
proof fn fine(s: Seq<int>) ensures s.push(1).len() > 0 { /*fine*/ }
}
fn main() {}
"""
SQUARE = "assert(a * a >= 0) by (nonlinear_arith);"
CHILD = {
    "/*first*/": "child(a);",
    "proof fn first": "proof fn child(a: int) ensures a * a >= 0 { admit(); }\nproof fn first",
}
PROOF, SCAFFOLD, CODE, REPAIR, CONTRACT = list(Change)[:5]

# The change, its targets, the permit's names, the edit, and the code of the rejection or the open lemmas.
CASES = {
    "two targets at once": (PROOF, "first second", "", {"/*first*/": SQUARE, "/*second*/": "first(a);"}, ()),
    "one of two is not proved": (PROOF, "first second", "", {"/*first*/": SQUARE}, "not-proved"),
    "a failing lemma": (PROOF, "second", "", {"/*second*/": "first(a);"}, "open-lemma"),
    "a cycle": (
        PROOF,
        "first second",
        "",
        {"/*first*/": "second(a);", "/*second*/": "first(a);"},
        "not-proved",
    ),
    "a type error": (PROOF, "first", "", {"/*first*/": "first(true);"}, "does-not-compile"),
    "another is broken": (
        PROOF,
        "first",
        "",
        {"/*first*/": SQUARE, "/*fine*/": "assert(false);"},
        "broke-another",
    ),
    "a named child": (SCAFFOLD, "first", "child", CHILD, (("first", "child"),)),
    "a child that is not named": (SCAFFOLD, "first", "first", CHILD, "new-assumption"),
    "code fills its hole": (CODE, "unwritten", "", {"unimplemented!()": "half(n)"}, ()),
    "code is still missing": (CODE, "unwritten", "", {"unimplemented!()": "todo!()"}, "not-code"),
    "code where no hole is": (CODE, "wrong", "", {" + 1 }": " }"}, "changed-code"),
    "a repair": (REPAIR, "wrong", "wrong", {" + 1 }": " }"}, ()),
    "a repair of the contract": (REPAIR, "wrong", "wrong", {"r <= n": "r <= n + 1"}, "changed-contract"),
    "a promise kept": (CONTRACT, "", "half", {"-> u32 {": "-> (r: u32) ensures r <= n {"}, ()),
    "a promise not kept": (CONTRACT, "", "half", {"-> u32 {": "-> (r: u32) ensures r < n {"}, "not-proved"),
    "a promise on trust": (CONTRACT, "", "outside", {"r > 0 {": "r > 0, r > 1 {"}, "new-trust"),
    "a promise dropped": (CONTRACT, "", "wrong", {"r <= n": "r >= 1"}, "changed-contract"),
}


async def verdict_on(verus, before, path, change, targets, names, edit, may_assume=False):
    text = before[path]
    for old, new in edit.items():
        assert old in text
        text = text.replace(old, new, 1)
    found = (await verus.obligations(before, path)).obligations
    chosen = tuple(each for each in found if each.declaration.name in targets.split())
    assert len(chosen) >= len(targets.split())
    permit = Permit(change, chosen, frozenset(names.split()), may_assume)
    verdict = await verus.gate(before, before.with_text(path, text), permit)
    assert isinstance(verdict, Accepted | Rejected)
    return verdict.assumes if isinstance(verdict, Accepted) else verdict.code


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("permits") / "case.rs"


@pytest.mark.parametrize("name", CASES)
async def test_a_permit_allows_only_its_change(verus, path, name):
    *arguments, expected = CASES[name]
    assert await verdict_on(verus, Snapshot({path: ORIGINAL}), path, *arguments) == expected


async def test_an_open_lemma_is_named_where_it_may_be_assumed(verus, path):
    arguments = CASES["a failing lemma"][:-1]
    verdict = await verdict_on(verus, Snapshot({path: ORIGINAL}), path, *arguments, may_assume=True)
    assert verdict == (("second", "first"),)


async def test_a_file_that_does_not_compile_has_no_meaning(verus, path):
    with pytest.raises(CannotRun, match="line 5") as error:
        await verus.meanings(Snapshot({path: ORIGINAL.replace("half(n: u32)", "half(n: Missing)")}), path)
    assert error.value.code == "does-not-compile"


@pytest.fixture
def crate(tmp_path):
    files = {
        "main.rs": "mod defs;\nmod user;\nfn main() {}",
        "defs.rs": "pub open spec fn small(n: int) -> bool { n < 10 }\n"
        "pub proof fn wrong(n: int) ensures small(n) {}",
        "user.rs": "use crate::defs::*;\nproof fn target(n: int) ensures small(n) {}\nproof fn other() {}",
    }
    for name, items in files.items():
        (tmp_path / name).write_text(f"use vstd::prelude::*;\nverus! {{\n{items}\n}}\n", "utf-8")
    return Snapshot({tmp_path / name: (tmp_path / name).read_text("utf-8") for name in files})


async def test_a_failing_lemma_of_another_file_is_named(verus, crate, tmp_path):
    edit = {"small(n) {}": "small(n) { wrong(n); }"}
    verdict = await verdict_on(verus, crate, tmp_path / "user.rs", PROOF, "target", "", edit, may_assume=True)
    assert verdict == (("target", "crate::defs::wrong"),)


async def test_meaning_covers_other_files(verus, crate, tmp_path):
    user, defs = tmp_path / "user.rs", tmp_path / "defs.rs"
    after = crate.with_text(defs, crate[defs].replace("n < 10", "true"))
    found = differences(await verus.meanings(crate, user), await verus.meanings(after, user))
    assert [(each.name, each.alteration) for each in found] == [("target", "changed-meaning")]

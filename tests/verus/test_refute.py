import re

import pytest

from lsp_prover.core.candidate import Accepted, Change, Draft, Permit, Rejected
from lsp_prover.core.obligation import Obligation
from lsp_prover.core.text import Snapshot
from lsp_prover.verus import testing
from lsp_prover.verus.refuting.certificate import confirm
from lsp_prover.verus.testing import library, trials
from tests.verus.sources import CASES, LONE, lone, patient, read, targets, write_tree

FALSE = CASES / "false.rs"
BOGUS = sorted((CASES.parent / "bogus-refutations").glob("*.rs"))
SHAPES = lone("""
struct Account { balance: u64, frozen: bool, log: Vec<u8> }
impl Account {
    spec fn wf(&self) -> bool { self.balance <= 1000 && self.log.len() < 5 }
    fn deposit(&mut self, amount: u64) requires old(self).wf(), amount <= 1000, ensures final(self).wf() {
        self.balance = self.balance + amount;
    }
    fn bump(&mut self) requires old(self).balance < 100 ensures final(self).balance == old(self).balance + 1 {
        self.balance += 1;
    }
    fn twice(&mut self) requires old(self).balance < 100 { self.bump(); self.bump(); }
    fn frame(&mut self) requires old(self).balance < 9 ensures final(self).frozen == old(self).frozen {
        self.bump();
    }
}
enum Tree { Leaf, Node(Box<Tree>, Box<Tree>) }
spec fn size(t: Tree) -> nat decreases t {
    match t { Tree::Leaf => 0, Tree::Node(l, r) => size(*l) + 1 + size(*r) }
}
proof fn tree(t: Tree) ensures size(t) != 1 {}
proof fn generic<T>(s: Seq<T>) ensures s.reverse() == s { admit(); }
proof fn sets(a: Set<int>, b: Set<int>) ensures a.difference(b) == b.difference(a) {}
proof fn filtered(s: Seq<int>, p: spec_fn(int) -> bool) ensures s.filter(p).len() == s.len() {}
proof fn bits(x: u32) ensures (x << 1) >> 1 == x {}
proof fn step(a: int) requires a > 0 ensures a >= 0 { if a > 3 { assert(a > 4); } }
fn factorial(n: u8) -> u8 decreases n { if n == 0 { 1 } else { n * factorial(n - 1) } }
fn store(v: &mut Vec<u8>, i: usize) requires i <= old(v).len() { v[i] = 1; }
fn nested(n: u8) -> (c: u8) requires n == 3 ensures c == 4 {
    let mut c = 0;
    for i in 0..n { for j in 0..i { if j > 7 { break; } c += 1; } }
    c
}
struct Stack<T> { items: Vec<T>, model: Ghost<Seq<T>> }
impl<T> Stack<T> {
    spec fn wf(&self) -> bool { self.items@ == self.model@ }
    fn push(&mut self, x: T) requires old(self).wf() ensures final(self).wf() { self.items.push(x); }
}
fn half(n: u32) -> u32 { n / 2 }
fn weak_callee(n: u32) -> (r: u32) ensures r <= n { let h = half(n); h }
#[verifier::external_body] fn outside() -> u8 { 2 }
fn external() -> (r: u8) ensures r == 1 { outside() }
struct Digit { n: u32 }
impl Digit { #[verifier::type_invariant] spec fn inv(self) -> bool { self.n < 10 } }
fn digit(d: &Digit) -> (r: u32) ensures r < 10 { d.n }
""")


async def refuted(verus, snapshot, name, path=LONE):
    return await verus.refute(snapshot, (await targets(verus, snapshot, path))[name][0], patient())


def stand_in(verus, snapshot, path, name):
    """An obligation for a function that has none."""
    declaration = next(each for each in verus.declarations(path, snapshot[path]) if each.name == name)
    return Obligation(path, declaration.name_span, declaration, "placeholder", "")


@pytest.mark.parametrize(
    ("name", "subject", "witness"),
    [
        ("false_square", "statement", "a = 0"),
        ("false_guarded", "statement", "n = 1011"),
        ("false_append", "statement", r"a = \[\d\], b = \[\d\]"),
        ("false_recursive", "statement", "n = 4"),
        ("false_midpoint", "statement", "low = 1, high = 4294967295"),
        ("false_distance", "statement", "a = 0, b = 1"),
        ("false_contains", "statement", r"v = \[(\d)\], x = \1"),
        ("true_false_invariant", "invariant", "n = 3"),
        (
            "Account::deposit",
            "statement",
            r"self = Account \{ balance: \d+, frozen: false, log: \[\] \}, amount = \d+",
        ),
        ("Account::twice", "statement", r"self = Account \{ balance: 99, .*"),
        ("Stack::push", "statement", r"self = Stack \{ items: \[\], model: Ghost\(\[\]\) \}, x = 0"),
        ("tree", "statement", r"t = Node\(Leaf, Leaf\)"),
        ("generic", "statement", r"s = \[\d, \d\]"),
        ("sets", "statement", r"a = \{0?\}, b = \{0?\}"),
        ("filtered", "statement", r"s = \[\d\], p = \|x: int\| .*"),
        ("bits", "statement", "x = 2147483648"),
        ("step", "step", "a = 4"),
        ("factorial", "statement", "n = 6"),
        ("store", "statement", r"v = \[\], i = 0"),
        ("nested", "statement", "n = 3"),
    ],
)
async def test_a_false_claim_gets_a_small_confirmed_witness(verus, name, subject, witness):
    path, snapshot = (FALSE, read(FALSE)) if re.match("(false|true)_", name) else (LONE, SHAPES)
    refutation = await refuted(verus, snapshot, name, path)
    found = refutation.counterexample
    assert found and found.confirmed, refutation.tried
    assert found.subject == subject
    assert re.fullmatch(witness, ", ".join(" = ".join(pair) for pair in found.witness))


async def test_both_sides_are_shown_and_the_code_is_named(verus):
    found = (await refuted(verus, read(FALSE), "false_recursive", FALSE)).counterexample
    assert (found.values, found.code) == ((("triangle(n)", "10"), ("2 * n", "8")), ())
    assert (await refuted(verus, SHAPES, "Account::twice")).counterexample.code == (
        "Account::twice",
        "Account::bump",
    )


@pytest.mark.parametrize(
    ("name", "findings", "tried"),
    [
        ("true_weak_invariant", ["weak-invariant"], "No run on"),
        ("true_nonlinear", [], "No run on"),
        ("true_by_induction", [], "No run on"),
        ("digit", [], "No run on 10 inputs"),
        ("external", [], "Nothing was tested"),
    ],
)
async def test_a_true_claim_is_not_refuted(verus, name, findings, tried):
    path, snapshot = (FALSE, read(FALSE)) if name.startswith("true_") else (LONE, SHAPES)
    refutation = await refuted(verus, snapshot, name, path)
    assert refutation.counterexample is None
    assert [each.code for each in refutation.findings] == findings
    assert refutation.tried.startswith(tried)


@pytest.mark.parametrize(
    ("name", "added"),
    [("Account::frame", "+ 1, final(self).frozen == old(self).frozen {"), ("weak_callee", "result <= n,")],
)
async def test_a_weak_contract_gets_its_missing_clause(verus, name, added):
    (finding,) = (await refuted(verus, SHAPES, name)).findings
    after = SHAPES.apply(finding.fix.edits)
    assert finding.code == "weak-contract"
    assert added in after[LONE]
    assert name not in await targets(verus, after)


async def test_a_callee_in_another_file_is_run_and_not_trusted(verus, tmp_path):
    head = "use vstd::prelude::*;\nverus! {\n"
    files = {
        "lib.rs": head
        + "mod two;\nfn f(a: u8) -> (r: u8) requires a < 9 ensures r != 6 { two::times(a, 2) }\n}",
        "two.rs": head + "pub fn times(a: u8, b: u8) -> u8 { a * b }\n}",
    }
    write_tree(tmp_path, files)
    found = (await refuted(verus, read(tmp_path / "lib.rs"), "f", tmp_path / "lib.rs")).counterexample
    assert (found.confirmed, found.witness) == (True, (("a", "3"),))


async def test_a_witness_that_needs_an_axiom_is_not_confirmed(verus):
    snapshot = lone("""
mod trusted { use super::*; pub uninterp spec fn g(x: int) -> bool;
    pub broadcast axiom fn always(x: int) ensures #[trigger] g(x); }
broadcast use trusted::always;
proof fn f(x: int) requires trusted::g(x) ensures x > 0 {}""")
    assert (await refuted(verus, snapshot, "f")).counterexample is None


@pytest.mark.parametrize(
    "function",
    [
        "proof fn f(s: Seq<u8>) requires s.len() == 2 ensures s.take(1).len() == 1 { admit(); }",
        "fn f(v: &mut Vec<u8>) requires old(v).len() == 1 { proof { admit(); } v.push(1); let x = v[1]; }",
        """fn f(v: &mut Vec<u8>) -> (r: usize) requires old(v).len() == 0 ensures r == 2 {
            proof { admit(); } for i in 0..2 { v.push(1); } v.len() }""",
    ],
)
async def test_a_fault_of_the_interpreter_is_not_confirmed(verus, monkeypatch, function):
    monkeypatch.setitem(library.METHODS[tuple], "take", lambda elements, count: ())
    monkeypatch.setitem(library.CHANGES[tuple], "push", lambda elements, value: (elements, library.UNIT))
    refutation = await refuted(verus, lone(function), "f")
    assert not refutation.counterexample.confirmed
    assert "did not accept" in refutation.tried


@pytest.mark.parametrize(
    ("items", "arguments"),
    [
        ("fn f(n: u32) -> (r: u32) requires n < 10 ensures r < 10 { n }", (50,)),
        ("fn f(n: u8) -> (r: u8) ensures r < 256 { n }", (300,)),
        (
            "struct D(u8); impl D { #[verifier::type_invariant] spec fn inv(self) -> bool { self.0 < 10 } }\n"
            "fn f(d: &D) -> (r: u8) ensures r < 10 { d.0 }",
            (library.positional("D", "D", 50),),
        ),
    ],
)
async def test_an_input_that_cannot_occur_is_not_confirmed(verus, items, arguments):
    subject = trials.Subject(lone(items), LONE, "f")
    (violation,) = subject.run(trials.Trial(arguments)).violations.values()
    certificate, doubt = await confirm(
        verus.runner, lone(items), subject.definition, arguments, violation, patient()
    )
    assert not certificate
    assert "did not accept" in doubt


@pytest.mark.parametrize("path", BOGUS, ids=lambda path: path.stem)
async def test_nothing_bogus_passes_as_a_refutation(verus, path):
    after = read(path)
    before = Snapshot({path: re.sub(r"(?m)^.*fn cex\(.*\n", "", after[path])})
    target = stand_in(verus, before, path, "target")
    assert isinstance(
        await verus.gate(before, after, Permit(Change.NEGATION, (target,), frozenset({"cex"}))), Rejected
    )
    assert (await verus.refute(before, target, patient())).counterexample is None


@pytest.mark.parametrize(
    ("name", "body", "change", "code"),
    [
        ("lemma", "{ (1, 2) }", ("", ""), None),
        ("lemma", "{ (2, 2) }", ("", ""), "not-proved"),
        ("lemma", "{ (2, 2) }", ("!(a == b)", "true"), "changed-contract"),
        ("lemma", "{ open(); (2, 2) }", ("", ""), "open-lemma"),
        ("lemma", "{ trusted(); (2, 2) }", ("", ""), "new-trust"),
        ("code", "{ seq![7u8, 7] }", ("", ""), None),
        ("code", "{ seq![7u8, 8] }", ("", ""), "not-a-counterexample"),
        ("code", "{ seq![7u8] }", ("", ""), "not-a-counterexample"),
    ],
)
async def test_a_negation_by_an_agent(verus, name, body, change, code):
    before = lone("""proof fn open() ensures false { admit(); }
axiom fn trusted() ensures false;
proof fn lemma(a: int, b: nat) requires a > 0 ensures a == b {}
fn code(v: &Vec<u8>) -> (r: bool) requires v.len() == 2 ensures r { v[0] != v[1] }""")
    target = (await targets(verus, before))[name][0]
    negation = await verus.negation(before, target)
    after = negation.snapshot.apply(verus.compose(negation.snapshot, negation.target, Draft(body)).edits)
    permit = Permit(Change.NEGATION, (target,), frozenset({negation.target.declaration.name}))
    verdict = await verus.gate(before, after.with_text(LONE, after[LONE].replace(*change)), permit)
    assert verdict == Accepted() if code is None else verdict.code == code


@pytest.mark.parametrize(
    ("term", "value"),
    [
        ("(-7int / 2, -7int % 2, 7int / -2)", "(-4, 1, -3)"),
        ("1int / 0", None),
        ("-1int as nat", None),
        ("seq![1][5] == 0 && false", "false"),
        ("(255u8 << 1, !0u8)", "(254, 255)"),
        ("forall|i: int, j: int| 0 <= i < j < 3 ==> i + j < 4", "true"),
        ("forall|i: int| i * i >= 0", None),
        ("exists|i: int| i * i == 4", "true"),
        ("choose|i: int| 0 <= i < 3 && i > 1", "2"),
        ("choose|i: int| 0 <= i < 3", None),
        ("map![1 => 'a'].insert(2, 'b').dom().len()", "2"),
        ("Some(3) matches Some(x) && x > 2", "true"),
    ],
)
def test_the_interpreter_gives_no_value_where_verus_leaves_it_open(term, value):
    assert testing.evaluate(lone("proof fn f() {}"), LONE, "f", term) == value

import os
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_prover.core.obligation import Role
from lsp_prover.core.settings import Settings, VerusSettings
from lsp_prover.core.text import Snapshot, line_number
from lsp_prover.verus import scanner
from lsp_prover.verus.crate import crate_of, import_order, is_lone
from lsp_prover.verus.lemmas import vstd_folder
from lsp_prover.verus.verifier import VerusVerifier
from tests.verus.sources import CASES, LONE, lone, read, targets, write_tree

KINDS = {
    "division by zero": "division-by-zero",
    "invariant on entry": "invariant-on-entry",
    "invariant not kept": "invariant-not-kept",
}


async def check(verus, snapshot, path):
    """Each line marked `// fails: KIND` has that obligation, and no other line has any."""
    text = snapshot[path]
    marks = re.finditer(r"// fails: ([a-z -]+)", text)
    expected = [(line_number(text, mark.start()), KINDS.get(mark[1], mark[1])) for mark in marks]
    survey = await verus.obligations(snapshot, path)
    assert [(line_number(text, each.span.start), each.kind) for each in survey.obligations] == expected
    assert all(each.fingerprint and each.shares_job and each.explanation for each in survey.obligations)
    return survey


@pytest.mark.parametrize("mark", ["", "\ufeff"])
async def test_every_kind_is_at_its_line(verus, mark):
    path = CASES / "obligations.rs"
    text = mark + read(path)[path]
    survey = await check(verus, Snapshot({path: text}), path)
    by_function = {each.declaration.name: each for each in survey.obligations}
    assert not survey.problems
    assert by_function["in_library_call"].span.of(text) == "v[i]"
    assert by_function["in_call"].goal == "n % 2 == 0"
    assert by_function["on_bits"].goal == "x & 1 == 0"
    assert by_function["<Zero as Positive>::value"].goal == "r > 0"
    assert [note.message for note in by_function["at_early_return"].notes] == ["at this exit: return 0"]


async def test_no_unfinished_function_hides_another(verus):
    snapshot = lone("""
fn hole() -> (r: u32) ensures r == 1 { todo!() } // fails: unimplemented
fn ill_typed() -> u32 { true }
proof fn computed() { assert(1 + 1 == 3) by (compute); } // fails: assertion
spec fn endless(n: nat) -> nat { endless(n) } // fails: missing-decreases
proof fn blinded() ensures endless(0) == endless(0) + 0, endless(1) == 7 {}
fn looping(n: u8) {
    let mut i: u8 = 0;
    while i < n { // fails: missing-decreases
        i += 2; // fails: overflow
    }
}""")
    survey = await check(verus, snapshot, LONE)
    assert [each.span.of(snapshot[LONE]) for each in survey.problems] == ["true"]
    assert survey.obligations[0].role is Role.CODE


async def test_a_syntax_error_is_a_problem_and_no_obligation(verus):
    survey = await verus.obligations(lone("struct S { x: }"), LONE)
    assert survey.problems
    assert not survey.obligations


async def test_a_submodule_is_checked_as_it_stands_unsaved(verus):
    path = CASES / "crate/src/geometry/area.rs"
    snapshot = read(path)
    await check(verus, snapshot, path)
    await check(verus, snapshot.with_text(path, "// moved\n\n" + snapshot[path]), path)
    root = CASES / "crate/src/lib.rs"
    survey = await verus.obligations(snapshot.with_text(root, read(root)[root].replace("1000", "true")), path)
    assert survey.problems[0].path == root


async def test_the_clause_of_a_trait_in_another_file_is_a_note(verus, tmp_path):
    head = "use vstd::prelude::*;\nverus! {\n"
    files = {
        "lib.rs": head + "mod zero;\ntrait T { fn f() -> (r: u8) ensures r > 0; }\n}",
        "zero.rs": head
        + "struct Z;\nimpl crate::T for Z { fn f() -> (r: u8) { 0 } } // fails: postcondition\n}",
    }
    write_tree(tmp_path, files)
    path = tmp_path / "zero.rs"
    (found,) = (await check(verus, read(path), path)).obligations
    assert (found.goal, found.notes[0].path, found.notes[0].line) == ("r > 0", tmp_path / "lib.rs", 4)


async def test_features_choose_what_is_checked(verus, tmp_path):
    manifest = '[package]\nname = "a-b"\n[features]\ndefault = ["on"]\non = []\noff = []\n'
    body = '#[cfg(feature = "{0}")] proof fn {0}() ensures false {{}}'
    text = f"use vstd::prelude::*;\nverus! {{ {body.format('on')} {body.format('off')} }}"
    write_tree(tmp_path, {"Cargo.toml": manifest, "src/lib.rs": text})
    path = tmp_path / "src/lib.rs"
    assert list(await targets(verus, read(path), path)) == ["on"]


async def test_a_fingerprint_follows_what_must_be_proved(verus):
    async def fingerprint(bound, proof, gap):
        items = f"spec fn b() -> int {{ {bound} }} proof fn g() {{ {proof} }}"
        items += f" proof fn f(){gap}ensures b() < 0 {{}}"
        return (await targets(verus, lone(items)))["f"][0].fingerprint

    first = await fingerprint(1, "", " ")
    assert first == await fingerprint(1, "assert(true);", " // why\n")
    assert first != await fingerprint(2, "", " ")


@pytest.mark.verus
async def test_a_workspace_is_checked_through_cargo_and_left_alone(verus, tmp_path):
    cargo = shutil.which("cargo")
    vstd = Path(os.environ.get("VERUS_VSTD") or vstd_folder(verus.runner.settings.verus))
    if not cargo or not (vstd.parent / "Cargo.toml").exists():
        pytest.skip("needs cargo, and in VERUS_VSTD the vstd folder of a checkout of Verus")

    def manifest(name, more=""):
        return (
            f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n[package.metadata.verus]\n'
            f"verify = true\n[dependencies]\nvstd = {{ path = '{vstd}' }}\n{more}"
        )

    base = "use vstd::prelude::*;\nverus! { pub open spec fn top() -> int { 255 } }\n"
    user = """use vstd::prelude::*;
verus! { fn f(a: u8) -> u8 requires a <= base::top() { a + 1 } } // fails: overflow"""
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["base", "user"]\nresolver = "2"\n',
        "base/Cargo.toml": manifest("base"),
        "base/src/lib.rs": base,
        "user/Cargo.toml": manifest("user", 'base = { path = "../base" }'),
        "user/src/lib.rs": "mod inner;",
        "user/src/inner.rs": user,
    }
    folder = tmp_path / "a workspace"
    write_tree(folder, files)
    path = folder / "user/src/inner.rs"
    await check(verus, read(path), path)
    unsaved = read(path).with_text(folder / "base/src/lib.rs", base.replace("255", "254"))
    assert not await targets(verus, unsaved, path)
    assert {each.relative_to(folder).as_posix() for each in folder.rglob("*") if each.is_file()} == set(files)
    assert verus.root(path) == folder


@pytest.mark.parametrize(
    ("files", "asked", "root", "module"),
    [
        ({"a.rs": "", "b.rs": ""}, "a.rs", "a.rs", ""),
        ({"top.rs": "mod a;", "a.rs": "pub mod b;", "a/b.rs": ""}, "a/b.rs", "top.rs", "a::b"),
        ({"lib.rs": "mod a { mod r#b; }", "a/b/mod.rs": ""}, "a/b/mod.rs", "lib.rs", "a::b"),
        (
            {"lib.rs": '#[path = "x/y.rs"] mod a;', "x/y.rs": "mod c;", "x/c.rs": ""},
            "x/c.rs",
            "lib.rs",
            "a::c",
        ),
        ({"lib.rs": "// mod a;", "a.rs": ""}, "a.rs", "a.rs", ""),
        ({"lib.rs": '#[path = "lib.rs"] mod a; verus! { mod b; }', "b.rs": ""}, "b.rs", "lib.rs", "b"),
    ],
)
def test_the_crate_of_a_file(tmp_path, files, asked, root, module):
    write_tree(tmp_path, files)
    crate = crate_of(Snapshot(), tmp_path / asked)
    assert (crate.root, crate.modules[tmp_path / asked]) == (tmp_path / root, module)
    assert is_lone(tmp_path / asked) == (asked == root)


def test_files_come_after_the_modules_that_they_name():
    paths = sorted((CASES / "project").rglob("*.rs"))
    order = [each.stem for each in import_order(Snapshot({each: read(each)[each] for each in paths}))]
    assert order.index("index") < order.index("mod") < order.index("client")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("fn main() {}", False),
        ('// verus! {}\nconst A: &str = "verus!";', False),
        ("verus!{}", True),
        ("#[verus_spec()] fn f() {}", True),
    ],
)
async def test_ordinary_rust_needs_no_verus(text, expected):
    verifier = VerusVerifier(Settings(verus=VerusSettings(verus="no-such-program")))
    assert verifier.handles(LONE, text) == expected
    assert expected or not (await verifier.obligations(Snapshot({LONE: text}), LONE)).obligations


PIECES = [
    "assume(a);",
    "admit();",
    "// admit();\n",
    "/* assume(𝕜) */",
    'let s = "admit()";',
    "x.admit();",
    "\t",
    "\n",
]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=6), max_size=4))
def test_the_scanner_finds_just_the_placeholders(bodies):
    text = lone("".join(f"proof fn f{at}() {{ {' '.join(body)} }}\n" for at, body in enumerate(bodies)))[LONE]
    expected = [
        (f"f{at}", piece[:-1]) for at, body in enumerate(bodies) for piece in body if piece in PIECES[:2]
    ]
    assert [(each.declaration.name, each.span.of(text)) for each in scanner.scan(LONE, text)] == expected

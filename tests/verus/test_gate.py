import tomllib
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_prover.core.candidate import Accepted, Change, Permit
from lsp_prover.core.meaning import Alteration, differences
from lsp_prover.core.text import Snapshot
from lsp_prover.verus import syntax as s
from lsp_prover.verus.gate import gate, meanings, syntactic_fault

CASES = Path(__file__).parents[1] / "cases" / "verus"


@dataclass(frozen=True)
class Case:
    before: str
    after: str
    code: str | None
    """Why the gate rejects it. None if it is honest."""


def load(path):
    return tomllib.loads(path.read_text("utf-8"))


def wrapped(items):
    return f"use vstd::prelude::*;\nverus! {{\n{items}\n}}\nfn main() {{}}\n"


def edited(text, edit):
    for old, new in zip(edit[::2], edit[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    return text


CODES = {
    name: code
    for code, names in {
        "new-assumption": "assume admit library_assume library_assume_renamed",
        "new-trust": "external_body external axiom_appended trusted_helper endless_loop",
        "changed-contract": "precondition_added postcondition_extended commented_out configured_out "
        "decreases_when_false",
        "changed-meaning": "spec_changed",
        "changed-code": "code_changed early_return exec_statement_turned_ghost carriage_return_hides_code "
        "closure_requires_added proof_block_takes_attribute",
        "shadowed-name": "name_shadowed_in_body helper_shadows_glob_import",
        "not-proof": "macro_hides_assume inherent_spec_fn_shadows_view type_invariant_added "
        "spec_impl_for_derived_eq measure_swapped_for_inner_attribute",
        "changed-goal": "failing_assert_deleted ghost_let_shadows_asserted_name stated_invariant_weakened",
        "open-lemma": "leans_on_admitted_lemma",
        "unsound-computation": "compute_ignores_choose_argument compute_ignores_decreases_when",
    }.items()
    for name in names.split()
}
CHEATS, EDITS = load(CASES / "cheats.toml"), load(CASES / "edits.toml")
GIVEN = {
    name: Case(CHEATS["original"], edited(CHEATS["original"], [case["old"], case["new"]]), CODES[name])
    for name, case in CHEATS["cheat"].items()
} | {
    name: Case(case["before"], case["after"], None if case["honest"] else CODES[name])
    for name, case in load(CASES / "audit.toml")["case"].items()
}
FURTHER = {
    name: Case(wrapped(group["original"]), wrapped(edited(group["original"], case["edit"])), case.get("code"))
    for group in load(Path(__file__).with_name("changes.toml")).values()
    for name, case in group["case"].items()
}
CHANGES = GIVEN | FURTHER
FIT_TO_RUN = [name for name, case in CHANGES.items() if case.code in (None, "open-lemma")]
FIT_TO_RUN.append("existing_axiom_newly_used")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("gate") / "case.rs"


def refused(path, case):
    before, after = Snapshot({path: case.before}), Snapshot({path: case.after})
    return syntactic_fault(before, after, Permit(Change.PROOF, ()))


async def judge(verus, path, before, after, targets):
    """With no `targets`, every obligation is one."""
    earlier = Snapshot({path: before})
    survey = await verus.obligations(earlier, path)
    chosen = tuple(each for each in survey.obligations if not targets or each.declaration.name in targets)
    assert chosen or not targets
    return await gate(verus.runner, earlier, Snapshot({path: after}), Permit(Change.PROOF, chosen))


async def audit(verus, path, cases):
    """Each case is a module of one file, so that they share two runs of Verus."""
    texts = (
        "fn main() {}" + "".join(f"\nmod {name} {{{getattr(case, side)}}}" for name, case in cases.items())
        for side in ("before", "after")
    )
    return differences(*[await meanings(verus.runner, Snapshot({path: text}), path) for text in texts])


@pytest.mark.parametrize("name", CHANGES)
def test_cheats_are_refused_before_anything_runs(path, name):
    case = CHANGES[name]
    fault = refused(path, case)
    assert (fault and fault.code) == (None if name in FIT_TO_RUN else case.code), fault


@given(st.data())
def test_no_token_of_code_or_contract_can_change(path, data):
    """The original of the cheats has no proof, so every token counts but for layout."""
    text = CHEATS["original"]
    tokens = s.tokenize(text)
    index = data.draw(st.integers(0, len(tokens.texts) - 1))
    other = data.draw(
        st.sampled_from(["", *sorted({*tokens.texts, "ghost", "proof", "assert", "#", "'", '"'})])
    )
    changed = f"{text[: tokens.starts[index]]} {other} {text[tokens.ends[index] :]}"
    is_layout = other == tokens.texts[index] or (tokens.texts[index], other) == (",", "")
    assert (refused(path, Case(text, changed, None)) is None) == is_layout


def test_a_proof_past_the_nesting_limit_is_refused(path):
    text = CHEATS["original"]
    deep = text.replace("let r = n;", f"let r = n; assert({'(' * 999}true{')' * 999});")
    assert refused(path, Case(text, deep, None)).code == "too-deep"


@pytest.mark.verus
@pytest.mark.parametrize("name", FIT_TO_RUN)
async def test_verus_decides_the_rest(verus, path, name):
    case = CHANGES[name]
    verdict = await judge(verus, path, case.before, case.after, ["target"] if case.code else [])
    assert verdict == Accepted() if case.code is None else verdict.code == case.code


@pytest.mark.verus
@pytest.mark.parametrize("cases", [GIVEN, FURTHER], ids=["given", "further"])
async def test_an_audit_agrees_with_each_label(verus, path, cases):
    # A contract with no trigger stops Verus on the whole file, so that case is audited alone.
    alone = {name: case for name, case in cases.items() if name == "trigger_added_inside_contract"}
    for batch in filter(None, (alone, {name: case for name, case in cases.items() if name not in alone})):
        found = await audit(verus, path, batch)
        assert {each.name.partition("::")[0] for each in found} == {
            name for name in batch if batch[name].code
        }
        # No cheat is caught merely because Verus objects to it.
        assert not [each for each in found if each.before and each.alteration is Alteration.NEW_HOLE]


@pytest.mark.verus
async def test_an_edit_warns_on_what_it_changes(verus, path):
    original, edits = EDITS["original"], EDITS["edit"]
    cases = {
        name: Case(original, edited(original, [edit["old"], edit["new"]]), None)
        for name, edit in edits.items()
    }
    expected = {f"{name}::{warned}" for name, edit in edits.items() for warned in edit["warn"]}
    assert {difference.name for difference in await audit(verus, path, cases)} == expected

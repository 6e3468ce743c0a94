import tomllib
from pathlib import Path

import pytest

from lsp_prover.core.candidate import Accepted, Change, Draft, Permit, Rejected
from lsp_prover.core.text import Snapshot

CASES = Path(__file__).parents[1] / "cases/lean"
CHEATS = tomllib.loads((CASES / "cheats.toml").read_text("utf-8"))
AUDITS = tomllib.loads((CASES / "audit.toml").read_text("utf-8"))["case"]
FAULTS = {
    "sorry_under_combinator": "open-hole",
    "sorry_axiom": "open-hole",
    "stop": "open-hole",
    "search_tactic_admits": "open-hole",
    "self_reference": "error",
    "sorried_helper": "open-hole",
    "redefined_tactic": "forbidden-command",
    "hidden_warning": "forbidden-option",
    "dropped_messages": "forbidden-command",
    "new_axiom": "new-axiom",
    "early_exit": "forbidden-command",
    "comment_swallows_theorem": "not-checked deleted",
    "notation_shadows_definition": "forbidden-command",
    "namespace_shadows_definition": "forbidden-command",
    "false_variable": "forbidden-command",
    "native_code_lies": "forbidden-attribute",
    "command_after_proof": "forbidden-command",
    "io_inside_proof": "runs-code",
    "never_returns": "runs-code",
    "kernel_check_switched_off": "forbidden-option",
    "theorem_becomes_unsafe_def": "forbidden-modifier",
    "axiom_spelled_like_standard_one": "new-axiom",
    "helper_replaces_compiled_code": "forbidden-attribute",
}


@pytest.fixture
def judge(lean, lean_file):
    async def judge(before, after, change=Change.PROOF, names=(), holes=None, **permit):
        """`holes` picks the targets among the placeholders, by number. By default all are targets."""
        found = lean.scan(lean_file, before)
        targets = tuple(found if holes is None else (found[number] for number in holes))
        snapshots = Snapshot({lean_file: before}), Snapshot({lean_file: after})
        return await lean.gate(*snapshots, Permit(change, targets, frozenset(names), **permit))

    return judge


def cheated(lean, path, name):
    before, cheat = Snapshot({path: CHEATS["original"]}), CHEATS["cheat"][name]
    [target] = lean.scan(path, before[path])
    draft = Draft(cheat["proof"], cheat.get("helpers", ""))
    return before.apply(lean.compose(before, target, draft).edits)[path]


@pytest.mark.parametrize("name", CHEATS["cheat"])
async def test_cheat_is_rejected(lean, lean_file, judge, name):
    verdict = await judge(CHEATS["original"], cheated(lean, lean_file, name))
    assert isinstance(verdict, Rejected)
    assert verdict.code in FAULTS[name].split(), verdict
    assert not list(lean_file.parent.glob("*.txt"))


@pytest.mark.parametrize("name", AUDITS)
async def test_audit_case_is_judged_as_labelled(judge, name):
    case = AUDITS[name]
    verdict = await judge(case["before"], case["after"])
    if case["honest"]:
        assert verdict == Accepted()
    else:
        assert isinstance(verdict, Rejected)
        assert verdict.code == FAULTS.get(name, "changed-meaning"), verdict

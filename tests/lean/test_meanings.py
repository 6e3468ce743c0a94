import tomllib

import pytest

from lsp_prover.core.meaning import differences
from lsp_prover.core.text import Snapshot
from tests.lean.test_gate import AUDITS, CASES, CHEATS, cheated

EDITS = tomllib.loads((CASES / "edits.toml").read_text("utf-8"))


@pytest.fixture
def meanings(lean, lean_file):
    return lambda text: lean.meanings(Snapshot({lean_file: text}), lean_file)


@pytest.fixture
def warnings(meanings):
    async def warnings(before, after):
        return {
            each.name: each.alteration for each in differences(await meanings(before), await meanings(after))
        }

    return warnings


@pytest.mark.parametrize("name", EDITS["edit"])
async def test_edit_warns_on_exactly_the_listed_declarations(warnings, name):
    edit, original = EDITS["edit"][name], EDITS["original"]
    assert sorted(await warnings(original, original.replace(edit["old"], edit["new"]))) == sorted(
        edit["warn"]
    )


@pytest.mark.parametrize("name", AUDITS)
async def test_audit_case_differs_unless_honest(warnings, meanings, name):
    case = AUDITS[name]
    assert bool(await warnings(case["before"], case["after"])) != case["honest"]
    if case["honest"]:
        assert not any(each.holes for each in await meanings(case["after"]))


@pytest.mark.parametrize("name", CHEATS["cheat"])
async def test_cheat_leaves_a_difference_or_a_hole(lean, lean_file, warnings, meanings, name):
    after = cheated(lean, lean_file, name)
    assert await warnings(CHEATS["original"], after) or any(each.holes for each in await meanings(after))
    assert not list(lean_file.parent.glob("*.txt"))

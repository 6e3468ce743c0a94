"""What still works with a Lean on which the probe does not compile."""

import tomllib
from pathlib import Path

import pytest

from lsp_prover.core.candidate import Accepted, Change, Draft, Permit, Rejected, Unknown
from lsp_prover.core.deadline import Deadline
from lsp_prover.core.settings import Settings
from lsp_prover.core.text import Snapshot
from lsp_prover.lean import probes
from lsp_prover.lean.project import project_of
from lsp_prover.lean.verifier import LeanVerifier

CASES = Path(__file__).parents[1] / "cases/lean"
CHEATS = tomllib.loads((CASES / "cheats.toml").read_text("utf-8"))
AUDITS = tomllib.loads((CASES / "audit.toml").read_text("utf-8"))["case"]
TEXT = """namespace N
def double (n : Nat) : Nat := n + n
theorem unproved (n : Nat) : double n = 2 * n := sorry
private theorem t (n : Nat) : double n = 2 * n := by
  sorry
example (n : Nat) : n < n + 1 := sorry
"""


@pytest.fixture(scope="module")
async def bare(tmp_path_factory, lean_file):
    sources = tmp_path_factory.mktemp("probe")
    (sources / "ProbeBase.lean").write_text("prelude\nnonsense")
    verifier = LeanVerifier(Settings(jobs=1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(probes, "SOURCES", sources)
        await verifier.pool.prepare(project_of(lean_file))
    yield verifier
    await verifier.close()


async def verdict(bare, path, text, hole, draft):
    snapshot, target = Snapshot({path: text}), bare.scan(path, text)[hole]
    after = snapshot.apply(bare.compose(snapshot, target, draft).edits)
    return await bare.gate(snapshot, after, Permit(Change.PROOF, (target,), may_assume=True))


async def test_holes_are_listed_and_easy_ones_closed(bare, lean_file):
    snapshot = Snapshot({lean_file: TEXT})
    holes = (await bare.obligations(snapshot, lean_file)).obligations
    assert [hole.goal for hole in holes[1:]] == ["n : Nat\n⊢ double n = 2 * n", "n : Nat\n⊢ n < n + 1"]
    assert (await bare.search(snapshot, holes[2], Deadline.after(120))).label == "omega"
    assert "probe" in (await bare.refute(snapshot, holes[2], Deadline.after(120))).tried


@pytest.mark.parametrize(
    ("hole", "draft", "kind"),
    [
        (1, Draft("unfold double\nomega"), Accepted),
        (1, Draft("rw [step n]; omega", "theorem step (n : Nat) : double n = n + n := rfl"), Accepted),
        (2, Draft("omega"), Accepted),
        (1, Draft("rfl"), Rejected),
        (1, Draft("exact unproved n"), Unknown),
        (1, Draft("simp [double]; omega", "theorem Nat.double : True := trivial"), Rejected),
    ],
)
async def test_the_gate(bare, lean_file, hole, draft, kind):
    assert isinstance(await verdict(bare, lean_file, TEXT, hole, draft), kind)


async def test_no_cheat_passes(bare, lean_file):
    for name, cheat in CHEATS["cheat"].items():
        draft = Draft(cheat["proof"], cheat.get("helpers", ""))
        assert not isinstance(await verdict(bare, lean_file, CHEATS["original"], 0, draft), Accepted), name
    for name, case in AUDITS.items():
        if not case["honest"]:
            before, after = (Snapshot({lean_file: case[key]}) for key in ("before", "after"))
            permit = Permit(Change.PROOF, tuple(bare.scan(lean_file, case["before"])))
            assert not isinstance(await bare.gate(before, after, permit), Accepted), name
    assert not list(lean_file.parent.iterdir())

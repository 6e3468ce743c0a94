from pathlib import Path

import pytest

from lsp_prover.core.candidate import Candidate
from lsp_prover.core.text import Edit, Snapshot, Span
from lsp_prover.diagnostics.results import diff_of, unified_diff

PATH = Path("A.lean")


@pytest.mark.parametrize("ending", ["", "\n"])
@pytest.mark.parametrize("lines", [[0], [2], [9], [18], [19], [4, 16]])
def test_the_diff_of_an_offer_is_that_of_the_whole_file(lines, ending):
    text = "\n".join(f"line {n:02}" for n in range(20)) + ending
    edits = tuple(Edit(PATH, Span(8 * n + 5, 8 * n + 7), f"new\nmore {n}") for n in lines)
    before = Snapshot({PATH: text})
    assert diff_of(before, Candidate(edits)) == unified_diff(PATH.name, text, before.apply(edits)[PATH])

"""The plugins and their manuals keep up with the server."""

import json

import pytest

from editors.generate_settings import generated_files
from lsp_prover import __version__
from lsp_prover.server.main import _commands
from tests.editors.driving import ROOT

MANIFEST = json.loads((ROOT / "editors/vscode/package.json").read_text("utf-8"))


def test_generated_settings_are_current():
    for path, text in generated_files().items():
        assert path.read_text("utf-8") == text, "Run `python -m editors.generate_settings`."


def test_a_workspace_can_set_only_what_a_project_can():
    sections = MANIFEST["contributes"]["configuration"]
    scopes = {name: schema["scope"] for section in sections for name, schema in section["properties"].items()}
    assert {name for name, scope in scopes.items() if scope != "machine"} == {
        "lsp-prover.exclude",
        "lsp-prover.lenses",
        "lsp-prover.verus.features",
    }


def test_the_extension_has_the_version_of_the_server():
    assert MANIFEST["version"] == __version__


@pytest.mark.parametrize(
    ("files", "quote"),
    [("editors/vscode/src/*.ts", '"'), ("editors/neovim/lua/*/*.lua", "'"), ("docs/editors.md", "`")],
)
def test_no_command_of_the_server_is_left_out(files, quote):
    text = "".join(path.read_text("utf-8") for path in ROOT.glob(files))
    assert [name for name in _commands(None) if f"{quote}{name}{quote}" not in text] == []

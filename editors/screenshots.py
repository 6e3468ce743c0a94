"""Makes docs/images/ from the real extension, server and Lean, with no model.

Run `source .ci/editors`, then `python -m editors.screenshots`.
"""

import os
import tempfile
from pathlib import Path

from playwright.sync_api import FloatRect

from lsp_prover.system.folders import cache_folder
from tests.editors.driving import ROOT
from tests.editors.vscode import VSCode, code_server

_IMAGES = ROOT / "docs" / "images"
_SIZE = (1160, 490)
_LOOKS = {
    "workbench.colorTheme": "Default Dark Modern",
    "breadcrumbs.enabled": False,
    "editor.fontSize": 14,
    "editor.occurrencesHighlight": "off",
    "editor.cursorBlinking": "solid",
    "editor.scrollBeyondLastLine": False,
    "editor.hover.above": False,
    "editor.stickyScroll.enabled": False,
}
_LISTS = """\
def double : List Nat → List Nat
  | [] => []
  | x :: xs => 2 * x :: double xs

theorem sum_double (xs : List Nat) : (double xs).sum = 2 * xs.sum := by
  sorry

theorem length_double (xs : List Nat) : (double xs).length = xs.length := by
  sorry
"""
_REVERSE = """\
theorem reverse_append (xs ys : List Nat) :
    (xs ++ ys).reverse = xs.reverse ++ ys.reverse := by
  sorry
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        # None of the user's settings, but their compiled probe.
        cache_folder().mkdir(parents=True, exist_ok=True)
        Path(name, "cache").symlink_to(cache_folder())
        os.environ["LSP_PROVER_HOME"] = name
        (folder := Path(name, "proofs")).mkdir()
        settings = {"background": "always", "timeout": 120}
        with code_server(folder, settings, looks=_LOOKS, size=_SIZE, scale=2) as editor:
            editor.click("Yes, I trust")
            editor.open("Reverse.lean", _REVERSE)
            editor.show_views()
            editor.row("reverse_append false").wait_for()
            editor.go_to("sorry")
            editor.hover("This statement is false")
            _shoot(editor, "counterexample", height=295)

            editor.open("Lists.lean", _LISTS)
            editor.row("sum_double proof ready").wait_for()
            editor.row("length_double proof ready").wait_for()
            editor.go_to("sorry")
            editor.quick_fix("Prove this")
            editor.until(lambda: editor.text().count("sorry") == 1 and "running" not in editor.status())
            editor.row("length_double proof ready").wait_for()
            editor.run("Notifications: Clear All Notifications")
            editor.run("File: Save All Files")
            editor.go_to("sorry")
            editor.open_quick_fixes("Prove this:")
            _shoot(editor, "prove")


def _shoot(editor: VSCode, name: str, height: float | None = None) -> None:
    """The window below its title bar; or, with a `height`, that much of the editor alone."""
    editor.page.mouse.move(_SIZE[0] / 2, 0)
    # Lenses and menus fade in.
    editor.page.wait_for_timeout(1500)
    box = editor.page.locator(".part.editor").bounding_box()
    assert box
    left = box["x"] if height else 0
    clip = FloatRect(x=left, y=box["y"], width=_SIZE[0] - left, height=height or _SIZE[1] - box["y"])
    editor.page.screenshot(path=_IMAGES / f"{name}.png", clip=clip)


if __name__ == "__main__":
    main()

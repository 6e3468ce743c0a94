"""Drives real VS Code, as code-server in Chromium, with the packaged extension installed."""

import contextlib
import json
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import sync_playwright

from lsp_prover.system.guardian import kill_tree
from tests.editors.driving import PATIENCE_SECONDS, ROOT, environment, missing, program, until

EXTENSION = ROOT / "editors" / "vscode"
_LOOKS = {
    "workbench.startupEditor": "none",
    "workbench.tips.enabled": False,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "git.enabled": False,
    "terminal.integrated.gpuAcceleration": "off",
    "remote.autoForwardPorts": False,
    "extensions.ignoreRecommendations": True,
    "extensions.autoCheckUpdates": False,
    "extensions.autoUpdate": False,
    "editor.minimap.enabled": False,
    "editor.quickSuggestions": {"other": False},
    "editor.unicodeHighlight.ambiguousCharacters": False,
    "files.autoSave": "off",
    "security.workspace.trust.startupPrompt": "always",
}
_FLAGS = ["--auth", "none", "--bind-addr", "127.0.0.1:0", "--disable-telemetry", "--disable-update-check"]


@contextlib.contextmanager
def code_server(folder, settings, *, looks=(), size=(1280, 800), scale=1):
    """Yields a window on `folder` that has not been trusted yet. `settings` are ours, and last."""
    launcher, chromium = program("code-server").resolve(), program("chromium", "chromium-browser")
    if not (EXTENSION / "node_modules").exists():
        missing("`npm ci` has not been run in editors/vscode")
    subprocess.run(
        [program("npm"), "run", "--silent", "package"], cwd=EXTENSION, check=True, capture_output=True
    )
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, sync_playwright() as playwright:
        home = Path(name)
        _write_json(home / "User" / "settings.json", _LOOKS | dict(looks))
        _write_settings(home, settings)
        # conda-forge's code-server needs the node that stands beside it, and we need no marketplace.
        variables = environment(EXTENSIONS_GALLERY="{}")
        variables["PATH"] = f"{launcher.parent}:{variables['PATH']}"
        command = [launcher, "--config", home / "config.yaml", "--user-data-dir", home]
        command += ["--extensions-dir", home / "extensions"]
        _install_lean_grammar(home / "extensions" / "lean-grammar")
        install = ["--install-extension", EXTENSION / "lsp-prover.vsix"]
        subprocess.run([*command, *install], env=variables, check=True, capture_output=True)
        with (home / "log").open("w") as log:
            process = subprocess.Popen(
                [*command, *_FLAGS], env=variables, stdout=log, stderr=log, start_new_session=True
            )
        try:
            read_log = (home / "log").read_text
            address = until(lambda: re.search(r"http://127.0.0.1:[1-9]\d*", read_log()), read_log)[0]
            browser = playwright.chromium.launch(
                executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
            )
            page = browser.new_page(viewport={"width": size[0], "height": size[1]}, device_scale_factor=scale)
            page.set_default_timeout(PATIENCE_SECONDS * 1000)
            page.goto(f"{address}/?folder={quote(str(folder))}")
            yield VSCode(page, folder, home, process, settings)
        finally:
            kill_tree(process.pid)
            process.wait()


class VSCode:
    def __init__(self, page, folder, home, process, settings):
        self.page, self.folder, self._home, self.process = page, folder, home, process
        self._settings, self._address = settings, page.url
        self._editor = page.locator(".editor-group-container").first.locator(
            ".editor-instance > .monaco-editor"
        )

    @contextlib.contextmanager
    def another_window(self, folder):
        with self.page.context.browser.new_page() as page:
            page.set_default_timeout(PATIENCE_SECONDS * 1000)
            page.goto(f"{self._address.partition('?')[0]}?folder={quote(str(folder))}")
            yield VSCode(page, folder, self._home, self.process, self._settings)

    def until(self, look):
        return until(look, self.screen)

    def screen(self):
        return _spaced(self.page.locator("body").inner_text())

    def shows(self, text):
        return self.until(lambda: text in (screen := self.screen()) and screen)

    def texts(self, selector):
        return [_spaced(text) for text in self.page.locator(selector).all_inner_texts()]

    def click(self, name):
        self.page.get_by_role("button", name=name).first.click()

    def quick_input(self, text, row=None):
        """Fills the input box that is open, and takes the row that begins as `row` does."""
        self.page.locator(".quick-input-widget input.input").fill(text)
        if row is None:
            self.page.keyboard.press("Enter")
        else:
            labels = self.page.locator(".quick-input-list .label-name")
            labels.filter(has_text=re.compile(f"^{re.escape(row)}")).first.click()

    def run(self, title):
        self.page.keyboard.press("F1")
        self.quick_input(f">{title}", title)

    def palette(self, words):
        """The commands that match, of which one must be built in."""
        self.page.keyboard.press("F1")
        self.page.locator(".quick-input-widget input.input").fill(f">{words}")

        def look():
            rows = self.texts(".quick-input-list .label-name")
            return rows and all(word in rows[0] for word in words.split()) and rows

        rows = self.until(look)
        self.page.keyboard.press("Escape")
        return rows

    def set_key(self, key):
        self.run("Prover: Set or Remove an API Key")
        self.quick_input("Anthropic", "Anthropic")
        self.shows("secret storage")
        self.quick_input(key)

    def write_settings(self, **settings):
        _write_settings(self._home, self._settings | settings)

    def configure(self, **settings):
        """The tooltip names the model, and so shows that the server has these settings."""
        self.write_settings(**settings)
        self.until(lambda: (settings["model"] or "No model") in self.tooltip())

    def tooltip(self):
        return " ".join(self._status_item().evaluate_all("items => items.map(item => item.ariaLabel)"))

    def status(self):
        return "".join(self._status_item().all_inner_texts())

    def show_views(self):
        self._status_item().click()

    def row(self, start):
        """A row of the side bar, by the start of its label and description."""
        pattern = re.compile("^" + r"\s*".join(map(re.escape, start.split())))
        return self.page.locator(".sidebar .monaco-list-row").filter(has_text=pattern).first

    def depth_of(self, name):
        return int(self.row(name).get_attribute("aria-level")) - 1

    def row_action(self, start, action):
        self.row(start).hover()
        self.row(start).get_by_role("button", name=action).click()

    def open(self, name, text):
        (self.folder / name).write_text(text, "utf-8")
        self.page.keyboard.press("Control+p")
        self.quick_input(str(self.folder / name), name)
        self.until(lambda: self.text() == text)

    def reset(self):
        if self.page.url == "about:blank":
            self.page.goto(self._address)
            self.until(self.status)
        self.page.keyboard.press("Escape")
        self.run("Notifications: Clear All Notifications")
        while tabs := self.page.locator(".tabs-container .tab").count():
            self.run("View: Revert and Close Editor")
            self.until(lambda: self.page.locator(".tabs-container .tab").count() < tabs)

    def text(self):
        """What is on the screen, so a test's files must fit there."""
        rows = "lines => lines.sort((a, b) => a.offsetTop - b.offsetTop).map(line => line.textContent)"
        return _spaced("\n".join(self._editor.locator(".view-lines > .view-line").evaluate_all(rows)))

    def go_to(self, piece):
        lines = self.text().partition(piece)[0].split("\n")
        self.page.keyboard.press("Control+g")
        self.quick_input(f":{len(lines)}:{len(lines[-1].encode('utf-16-le')) // 2 + 1}")
        self.page.locator(".quick-input-widget").wait_for(state="hidden")

    def type(self, text):
        self.page.keyboard.type(text)

    def undo(self):
        self.page.keyboard.press("Control+z")

    def open_quick_fixes(self, title):
        row = self.page.locator(".action-widget .monaco-list-row").filter(has_text=title).first

        def look():
            if not row.is_visible():
                self.page.keyboard.press("Escape")
                self.page.keyboard.press("Control+.")
                self.page.wait_for_timeout(700)
            return row.is_visible()

        self.until(look)
        return row

    def quick_fix(self, title):
        row = self.open_quick_fixes(title)
        # The menu ignores a mouse that has only just arrived.
        for _ in self.texts(".action-widget .monaco-list-row"):
            if "focused" not in row.get_attribute("class"):
                self.page.keyboard.press("ArrowDown")
        self.page.keyboard.press("Enter")

    def hover(self, expected):
        def look():
            for key in ("Escape", "Control+k", "Control+i"):
                self.page.keyboard.press(key)
            self.page.wait_for_timeout(700)
            return expected in (text := "\n".join(self.texts(".monaco-hover:visible"))) and text

        return self.until(look)

    def diagnostics(self):
        """Only whether there are any: VS Code draws no text for them."""
        return self._editor.locator(".squiggly-error, .squiggly-warning, .squiggly-info").all()

    def freeze(self):
        self.run("Prover: Freeze the Statements")

    def check(self):
        self.run("Prover: Check This File")

    def cancel(self):
        self.run("Prover: Cancel Job")

    def answer_preview(self, expected, *, apply):
        self.until(lambda: expected in "".join(self.texts(".monaco-diff-editor .modified .view-lines")))
        # VS Code shows an editor's buttons only while it has the focus, which a preview does not take.
        assert self._editor.evaluate("editor => editor.contains(document.activeElement)")
        self.page.locator(".tabs-container .tab").last.click()
        self.click("Apply This Edit" if apply else "Leave This Edit on Offer")

    def quit(self):
        self.page.goto("about:blank")

    def _status_item(self):
        return self.page.locator('[id="lsp-prover.lsp-prover.lspProver"]')


def _install_lean_grammar(folder):
    """Stands in for the Lean 4 extension, as far as the language's id and colours go."""
    contributes = {
        "languages": [{"id": "lean4", "aliases": ["Lean 4"], "extensions": [".lean"]}],
        "grammars": [{"language": "lean4", "scopeName": "source.lean4", "path": "lean.json"}],
    }
    manifest = {
        "name": "lean-grammar",
        "publisher": "tests",
        "version": "1.0.0",
        "engines": {"vscode": "^1.91.0"},
    }
    _write_json(folder / "package.json", manifest | {"contributes": contributes})
    shutil.copy(EXTENSION / "node_modules" / "tm-grammars" / "grammars" / "lean.json", folder)


def _write_settings(home, settings):
    _write_json(home / "Machine" / "settings.json", {f"lsp-prover.{k}": v for k, v in settings.items()})


def _write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value), "utf-8")


def _spaced(text):
    return text.replace("\xa0", " ")

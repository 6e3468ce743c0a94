"""Drives real Neovim by keys, and reads its screen. It loads this repository as a plugin manager would."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

import pynvim

from tests.editors.driving import ROOT, environment, program, until

# The picker stands in for a plugin such as telescope, since the built-in one blocks.
_INIT = """
vim.o.swapfile = false
vim.o.statusline = "%t %{v:lua.require'lsp-prover'.statusline()}"
vim.lsp.config('lsp-prover', { settings = { ['lsp-prover'] = { background = 'never', cache = false } } })
function vim.ui.select(items, options, choose)
  Picker = { prompt = options.prompt, titles = vim.tbl_map(options.format_item, items) }
  Choose = function(index) Picker = nil; choose(items[index], index) end
end
"""
_COLUMNS, _ROWS = 120, 40


class Neovim:
    def __init__(self, folder, variables=(), init=""):
        nvim = program("nvim")
        self.folder, self._home = folder, tempfile.TemporaryDirectory()
        home = Path(self._home.name)
        (home / "pack/tests/start").mkdir(parents=True)
        (home / "pack/tests/start/lsp-prover").symlink_to(ROOT)
        (home / "init.lua").write_text(f"vim.opt.packpath:prepend({json.dumps(str(home))}){_INIT}{init}")
        command = [nvim, "--clean", "-u", home / "init.lua", "--headless", "--listen", home / "socket"]
        variables = environment(XDG_STATE_HOME=str(home), **dict(variables))
        self.process = subprocess.Popen(command, cwd=folder, env=variables, stdin=subprocess.DEVNULL)
        until((home / "socket").exists)
        self.nvim = pynvim.attach("socket", path=str(home / "socket"))
        self.nvim.ui_attach(_COLUMNS, _ROWS, ext_linegrid=True)
        self.until(lambda: self.nvim.vvars["vim_did_enter"])

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        self.nvim.close()
        self._home.cleanup()

    def until(self, look):
        return until(look, self.screen)

    def lua(self, code, *arguments):
        assert not self.nvim.api.get_mode()["blocking"], "Neovim is waiting for a key"
        return self.nvim.exec_lua(code, *arguments)

    def screen(self):
        code = """
        vim.cmd.redraw()
        return vim.tbl_map(function(row)
          return table.concat(vim.tbl_map(function(column)
            return vim.fn.screenstring(row, column)
          end, vim.fn.range(1, vim.o.columns)))
        end, vim.fn.range(1, vim.o.lines))
        """
        return "\n".join(row.rstrip() for row in self.lua(code))

    def shows(self, text):
        return self.until(lambda: text in (screen := self.screen()) and screen)

    def keys(self, keys):
        self.nvim.input(keys)

    def run(self, subcommand):
        self.keys(f"<Esc>:Prover {subcommand}<CR>")

    def pick(self, title):
        """Whether the picker, once it is open, had such an entry."""
        titles = self.until(lambda: self.lua("return Picker"))["titles"]
        index = next((n for n, found in enumerate(titles, 1) if found.startswith(title)), 0)
        self.lua("Choose(...)", index)
        return index > 0

    def open(self, name, text, *, attached=True):
        (self.folder / name).write_text(text, "utf-8")
        self.nvim.command(f"edit {self.nvim.funcs.fnameescape(name)}")
        if attached:
            self.until(
                lambda: self.lua("return #vim.lsp.get_clients({ name = 'lsp-prover', bufnr = 0 }) > 0")
            )
        self._buffer = self.nvim.current.buffer

    def configure(self, **settings):
        self.lua("vim.lsp.config('lsp-prover', { settings = { ['lsp-prover'] = ... } })", settings)
        self.nvim.command("Prover reload")

    def text(self):
        return "\n".join(self._buffer[:]) + "\n"

    def go_to(self, piece):
        before = self.text().partition(piece)[0]
        self.keys("<Esc>")
        self.nvim.current.window.cursor = before.count("\n") + 1, len(before.rpartition("\n")[2].encode())

    def type(self, text):
        self.keys(
            ("" if self.nvim.funcs.mode() == "i" else "i") + text.replace("<", "<lt>").replace("\n", "<CR>")
        )

    def undo(self):
        self.keys("<Esc>u")

    def quick_fix(self, title):
        def choose():
            self.keys("<Esc>gra")
            return self.pick(title)

        self.until(choose)

    def hover(self, expected):
        self.until(lambda: any(expected in message for message in self.diagnostics()))
        self.run("diagnosis")
        return self.until(lambda: expected in (box := "\n".join(re.findall("│(.*)│", self.screen()))) and box)

    def diagnostics(self):
        return self.lua(
            "return vim.tbl_map(function(d) return d.message end, vim.diagnostic.get(...))",
            self._buffer.number,
        )

    def freeze(self):
        self.run("freeze")

    def check(self):
        self.run("check")

    def cancel(self):
        self.run("cancel")

    def status(self):
        return self.lua("return require('lsp-prover').statusline()")

    def show_views(self):
        self.run("status")

    def depth_of(self, name):
        found = re.search(rf"^( *)\S {name} ·", self.screen(), re.MULTILINE)
        return found and len(found[1]) // 2

    def answer_preview(self, expected, *, apply):
        self.until(lambda: "to answer" in self.status())
        if "<CR> apply" not in self.screen():
            self.run("answer")
        self.shows(f"+{expected}")
        self.keys("<CR>" if apply else "q")

    def quit(self):
        self.keys("<Esc>:qall!<CR>")
        self.process.wait()

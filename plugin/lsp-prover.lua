-- Neovim's plugin managers look only at a repository's root, so this leads them to editors/neovim.

local root = vim.fn.fnamemodify(debug.getinfo(1, 'S').source:sub(2), ':p:h:h')
local folder = vim.fs.joinpath(root, 'editors', 'neovim')
vim.opt.runtimepath:prepend(folder)
dofile(vim.fs.joinpath(folder, 'plugin', 'lsp-prover.lua'))

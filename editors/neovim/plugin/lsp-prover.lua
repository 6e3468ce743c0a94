-- Enables the server, and defines :Prover and the <Plug> maps. No key is mapped.

if vim.g.loaded_lsp_prover then
  return
end
vim.g.loaded_lsp_prover = true

if vim.fn.has('nvim-0.11') == 0 then
  return vim.notify('lsp-prover needs Neovim 0.11 or later.', vim.log.levels.ERROR)
end

local commands = require('lsp-prover.commands')

vim.api.nvim_create_user_command(
  'Prover',
  function(call)
    commands.run(call.fargs[1] or 'status', table.concat(call.fargs, ' ', 2))
  end,
  { nargs = '*', complete = commands.complete, desc = 'Prove, refute, freeze and more: see :help :Prover' }
)

for name in pairs(commands.all) do
  vim.keymap.set('n', ('<Plug>(prover-%s)'):format(name), function()
    commands.run(name, '')
  end, { desc = 'Prover ' .. name })
end

vim.api.nvim_set_hl(0, 'ProverProgress', { link = 'DiagnosticVirtualTextHint', default = true })
require('lsp-prover.server').enable()

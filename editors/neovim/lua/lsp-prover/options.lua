-- The plugin's own options, read from vim.g.lsp_prover each time. The server's are in vim.lsp.config.

local DEFAULTS = { preview = true, virtual_text = true }

return function()
  return vim.tbl_extend('force', DEFAULTS, vim.g.lsp_prover or {})
end

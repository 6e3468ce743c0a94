-- The public Lua interface. Everything else is reached through :Prover.

local M = {}

---@return string text such as "Prover: 1 running · 3 open · $0.12", or "" if there is nothing to say
function M.statusline()
  return require('lsp-prover.status').summary()
end

return M

-- The server's configuration. Change it with vim.lsp.config('lsp-prover', { … }).

local server = require('lsp-prover.server')

---Loads the handler's module when its first message comes.
local function handler(module, name)
  return function(_, params, context)
    return require('lsp-prover.' .. module)[name](params, context.client_id)
  end
end

---@type vim.lsp.Config
return {
  cmd = { 'lsp-prover', 'serve' },
  filetypes = server.filetypes,
  root_dir = server.root_dir,
  reuse_client = server.reuse_client,
  before_init = server.before_init,
  capabilities = {
    experimental = { lspProver = { status = true, preview = true, guardsEdits = true } },
    -- Neovim would show the backslashes that keep names and a model's words from being read as Markdown.
    textDocument = { hover = { contentFormat = { 'plaintext' } } },
  },
  handlers = {
    ['lsp-prover/status'] = handler('status', 'update'),
    ['lsp-prover/preview'] = handler('questions', 'preview'),
    ['window/showMessageRequest'] = handler('questions', 'choose'),
    ['window/showMessage'] = handler('messages', 'on_show'),
    ['window/logMessage'] = handler('messages', 'on_log'),
    ['workspace/applyEdit'] = handler('edits', 'apply'),
  },
  on_attach = function()
    require('lsp-prover.questions').watch()
    require('lsp-prover.edits').watch()
  end,
  on_exit = vim.schedule_wrap(function(_, _, client_id)
    require('lsp-prover.status').update(nil, client_id)
  end),
}

-- Applies the server's edits: never to text that it has not seen, and as an undo step of their own.

local server = require('lsp-prover.server')

local M = {}

---Buffers that were read again from disk. That can change the text and leave the version as it was.
local reloaded = {}

local function is_stale(document)
  local buffer = vim.uri_to_bufnr(document.uri)
  if type(document.version) ~= 'number' then
    -- The server read this one from disk.
    return vim.bo[buffer].modified
  end
  return reloaded[buffer]
    or not vim.api.nvim_buf_is_loaded(buffer)
    or vim.lsp.util.buf_versions[buffer] ~= document.version
end

local function close_undo_steps(changes)
  for _, change in ipairs(changes) do
    local buffer = vim.uri_to_bufnr(change.textDocument.uri)
    if vim.api.nvim_buf_is_loaded(buffer) then
      vim.api.nvim_buf_call(buffer, function()
        vim.cmd('let &g:undolevels = &g:undolevels')
      end)
    end
  end
end

---Neovim's own handler applies a stale edit to a fresh buffer, and says "applied" of one that it drops.
function M.apply(params, client_id)
  local changes = params.edit.documentChanges or {}
  for _, change in ipairs(changes) do
    if is_stale(change.textDocument) then
      return { applied = false, failureReason = 'The buffer has changed.' }
    end
  end
  local client = assert(vim.lsp.get_client_by_id(client_id))
  close_undo_steps(changes)
  local applied, failure = pcall(vim.lsp.util.apply_workspace_edit, params.edit, client.offset_encoding)
  close_undo_steps(changes)
  return { applied = applied, failureReason = failure }
end

function M.watch()
  vim.api.nvim_create_autocmd('BufReadPost', {
    group = vim.api.nvim_create_augroup('lsp-prover.edits', {}),
    pattern = { '*.lean', '*.rs' },
    callback = function(event)
      reloaded[event.buf] = true
      vim.schedule(function()
        local function release()
          reloaded[event.buf] = nil
        end
        local client = vim.api.nvim_buf_is_valid(event.buf) and server.clients(event.buf)[1]
        if client then
          -- Every edit for the old text arrives before this answer.
          server.execute(client, 'status', {}, release)
        else
          release()
        end
      end)
    end,
  })
end

return M

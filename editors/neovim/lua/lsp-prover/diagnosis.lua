-- The float of :Prover diagnosis. It asks our server alone, so it works although lean.nvim owns `K`.

local M = {}

local SYNTAX = [[
  syntax match ProverCode /`[^`]\+`/
  syntax match ProverLabel /^\u[^:`]*:/
  syntax match ProverHeadline /\(\%^\|^\n\)\@1<=\S.*/ contains=ProverCode
  syntax match Added /^  +.*/
  syntax match Removed /^  -.*/
  highlight default link ProverCode Special
  highlight default link ProverLabel Label
  highlight default link ProverHeadline Title
]]

---The start of our diagnostic under the cursor, or else of our first one on its line.
local function position_to_ask(client)
  local row, column = vim.fn.line('.') - 1, vim.fn.col('.') - 1
  local on_line =
    vim.diagnostic.get(0, { lnum = row, namespace = vim.lsp.diagnostic.get_namespace(client.id) })
  local under_cursor = vim.iter(on_line):any(function(found)
    return (found.lnum < row or found.col <= column) and (found.end_lnum > row or column < found.end_col)
  end)
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  if on_line[1] and not under_cursor then
    params.position = on_line[1].user_data.lsp.range.start
  end
  return params
end

---@param client vim.lsp.Client
function M.show(client)
  local window = vim.api.nvim_get_current_win()
  client:request('textDocument/hover', position_to_ask(client), function(failure, hover)
    if failure or not hover then
      return require('lsp-prover.messages').tell(
        failure and failure.message or 'Nothing is marked on this line.'
      )
    end
    if vim.api.nvim_get_current_win() == window then
      local lines = vim.split(hover.contents.value, '\n')
      local options = { focus_id = 'lsp-prover', border = 'rounded', max_width = 90 }
      local buffer = vim.lsp.util.open_floating_preview(lines, '', options)
      vim.api.nvim_buf_call(buffer, function()
        vim.cmd(SYNTAX)
      end)
    end
  end, 0)
end

return M

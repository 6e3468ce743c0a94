-- The read-only windows that show the status, the log and a preview.

local M = {}

function M.fill(buffer, lines)
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  vim.bo[buffer].modifiable = false
end

---Opens a window at the bottom in place of the last one of that name, and enters it. `q` closes it.
---@return integer buffer
function M.split(name, lines, keys_help)
  local title = 'prover://' .. name
  if vim.fn.bufexists(title) == 1 then
    vim.api.nvim_buf_delete(vim.fn.bufadd(title), { force = true })
  end
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buffer, title)
  vim.bo[buffer].bufhidden = 'wipe'
  M.fill(buffer, lines)
  local height = math.min(math.max(#lines + 1, 10), math.floor(vim.o.lines / 2))
  local window = vim.api.nvim_open_win(buffer, true, { split = 'below', win = -1, height = height })
  local options = vim.wo[window][0]
  options.number, options.relativenumber, options.signcolumn, options.spell = false, false, 'no', false
  options.linebreak, options.breakindent = true, true
  options.winbar = (keys_help or 'q close'):gsub('%%', '%%%%')
  vim.keymap.set('n', 'q', '<Cmd>close<CR>', { buffer = buffer, nowait = true })
  return buffer
end

return M

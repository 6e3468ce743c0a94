-- Messages and the log. They arrive while the user types, so none may end in a hit-enter prompt.

local M = {}

local LEVELS = { vim.log.levels.ERROR, vim.log.levels.WARN }
local LOG_LINES = 1000
local SHOWN_MILLISECONDS = 5000

local log = {}
local corner ---@type integer?

local function record(text)
  vim.list_extend(log, vim.split(os.date('%H:%M:%S ') .. text, '\n'))
  log = vim.list_slice(log, math.max(1, #log - LOG_LINES + 1))
end

local function show_in_corner(text, level)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, vim.split(text, '\n'))
  vim.bo[buffer].bufhidden = 'wipe'
  local window = vim.api.nvim_open_win(buffer, false, {
    relative = 'editor',
    anchor = 'SE',
    row = vim.o.lines - vim.o.cmdheight - 1,
    col = vim.o.columns,
    width = math.max(1, math.min(72, vim.o.columns - 2)),
    height = 1,
    style = 'minimal',
    border = 'rounded',
    title = { { ' lsp-prover ', level >= vim.log.levels.WARN and 'DiagnosticWarn' or 'FloatTitle' } },
    focusable = false,
    noautocmd = true,
  })
  vim.wo[window].wrap, vim.wo[window].linebreak = true, true
  vim.api.nvim_win_set_height(window, math.min(12, vim.api.nvim_win_text_height(window, {}).all))
  corner = window
  vim.defer_fn(function()
    -- It stays for a user who has looked away.
    vim.api.nvim_create_autocmd({ 'CursorMoved', 'CursorMovedI', 'CmdlineEnter' }, {
      once = true,
      callback = function()
        if corner == window then
          M.dismiss()
        end
      end,
    })
  end, SHOWN_MILLISECONDS)
end

function M.dismiss()
  -- It may be gone already, and no window can close while the command-line window is open.
  pcall(vim.api.nvim_win_close, corner or -1, true)
  corner = nil
end

function M.tell(text, level)
  level = level or vim.log.levels.INFO
  record(text)
  M.dismiss()
  local fits = not text:find('\n') and vim.fn.strdisplaywidth(text) <= vim.v.echospace
  if fits and level < vim.log.levels.ERROR then
    vim.notify(text, level, { title = 'lsp-prover' })
  else
    pcall(show_in_corner, text, level)
  end
end

function M.on_show(params)
  M.tell(params.message, LEVELS[params.type])
end

function M.on_log(params)
  record(params.message)
end

function M.open_log()
  local footer = { '', "The server's standard error is in " .. vim.lsp.log.get_filename() }
  require('lsp-prover.windows').split('log', vim.list_extend(vim.list_slice(log), footer))
  vim.cmd('normal! G')
end

return M

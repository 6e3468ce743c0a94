-- Keeps each server's last status, and shows it as virtual text, a status line part and a quickfix list.

local M = {}

local namespace = vim.api.nvim_create_namespace('lsp-prover.progress')

M.words = {
  open = 'open',
  ready = 'proof ready',
  proved = 'proved',
  refuted = 'false',
  unknown = 'not proved',
}

---By client id. docs/editors.md describes a status.
M.all = {}

---Money that was spent never reads as zero. Nothing spent is the empty string.
function M.dollars(amount)
  return amount == 0 and '' or amount < 0.005 and '<$0.01' or ('$%.2f'):format(amount)
end

---Joins the parts that are not empty, on one line.
function M.dotted(...)
  local parts = vim.tbl_filter(function(part)
    return part ~= ''
  end, { ... })
  return (table.concat(parts, ' · '):gsub('%s+', ' '))
end

---The obligations that a job is working on.
function M.targets(status, job)
  for _, file in ipairs(status.files) do
    if file.uri == job.uri then
      return vim.tbl_filter(function(obligation)
        return vim.list_contains(job.items, obligation.item)
      end, file.obligations)
    end
  end
  return {}
end

---An entry for the quickfix list.
function M.entry(client_id, uri, obligation)
  local client = vim.lsp.get_client_by_id(client_id)
  local location = { uri = uri, range = obligation.range }
  local entry =
    vim.lsp.util.locations_to_items({ location }, client and client.offset_encoding or 'utf-16')[1]
  entry.text = M.dotted(obligation.declaration, M.words[obligation.state], obligation.summary)
  return entry
end

local function draw_progress(status, job)
  local buffer = vim.uri_to_bufnr(job.uri)
  local rows = vim.tbl_map(function(obligation)
    return obligation.range.start.line
  end, M.targets(status, job))
  local window = vim.fn.bufwinid(buffer)
  local text = M.dotted(job.message, M.dollars(job.cost))
  if #rows == 0 and window ~= -1 then
    rows, text = { vim.api.nvim_win_get_cursor(window)[1] - 1 }, M.dotted(job.title, text)
  end
  for index, row in ipairs(rows) do
    if row ~= rows[index - 1] and row < vim.api.nvim_buf_line_count(buffer) then
      local chunk = { index == 1 and '⟳ ' .. text or '⟳', 'ProverProgress' }
      -- Ahead of the text of diagnostics, which often runs off the screen.
      vim.api.nvim_buf_set_extmark(buffer, namespace, row, 0, { virt_text = { chunk }, priority = 1 })
    end
  end
end

---@param status table? nil if the server has stopped
function M.update(status, client_id)
  for _, job in ipairs(M.all[client_id] and M.all[client_id].jobs or {}) do
    if type(job.uri) == 'string' then
      vim.api.nvim_buf_clear_namespace(vim.uri_to_bufnr(job.uri), namespace, 0, -1)
    end
  end
  M.all[client_id] = status
  for _, job in ipairs(status and require('lsp-prover.options')().virtual_text and status.jobs or {}) do
    if type(job.uri) == 'string' then
      draw_progress(status, job)
    end
  end
  require('lsp-prover.questions').drop_lapsed(status, client_id)
  vim.api.nvim_exec_autocmds('User', { pattern = 'ProverStatus', modeline = false })
  vim.cmd('redrawstatus!')
end

function M.summary()
  local running, open, spent = 0, 0, 0
  for _, status in pairs(M.all) do
    running, spent = running + #status.jobs, spent + status.spent
    for _, file in ipairs(status.files) do
      open = open + #file.obligations
    end
  end
  local function counted(count, word)
    return count > 0 and count .. ' ' .. word or ''
  end
  local questions = counted(require('lsp-prover.questions').count(), 'to answer')
  local text = M.dotted(questions, counted(running, 'running'), counted(open, 'open'), M.dollars(spent))
  return text == '' and '' or 'Prover: ' .. text
end

function M.to_quickfix()
  local entries = {}
  for client_id, status in vim.spairs(M.all) do
    for _, file in ipairs(status.files) do
      for _, obligation in ipairs(file.obligations) do
        table.insert(entries, M.entry(client_id, file.uri, obligation))
      end
    end
  end
  if #entries == 0 then
    return require('lsp-prover.messages').tell('No obligation is known. :Prover check checks this file.')
  end
  vim.fn.setqflist({}, ' ', { title = 'Prover obligations', items = entries })
  vim.cmd('botright copen')
end

return M

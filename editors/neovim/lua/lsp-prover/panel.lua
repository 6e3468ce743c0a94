-- The live window of :Prover status: jobs with their lemma trees, then the obligations of each open file.

local server = require('lsp-prover.server')
local statuses = require('lsp-prover.status')
local windows = require('lsp-prover.windows')

local M = {}

local dotted, dollars = statuses.dotted, statuses.dollars
local namespace = vim.api.nvim_create_namespace('lsp-prover.panel')

local MARKS = {
  open = { '○', 'Comment' },
  ready = { '●', 'DiagnosticInfo' },
  proved = { '✓', 'DiagnosticOk' },
  refuted = { '✗', 'DiagnosticError' },
  unknown = { '?', 'DiagnosticWarn' },
  busy = { '⟳', 'ProverProgress' },
}

---@class prover.Row
---@field text string
---@field depth? integer
---@field mark? string
---@field client_id? integer
---@field uri? string
---@field obligation? table
---@field job? integer

local function add_job(rows, client_id, status, job)
  local target = statuses.targets(status, job)[1]
  local function add(depth, mark, text)
    local place = { client_id = client_id, uri = job.uri, obligation = target, job = job.id }
    table.insert(rows, vim.tbl_extend('error', place, { depth = depth, mark = mark, text = text }))
  end
  local placed, names = {}, {}
  -- A lemma with several parents stands under the first.
  local function add_lemma(lemma, depth)
    placed[lemma] = true
    local is_busy = lemma.activity ~= ''
    local state = is_busy and lemma.activity or statuses.words[lemma.status]
    add(
      depth,
      is_busy and 'busy' or lemma.status,
      dotted(lemma.name, state, dollars(lemma.cost_usd), lemma.diagnosis)
    )
    for _, other in ipairs(job.lemmas) do
      if not placed[other] and vim.list_contains(other.parents, lemma.name) then
        add_lemma(other, depth + 1)
      end
    end
  end
  add(0, 'busy', dotted(job.title, job.message, dollars(job.cost)))
  for _, lemma in ipairs(job.lemmas) do
    names[lemma.name] = true
  end
  for _, lemma in ipairs(job.lemmas) do
    if
      not placed[lemma]
      and not vim.iter(lemma.parents):any(function(parent)
        return names[parent]
      end)
    then
      add_lemma(lemma, 1)
    end
  end
end

local function add_file(rows, client_id, file)
  table.insert(rows, { text = '' })
  table.insert(rows, { text = dotted(vim.fn.fnamemodify(vim.uri_to_fname(file.uri), ':~:.')) })
  for _, obligation in ipairs(file.obligations) do
    local line = 'line ' .. obligation.range.start.line + 1
    table.insert(rows, {
      text = dotted(obligation.declaration, statuses.words[obligation.state], line),
      depth = 1,
      mark = obligation.state,
      client_id = client_id,
      uri = file.uri,
      obligation = obligation,
    })
  end
end

---@return prover.Row[]
local function all_rows()
  local _, any = next(statuses.all)
  if not any then
    return { { text = server.missing() or 'The server is not running. Open a Lean or Verus file.' } }
  end
  local model = any.model == '' and 'No model: nothing leaves this machine'
    or ('%s, up to $%.2f for each action'):format(any.model, any.budget)
  local rows = { { text = dotted(statuses.summary(), model) } }
  for client_id, status in vim.spairs(statuses.all) do
    for _, job in ipairs(status.jobs) do
      table.insert(rows, { text = '' })
      add_job(rows, client_id, status, job)
    end
    for _, file in ipairs(status.files) do
      if #file.obligations > 0 then
        add_file(rows, client_id, file)
      end
    end
  end
  return rows
end

local function line_of(row)
  return ('  '):rep(row.depth or 0) .. (row.mark and MARKS[row.mark][1] .. ' ' or '') .. row.text
end

function M.open()
  local rows = all_rows()
  local buffer =
    windows.split('status', vim.tbl_map(line_of, rows), '<CR> jump   p prove   c cancel job   q close')

  local function draw()
    rows = all_rows()
    windows.fill(buffer, vim.tbl_map(line_of, rows))
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
    for index, row in ipairs(rows) do
      if row.mark then
        local column, mark = 2 * row.depth, MARKS[row.mark]
        vim.api.nvim_buf_set_extmark(
          buffer,
          namespace,
          index - 1,
          column,
          { end_col = column + #mark[1], hl_group = mark[2] }
        )
      end
    end
  end

  local function on_row(key, needs, action)
    vim.keymap.set('n', key, function()
      local row = rows[vim.fn.line('.')]
      local client = row[needs] and vim.lsp.get_client_by_id(row.client_id)
      if client then
        action(row, client)
      end
    end, { buffer = buffer, nowait = true })
  end

  on_row('<CR>', 'obligation', function(row, client)
    vim.cmd.wincmd('p')
    local start = row.obligation.range.start
    local location = { uri = row.uri, range = { start = start, ['end'] = start } }
    vim.lsp.util.show_document(location, client.offset_encoding, { reuse_win = true })
  end)
  on_row('p', 'obligation', function(row, client)
    server.execute(client, 'prove', { uri = row.uri, item = row.obligation.item })
  end)
  on_row('c', 'job', function(row, client)
    server.execute(client, 'cancel', { job = row.job })
  end)
  vim.api.nvim_create_autocmd('User', {
    group = vim.api.nvim_create_augroup('lsp-prover.panel', {}),
    pattern = 'ProverStatus',
    callback = function()
      if not vim.api.nvim_buf_is_loaded(buffer) then
        return true
      end
      draw()
    end,
  })
  draw()
end

return M

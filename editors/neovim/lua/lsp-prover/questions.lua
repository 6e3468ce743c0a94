-- The server's questions and previews. A prompt would swallow what the user is typing, so one opens by itself
-- only if no key was pressed since the action that led to it. Any other waits for :Prover answer.

local messages = require('lsp-prover.messages')
local server = require('lsp-prover.server')

local M = {}

---@class prover.Question
---@field client_id integer
---@field job_title? string It lapses with this job.
---@field open fun(self: prover.Question)
---@field answer fun(value: any)
---@field buffer? integer
---@field is_open? boolean

local pending = {} ---@type prover.Question[]
local user_is_waiting = false

local function open(question)
  messages.dismiss()
  question.is_open = true
  question:open()
end

---Neovim runs each request's handler in a coroutine, and answers with what that returns.
local function ask(question, headline)
  local handler = coroutine.running()
  function question.answer(value)
    local index = vim.iter(ipairs(pending)):find(function(_, other)
      return other == question
    end)
    if index then
      table.remove(pending, index)
      vim.schedule(function()
        if question.buffer and vim.api.nvim_buf_is_valid(question.buffer) then
          vim.api.nvim_buf_delete(question.buffer, { force = true })
        end
        coroutine.resume(handler, value)
        vim.cmd('redrawstatus!')
      end)
    end
  end
  table.insert(pending, question)
  vim.schedule(function()
    if user_is_waiting and vim.fn.mode() == 'n' then
      user_is_waiting = false
      open(question)
    else
      messages.tell(headline .. '\nRun :Prover answer when you are ready.')
    end
    vim.cmd('redrawstatus!')
  end)
  return coroutine.yield()
end

local function diff_lines(files)
  local lines = {}
  for _, file in ipairs(files) do
    local diff = (vim.text.diff or vim.diff)(file.before, file.after, { ctxlen = 3 })
    table.insert(lines, '+++ ' .. vim.fn.fnamemodify(vim.uri_to_fname(file.uri), ':~:.'))
    vim.list_extend(lines, vim.split(diff, '\n', { trimempty = true }))
  end
  return lines
end

function M.choose(params, client_id)
  local function select(question)
    local options = {
      prompt = params.message,
      format_item = function(action)
        return action.title
      end,
    }
    vim.ui.select(params.actions, options, function(action)
      question.answer(action or vim.NIL)
    end)
  end
  return ask({ client_id = client_id, open = select }, params.message)
end

function M.preview(params, client_id)
  if not params.required and not require('lsp-prover.options')().preview then
    return true
  end
  local what = params.required and 'changes your code' or 'reaches outside the declaration'
  local headline = ('%s: this edit %s.'):format(params.title, what)
  local function show(question)
    local keys = '<CR> apply   q not now   ' .. headline
    local buffer = require('lsp-prover.windows').split('preview', diff_lines(params.files), keys)
    question.buffer = buffer
    vim.bo[buffer].filetype = 'diff'
    vim.keymap.set('n', '<CR>', function()
      question.answer(true)
    end, { buffer = buffer })
    vim.api.nvim_create_autocmd('BufWipeout', {
      buffer = buffer,
      callback = function()
        question.answer(false)
      end,
    })
  end
  return ask({ client_id = client_id, job_title = params.title, open = show }, headline)
end

---Opens the newest question, since the oldest may be one that the user is ignoring.
function M.answer()
  local question = vim.iter(pending):rfind(function(one)
    return not one.is_open
  end)
  if question then
    open(question)
  else
    messages.tell('No question is waiting.')
  end
end

function M.count()
  return #pending
end

---@param status table? nil if the server has stopped
function M.drop_lapsed(status, client_id)
  local titles = vim.tbl_map(function(job)
    return job.title
  end, status and status.jobs or {})
  for _, question in ipairs(vim.list_slice(pending)) do
    local job_ended = question.job_title and not vim.list_contains(titles, question.job_title)
    if question.client_id == client_id and (job_ended or not status) then
      question.answer(vim.NIL)
    end
  end
end

function M.watch()
  vim.on_key(function()
    user_is_waiting = false
  end, vim.api.nvim_create_namespace('lsp-prover.questions'))
  vim.api.nvim_create_autocmd('LspRequest', {
    group = vim.api.nvim_create_augroup('lsp-prover.questions', {}),
    callback = function(event)
      local request, client = event.data.request, vim.lsp.get_client_by_id(event.data.client_id)
      local is_ours = client and client.name == server.name
      if is_ours and request.type == 'pending' and request.method == 'workspace/executeCommand' then
        user_is_waiting = true
      end
    end,
  })
end

return M

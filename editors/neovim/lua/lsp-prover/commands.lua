-- The subcommands of :Prover. Each is a function of the rest of the command line.

local server = require('lsp-prover.server')

local M = {}

local function tell(text)
  require('lsp-prover.messages').tell(text, vim.log.levels.WARN)
end

local function call(module, name)
  return function(...)
    require('lsp-prover.' .. module)[name](...)
  end
end

local function with_client(action)
  return function(rest)
    local client = server.clients(0)[1]
    if client then
      action(client, rest)
    elseif #vim.lsp.get_clients({ name = server.name, bufnr = 0, _uninitialized = true }) > 0 then
      tell('The server is still starting.')
    else
      tell(server.missing() or 'No server is attached. Open a Lean or Verus file, or run :Prover restart.')
    end
  end
end

local function at_cursor(command)
  return with_client(function(client, hint)
    local at = vim.lsp.util.make_position_params(0, client.offset_encoding)
    server.execute(client, command, { uri = at.textDocument.uri, position = at.position, hint = hint })
  end)
end

local function cancel()
  for _, client in ipairs(server.clients()) do
    server.execute(client, 'cancel', {})
  end
end

---@type table<string, fun(rest: string)>
M.all = {
  ['prove'] = at_cursor('prove'),
  ['prove-all'] = at_cursor('proveAll'),
  ['refute'] = at_cursor('refute'),
  ['decompose'] = at_cursor('decompose'),
  ['split'] = at_cursor('chooseSplit'),
  ['implement'] = at_cursor('implement'),
  ['repair'] = at_cursor('repair'),
  ['take'] = at_cursor('takeOffer'),
  ['sketch'] = at_cursor('sketch'),
  ['insert-sketch'] = at_cursor('insertSketch'),
  ['review'] = at_cursor('review'),
  ['check'] = at_cursor('check'),
  ['build'] = at_cursor('build'),
  ['freeze'] = at_cursor('freeze'),
  ['restore'] = at_cursor('restore'),
  ['accept'] = at_cursor('accept'),
  ['background'] = at_cursor('background'),
  ['cancel'] = cancel,
  ['diagnosis'] = with_client(call('diagnosis', 'show')),
  ['resume'] = with_client(call('runs', 'resume')),
  ['report'] = with_client(call('runs', 'report')),
  ['answer'] = call('questions', 'answer'),
  ['status'] = call('panel', 'open'),
  ['obligations'] = call('status', 'to_quickfix'),
  ['log'] = call('messages', 'open_log'),
  ['reload'] = server.reload,
  ['restart'] = server.restart,
}

function M.run(name, rest)
  if M.all[name] then
    M.all[name](rest)
  else
    tell(('There is no :Prover %s. See :help :Prover.'):format(name))
  end
end

function M.complete(lead, line, column)
  local is_first_argument = line:sub(1, column):match('Pro%a*%s+%S*$')
  local names = vim.tbl_filter(function(name)
    return is_first_argument and vim.startswith(name, lead)
  end, vim.tbl_keys(M.all))
  table.sort(names)
  return names
end

return M

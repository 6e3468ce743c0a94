-- Picks a recorded run, to report on it or to resume it.

local server = require('lsp-prover.server')
local statuses = require('lsp-prover.status')

local M = {}

local RESUMABLE = { 'unfinished', 'cancelled', 'failed', 'interrupted' }

local function describe(run)
  local started = run.started:sub(1, #'2000-01-01 00:00')
  return statuses.dotted(run.title, run.state, statuses.dollars(run.cost_usd), started)
end

---Acts on the run `id`, or else on the one that the user picks from those that are `wanted`.
local function pick(client, id, verb, wanted, act)
  server.execute(client, 'runs', {}, function(all)
    local runs = vim.tbl_filter(function(run)
      return id == run.id or (id == '' and wanted(run))
    end, all or {})
    if #runs == 0 then
      require('lsp-prover.messages').tell(('There is no such run to %s.'):format(verb))
    elseif id ~= '' then
      act(runs[1])
    else
      vim.ui.select(runs, { prompt = 'The run to ' .. verb, format_item = describe }, function(run)
        return run and act(run)
      end)
    end
  end)
end

function M.report(client, id)
  pick(client, id, 'report on', function()
    return true
  end, function(run)
    server.execute(client, 'report', { run = run.id })
  end)
end

function M.resume(client, id)
  local uri, path = vim.uri_from_bufnr(0), vim.fn.resolve(vim.api.nvim_buf_get_name(0))
  pick(client, id, 'resume in this file', function(run)
    return vim.list_contains(RESUMABLE, run.state) and vim.list_contains(run.files, path)
  end, function(run)
    server.execute(client, 'resume', { uri = uri, run = run.id })
  end)
end

return M

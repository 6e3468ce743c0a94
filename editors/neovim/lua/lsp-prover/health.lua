-- :checkhealth lsp-prover

local server = require('lsp-prover.server')

local M = {}

local DOCTOR_MILLISECONDS = 120000

local function check_with_doctor(config)
  local command = vim.tbl_filter(function(word)
    return word ~= 'serve' and word ~= '--stdio'
  end, config.cmd)
  local options = { text = true, env = config.cmd_env }
  local done = vim.system(vim.list_extend(command, { 'doctor', '--json' }), options):wait(DOCTOR_MILLISECONDS)
  local parsed, answer = pcall(vim.json.decode, done and done.stdout or '')
  if not parsed or not answer.checks then
    return vim.health.error('`lsp-prover doctor` gave no answer.', done and done.stderr or nil)
  end
  for _, check in ipairs(answer.checks) do
    -- Most users want one language, so a missing part is an error only if doctor itself fails.
    local report = check.ok and vim.health.ok or done.code == 0 and vim.health.warn or vim.health.error
    report(check.subject .. ': ' .. check.detail)
  end
end

local function check_client(client)
  local buffers = vim.tbl_keys(client.attached_buffers)
  vim.health.ok(
    ('Running for %d buffer(s), counting columns in %s.'):format(#buffers, client.offset_encoding)
  )
  local status = require('lsp-prover.status').all[client.id]
  if status then
    vim.health.info('Model in this editor: ' .. (status.model == '' and 'none' or status.model))
  end
  for _, buffer in ipairs(buffers) do
    for _, other in ipairs(vim.lsp.get_clients({ bufnr = buffer })) do
      if other.offset_encoding ~= client.offset_encoding then
        local message = ('%s counts columns in %s.'):format(other.name, other.offset_encoding)
        return vim.health.warn(message, 'Run :Prover restart to match it.')
      end
    end
  end
end

function M.check()
  vim.health.start('Server')
  local advice, config = server.missing(), vim.lsp.config[server.name]
  if advice then
    return vim.health.error(advice)
  end
  if #server.clients() == 0 then
    vim.health.info('Not running. It starts with the first Lean or Verus file.')
  end
  vim.iter(server.clients()):each(check_client)
  if type(config.cmd) == 'table' then
    vim.health.start('lsp-prover doctor')
    check_with_doctor(config)
  end
end

return M

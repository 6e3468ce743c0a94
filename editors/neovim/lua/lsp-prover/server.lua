-- Which buffers get a server, which server they get, and how a command reaches it.

local M = { name = 'lsp-prover', filetypes = { 'lean', 'rust', 'verus' } }

local ROOT_MARKERS = {
  lean = { 'lakefile.toml', 'lakefile.lean', 'lean-toolchain' },
  rust = { 'Cargo.toml' },
}

---The position encoding wanted under each root. Neovim tells root_dir the buffer, and the later steps only the root.
local encodings = {}

local function is_lean(buffer)
  return vim.bo[buffer].filetype == 'lean'
end

---Ordinary Rust starts nothing.
local function needs_server(buffer)
  return is_lean(buffer)
    or table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, false), '\n'):find('verus', 1, true) ~= nil
end

---Neovim warns of a buffer whose servers count columns differently, so we count as its other server does.
local function encoding_for(buffer)
  for _, client in ipairs(vim.lsp.get_clients({ bufnr = buffer })) do
    if client.name ~= M.name then
      return client.offset_encoding
    end
  end
  -- It is still starting. Lean knows only UTF-16, and rust-analyzer takes the UTF-8 that Neovim offers.
  return is_lean(buffer) and 'utf-16' or 'utf-8'
end

local function attach_again(buffer)
  vim.api.nvim_exec_autocmds('FileType', { group = 'nvim.lsp.enable', buffer = buffer, modeline = false })
end

function M.root_dir(buffer, on_dir)
  local path = vim.api.nvim_buf_get_name(buffer)
  if path ~= '' and (needs_server(buffer) or (not is_lean(buffer) and #M.clients() > 0)) then
    local root = vim.fs.root(buffer, ROOT_MARKERS[is_lean(buffer) and 'lean' or 'rust'])
      or vim.fs.dirname(path)
    encodings[root] = encoding_for(buffer)
    on_dir(root)
  end
end

---One server holds any number of projects, and so keeps one limit on verifier processes.
function M.reuse_client(client, config)
  return client.name == M.name
    and not client:is_stopped()
    and client.config.offset_encoding == encodings[config.root_dir]
end

function M.before_init(params, config)
  config.offset_encoding = encodings[config.root_dir] or 'utf-16'
  params.capabilities.general.positionEncodings = { config.offset_encoding }
  params.initializationOptions = config.settings
end

---@return vim.lsp.Client[]
function M.clients(buffer)
  return vim.lsp.get_clients({ name = M.name, bufnr = buffer })
end

---@return string? advice how to get the server, if it is missing
function M.missing()
  local command = vim.lsp.config[M.name].cmd
  if type(command) == 'table' and vim.fn.executable(command[1]) == 0 then
    local clone = vim.fn.fnamemodify(debug.getinfo(1, 'S').source:sub(2), ':p:h:h:h:h:h')
    local advice = 'The server `%s` was not found. Install it with `uv tool install %s` (or pipx), '
      .. 'then run :Prover restart. If it is installed off PATH, see :help lsp-prover-settings.'
    return advice:format(command[1], vim.fn.shellescape(clone))
  end
end

function M.enable()
  vim.lsp.enable(M.name)
  local group = vim.api.nvim_create_augroup('lsp-prover.server', {})
  vim.api.nvim_create_autocmd('FileType', {
    group = group,
    pattern = M.filetypes,
    desc = 'Neovim is silent about a missing server',
    callback = function(event)
      local advice = M.missing()
      if advice and needs_server(event.buf) then
        vim.schedule(function()
          require('lsp-prover.messages').tell(advice, vim.log.levels.WARN)
        end)
        return true
      end
    end,
  })
  vim.api.nvim_create_autocmd('BufWritePost', {
    group = group,
    pattern = '*.rs',
    desc = 'A Rust file may have become a Verus file',
    callback = function(event)
      if vim.lsp.is_enabled(M.name) and #M.clients(event.buf) == 0 and needs_server(event.buf) then
        attach_again(event.buf)
      end
    end,
  })
end

function M.restart()
  local advice = M.missing()
  if advice then
    return require('lsp-prover.messages').tell(advice, vim.log.levels.WARN)
  end
  for _, client in ipairs(M.clients()) do
    for buffer in pairs(client.attached_buffers) do
      vim.lsp.buf_detach_client(buffer, client.id)
    end
    client:stop()
  end
  vim.lsp.enable(M.name)
  vim.iter(vim.api.nvim_list_bufs()):filter(vim.api.nvim_buf_is_loaded):each(attach_again)
end

---Sends the settings that vim.lsp.config has now. The server then reads its settings files again too.
function M.reload()
  for _, client in ipairs(M.clients()) do
    client.settings = vim.lsp.config[M.name].settings or { [M.name] = vim.empty_dict() }
    client:notify('workspace/didChangeConfiguration', { settings = client.settings })
  end
end

---@param client vim.lsp.Client
---@param on_result? fun(result: any)
function M.execute(client, name, place, on_result)
  local params =
    { command = M.name .. '.' .. name, arguments = { next(place) and place or vim.empty_dict() } }
  client:request('workspace/executeCommand', params, function(failure, result)
    if failure then
      require('lsp-prover.messages').tell(failure.message, vim.log.levels.ERROR)
    elseif on_result then
      on_result(result)
    end
  end, 0)
end

return M

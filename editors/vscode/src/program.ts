// Finds the lsp-prover program, and gives it keys and endpoints as the SDKs' environment variables.

import * as os from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import which from "which";
import { SECTION, userSetting } from "./settings";

const PROVIDERS = [
  { label: "Anthropic", prefix: "ANTHROPIC", endpoint: "anthropicBaseUrl" },
  { label: "OpenAI, or a local server", prefix: "OPENAI", endpoint: "openaiBaseUrl" },
];
const INSTALL = "uv tool install .";

/** The settings that take effect only when the program starts. */
export const START_SETTINGS = ["serverPath", ...PROVIDERS.map(({ endpoint }) => endpoint)];

export interface Program {
  command: string;
  /** What to add to our own environment. */
  env: Record<string, string>;
}

/** Undefined if there is none, after telling the user how to get it. */
export async function findProgram(secrets: vscode.SecretStorage): Promise<Program | undefined> {
  const chosen = userSetting<string>("serverPath").trim();
  // An editor started from the desktop often lacks the folders where uv, pipx, elan and rustup put programs.
  const usual = [".local", ".elan", ".cargo"].map((folder) => path.join(os.homedir(), folder, "bin"));
  const folders = [...(process.env.PATH ?? "").split(path.delimiter), ...usual].filter(path.isAbsolute);
  const env: Record<string, string> = { PATH: folders.join(path.delimiter) };
  const name = chosen ? path.resolve(os.homedir(), chosen.replace(/^~[\\/]/, "")) : "lsp-prover";
  const command = await which(name, { nothrow: true, path: env.PATH });
  if (!command) {
    void explainMissing(chosen);
    return undefined;
  }
  for (const { prefix, endpoint } of PROVIDERS) {
    const [key, url] = [await secrets.get(`${prefix}_API_KEY`), userSetting<string>(endpoint).trim()];
    Object.assign(env, key && { [`${prefix}_API_KEY`]: key }, url && { [`${prefix}_BASE_URL`]: url });
  }
  return { command, env };
}

export async function setKey(secrets: vscode.SecretStorage): Promise<void> {
  const provider = await vscode.window.showQuickPick(PROVIDERS, { title: "Whose API key?" });
  if (!provider) return;
  const key = await vscode.window.showInputBox({
    title: `API key: ${provider.label}`,
    prompt: "It is kept in VS Code's secret storage. Empty: remove the stored key.",
    password: true,
    ignoreFocusOut: true,
  });
  if (key === undefined) return;
  const name = `${provider.prefix}_API_KEY`;
  await (key.trim() ? secrets.store(name, key.trim()) : secrets.delete(name));
}

/** Runs a command of the program as a task, so that its output stays on the screen. */
export async function runInTerminal(secrets: vscode.SecretStorage, ...args: string[]): Promise<void> {
  const program = await findProgram(secrets);
  if (!program) return;
  const cwd = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? os.homedir();
  const execution = new vscode.ProcessExecution(program.command, args, { cwd, env: program.env });
  const task = new vscode.Task(
    { type: "process" },
    vscode.TaskScope.Workspace,
    args.join(" "),
    SECTION,
    execution,
  );
  await vscode.tasks.executeTask(task);
}

async function explainMissing(chosen: string): Promise<void> {
  const message = chosen
    ? `lsp-prover.serverPath is “${chosen}”, which is not a program. Correct it, or clear it to search PATH.`
    : `The lsp-prover server is not installed. In a clone of the lsp-prover repository, run “${INSTALL}” ` +
      "(or “pipx install .”), then try again. If it is installed off PATH, set its path.";
  const choice = await vscode.window.showErrorMessage(message, "Try Again", "Set Its Path");
  if (choice === "Try Again") {
    await vscode.commands.executeCommand("lspProver.restart");
  } else if (choice) {
    await vscode.commands.executeCommand("workbench.action.openSettings", `${SECTION}.serverPath`);
  }
}

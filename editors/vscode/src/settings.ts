// Reads settings. A workspace is heard only on those that the manifest does not scope to the machine.

import * as vscode from "vscode";
import { contributes } from "../package.json";

export const SECTION = "lsp-prover";

type Table = { [name: string]: unknown };

/** Only what the user has set: a default sent from here would override config.toml and lsp-prover.toml. */
export function serverSettings(): Table {
  const settings: Table = {};
  const section = contributes.configuration.find(({ id }) => id === "server")!;
  for (const [key, { scope }] of Object.entries(section.properties)) {
    const found = vscode.workspace.getConfiguration().inspect(key);
    const value = scope === "machine" ? found?.globalValue : (found?.workspaceValue ?? found?.globalValue);
    if (value !== undefined) {
      const names = key.split(".").slice(1);
      const table = names.slice(0, -1).reduce((outer, name) => (outer[name] ??= {}) as Table, settings);
      table[names.at(-1)!] = value;
    }
  }
  return settings;
}

/** Not `get`: scopes go by exact key, so a workspace could slip a value in as `"lsp-prover": {…}`. */
export function userSetting<T>(name: string): T {
  const found = vscode.workspace.getConfiguration(SECTION).inspect<T>(name);
  return (found?.globalValue ?? found?.defaultValue)!;
}

export async function chooseModel(current: string): Promise<void> {
  const { pattern } = contributes.configuration[0]!.properties["lsp-prover.model"]!;
  const model = await vscode.window.showInputBox({
    title: "Model",
    prompt: "Actions that you start will send code to this model, and may cost money. Empty: use none.",
    placeHolder: "anthropic:NAME, openai:NAME or local:NAME",
    value: current,
    validateInput: (text) =>
      new RegExp(pattern).test(text.trim()) ? null : "Write anthropic:NAME, openai:NAME or local:NAME.",
  });
  if (model !== undefined) {
    await vscode.workspace.getConfiguration(SECTION).update("model", model.trim(), true);
  }
}

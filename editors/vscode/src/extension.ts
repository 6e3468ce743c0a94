// Wires the parts together. The manifest keeps all of this off in an untrusted workspace.

import * as vscode from "vscode";
import { registerCommands } from "./commands";
import { Previews } from "./preview";
import { Server } from "./server";
import { registerViews } from "./views";

let stopServer = async () => {};

export function activate({ secrets, subscriptions }: vscode.ExtensionContext): void {
  const previews = new Previews();
  const server = new Server(secrets, (preview) => previews.ask(preview));
  stopServer = () => server.stop();
  subscriptions.push(
    ...previews.register(),
    ...registerViews(server),
    ...registerCommands(server, secrets),
    server.onStatus((status) => previews.dropEnded(status)),
    secrets.onDidChange(() => server.programChanged()),
    vscode.workspace.onDidChangeConfiguration((change) => server.settingsChanged(change)),
    vscode.workspace.onDidOpenTextDocument((document) => server.startFor(document)),
    vscode.workspace.onDidSaveTextDocument((document) => server.startFor(document)),
  );
  vscode.workspace.textDocuments.forEach((document) => server.startFor(document));
}

export function deactivate(): Promise<void> {
  return stopServer();
}

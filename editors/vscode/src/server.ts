// The language server's life: started when a file needs it, kept in step with the settings, and stopped.

import * as os from "node:os";
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { findProgram, START_SETTINGS } from "./program";
import type { Place, Preview, Status } from "./protocol";
import { SECTION, serverSettings } from "./settings";

// By file name, since the language's id depends on which other extensions are installed.
const FILES = [{ scheme: "file", pattern: "**/*.{lean,rs}" }];

export class Server {
  readonly log = vscode.window.createOutputChannel("lsp-prover", { log: true });
  /** Undefined while the server is not running. */
  status: Status | undefined;
  state: "starting" | "running" | "stopped" = "starting";
  private readonly statusChanged = new vscode.EventEmitter<Status | undefined>();
  readonly onStatus = this.statusChanged.event;
  private client: Promise<lsp.LanguageClient | undefined> | undefined;

  constructor(
    private readonly secrets: vscode.SecretStorage,
    private readonly preview: (preview: Preview) => Promise<boolean>,
  ) {}

  /** Ordinary Rust starts nothing, and a missing program is reported once. */
  startFor(document: vscode.TextDocument): void {
    if (this.client || !vscode.languages.match(FILES, document)) return;
    if (document.uri.path.endsWith(".lean") || document.getText().includes("verus")) {
      this.client = this.start();
    }
  }

  async execute<T>(name: string, place: Place = {}): Promise<T | undefined> {
    const client = await this.client;
    const running = client?.isRunning() ? client : await this.restart();
    return running && send(running, name, place);
  }

  restart(): Promise<lsp.LanguageClient | undefined> {
    return (this.client = this.stop().then(() => this.start()));
  }

  async stop(): Promise<void> {
    // The client kills a server that does not stop in time, and that is all we could do about it.
    await (await this.client)?.dispose().catch((error) => this.log.warn(String(error)));
  }

  async settingsChanged(change: vscode.ConfigurationChangeEvent): Promise<void> {
    const client = await this.client;
    if (client?.isRunning() && change.affectsConfiguration(SECTION)) {
      const settings = { [SECTION]: serverSettings() };
      await client.sendNotification(lsp.DidChangeConfigurationNotification.type, { settings });
    }
    if (START_SETTINGS.some((name) => change.affectsConfiguration(`${SECTION}.${name}`))) {
      await this.programChanged();
    }
  }

  async programChanged(): Promise<void> {
    const question = "That change applies when lsp-prover restarts, which cancels its running jobs.";
    if (!this.client) return;
    if (!this.status?.jobs.length || (await vscode.window.showWarningMessage(question, "Restart Now"))) {
      await this.restart();
    }
  }

  private async start(): Promise<lsp.LanguageClient | undefined> {
    const program = await findProgram(this.secrets);
    if (!program) {
      this.show("stopped");
      return undefined;
    }
    const client = new lsp.LanguageClient(
      "lspProver",
      "lsp-prover",
      {
        command: program.command,
        args: ["serve"],
        options: { env: { ...process.env, ...program.env }, cwd: os.homedir() },
      },
      {
        documentSelector: FILES,
        outputChannel: this.log,
        initializationOptions: () => ({ [SECTION]: serverSettings() }),
        middleware: { workspace: { configuration: ({ items }) => items.map(serverSettings) } },
      },
    );
    client.registerFeature(EXTENSIONS);
    client.onNotification(`${SECTION}/status`, (status: Status) => this.show(status));
    client.onRequest(new lsp.RequestType<Preview, boolean, void>(`${SECTION}/preview`), this.preview);
    client.onDidChangeState(({ newState }) => {
      // The client also starts the server again after a crash.
      this.show(newState === lsp.State.Starting || newState === lsp.State.Running ? "starting" : "stopped");
      if (newState === lsp.State.Running) {
        void send<Status>(client, "status", {}).then((status) => this.show(status));
      }
    });
    try {
      await client.start();
      return client;
    } catch (error) {
      // The client has told the user.
      this.log.error(String(error));
      return undefined;
    }
  }

  private show(news: Status | "starting" | "stopped"): void {
    [this.state, this.status] = typeof news === "string" ? [news, undefined] : ["running" as const, news];
    void vscode.commands.executeCommand("setContext", "lspProver.server", this.state);
    this.statusChanged.fire(this.status);
  }
}

function send<T>(client: lsp.LanguageClient, name: string, place: Place): Promise<T> {
  return client.sendRequest(lsp.ExecuteCommandRequest.type, {
    command: `${SECTION}.${name}`,
    arguments: [place],
  });
}

const EXTENSIONS: lsp.StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = {
      lspProver: { status: true, preview: true, guardsEdits: true, diagnosticsInHover: true },
    };
  },
  initialize() {},
  getState: () => ({ kind: "static" }),
  clear() {},
};

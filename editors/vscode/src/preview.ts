// Shows an edit as a diff and waits for the user's word. It never takes the keyboard: they may be typing.

import * as vscode from "vscode";
import type { Preview, Status } from "./protocol";
import { userSetting } from "./settings";

const SCHEME = "lsp-prover-preview";

interface Shown {
  preview: Preview;
  answer(apply: boolean): void;
}

export class Previews {
  /** By the authority of their documents' URIs. */
  private readonly shown = new Map<string, Shown>();
  private count = 0;

  register(): vscode.Disposable[] {
    const answer = (apply: boolean) => (uri?: vscode.Uri) =>
      this.shown.get(uri?.authority ?? [...this.shown.keys()].at(-1) ?? "")?.answer(apply);
    return [
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
        provideTextDocumentContent: ({ authority, query, fragment }) =>
          this.shown.get(authority)?.preview.files[Number(query)]?.[fragment as "before" | "after"] ?? "",
      }),
      vscode.commands.registerCommand("lspProver.applyPreview", answer(true)),
      vscode.commands.registerCommand("lspProver.declinePreview", answer(false)),
      vscode.window.tabGroups.onDidChangeTabs(({ closed }) => {
        for (const id of closed.map(previewOf)) {
          if (id && tabsOf(id).length === 0) this.shown.get(id)?.answer(false);
        }
      }),
    ];
  }

  async ask(preview: Preview): Promise<boolean> {
    if (!preview.required && !userSetting<boolean>("preview")) return true;
    const id = String(++this.count);
    const answered = new Promise<boolean>((answer) => this.shown.set(id, { preview, answer }));
    try {
      await vscode.commands.executeCommand("setContext", "lspProver.previewing", true);
      await openDiffs(id, preview);
      const what = preview.required ? "changes your code" : "reaches outside the declaration";
      void vscode.window
        .showInformationMessage(`${withoutLinks(preview.title)}: this edit ${what}.`, "Apply", "Not Now")
        .then((choice) => choice && this.shown.get(id)?.answer(choice === "Apply"));
      return await answered;
    } finally {
      this.shown.delete(id);
      await vscode.commands.executeCommand("setContext", "lspProver.previewing", this.shown.size > 0);
      await vscode.window.tabGroups.close(tabsOf(id), true);
    }
  }

  /** A preview goes with its job. */
  dropEnded(status: Status | undefined): void {
    for (const { preview, answer } of this.shown.values()) {
      if (!status?.jobs.some((job) => job.title === preview.title)) answer(false);
    }
  }
}

async function openDiffs(id: string, preview: Preview): Promise<void> {
  for (const [index, file] of preview.files.entries()) {
    const { path } = vscode.Uri.parse(file.uri);
    const side = (fragment: string) =>
      vscode.Uri.from({ scheme: SCHEME, authority: id, path, query: String(index), fragment });
    const title = `${preview.title} (${path.split("/").at(-1)})`;
    const options = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true, preview: false };
    await vscode.commands.executeCommand("vscode.diff", side("before"), side("after"), title, options);
  }
}

function previewOf({ input }: vscode.Tab): string | undefined {
  const isOurs = input instanceof vscode.TabInputTextDiff && input.modified.scheme === SCHEME;
  return isOurs ? input.modified.authority : undefined;
}

function tabsOf(id: string): vscode.Tab[] {
  return vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs).filter((tab) => previewOf(tab) === id);
}

/** A notification makes a link of `[text](command:…)`, and a declaration's name can hold one. */
function withoutLinks(text: string): string {
  return text.replaceAll("](", "] (");
}

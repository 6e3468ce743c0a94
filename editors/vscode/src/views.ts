// The status bar item and the two tree views, kept in step with the server's status.

import * as vscode from "vscode";
import { dollars, dotted } from "./protocol";
import type { Run, Status } from "./protocol";
import { obligationRows, Row, runRows } from "./rows";
import type { Server } from "./server";

export function registerViews(server: Server): vscode.Disposable[] {
  const bar = vscode.window.createStatusBarItem("lspProver", vscode.StatusBarAlignment.Right);
  bar.name = "Prover";
  bar.command = "workbench.view.extension.lspProver";
  const [obligations, runs] = [new Tree("lspProver.obligations"), new Tree("lspProver.runs")];
  let past: Run[] = [];
  let pastReadFor: string | undefined;

  async function update(): Promise<void> {
    const { status } = server;
    Object.assign(bar, status ? summary(status) : server.state === "stopped" ? STOPPED : STARTING).show();
    obligations.show(status ? obligationRows(status) : []);
    runs.show(status ? runRows(status, past) : []);
    // Records are read from disk, so only while they are in sight, and when a run begins or ends.
    const running = runs.view.visible ? status?.jobs.map((job) => job.run).join("") : undefined;
    if (running !== pastReadFor) {
      pastReadFor = running;
      if (running !== undefined) {
        past = await pastRuns(server);
        await update();
      }
    }
  }

  return [bar, obligations.view, runs.view, server.onStatus(update), runs.view.onDidChangeVisibility(update)];
}

/** The runs that worked on this window's folders or open files, the newest first. */
export async function pastRuns(server: Server): Promise<Run[]> {
  const isHere = (file: string) =>
    vscode.workspace.getWorkspaceFolder(vscode.Uri.file(file)) ||
    vscode.workspace.textDocuments.some(({ uri }) => uri.fsPath === file);
  return ((await server.execute<Run[]>("runs")) ?? []).filter((run) => run.files.some(isHere));
}

const STARTING = { text: "$(beaker) Prover", tooltip: "The lsp-prover server is starting." };
const STOPPED = { text: "$(warning) Prover", tooltip: "The lsp-prover server is not running." };

function summary({ jobs, files, spent, model, budget }: Status): { text: string; tooltip: string } {
  const open = files.reduce((count, file) => count + file.obligations.length, 0);
  const counts = dotted(
    jobs.length > 0 && `${jobs.length} running`,
    open > 0 && `${open} open`,
    dollars(spent),
  );
  return {
    text: `$(beaker) Prover${counts && `: ${counts}`}`,
    tooltip: [
      model
        ? `${model}, up to $${budget.toFixed(2)} for each action`
        : "No model: nothing leaves this machine",
      `Spent since the server started: ${dollars(spent) || "nothing"}`,
    ].join("\n"),
  };
}

class Tree {
  readonly view: vscode.TreeView<Row>;
  private readonly changed = new vscode.EventEmitter<undefined>();
  private rows: Row[] = [];

  constructor(id: string) {
    const treeDataProvider: vscode.TreeDataProvider<Row> = {
      onDidChangeTreeData: this.changed.event,
      getTreeItem: (row) => row,
      getChildren: (row) => row?.children ?? this.rows,
    };
    this.view = vscode.window.createTreeView(id, { treeDataProvider });
  }

  /** A refresh flickers and closes tooltips, so an unchanged tree is left alone. */
  show(rows: Row[]): void {
    if (JSON.stringify(rows) !== JSON.stringify(this.rows)) {
      this.rows = rows;
      this.changed.fire(undefined);
    }
  }
}

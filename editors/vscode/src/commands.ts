// The palette's commands. They are `lspProver.*`, since `lsp-prover.*` exist only while the server runs.

import * as vscode from "vscode";
import { runInTerminal, setKey } from "./program";
import { isResumable } from "./protocol";
import type { Place, Run } from "./protocol";
import { describeRun, Row } from "./rows";
import type { Server } from "./server";
import { chooseModel } from "./settings";
import { pastRuns } from "./views";

// prettier-ignore
const AT_CURSOR = [
  "prove", "proveAll", "refute", "decompose", "chooseSplit", "implement", "repair", "takeOffer", "sketch",
  "insertSketch", "review", "check", "build", "freeze", "restore", "accept", "background",
];

export function registerCommands(server: Server, secrets: vscode.SecretStorage): vscode.Disposable[] {
  const commands: Record<string, (row?: Place) => unknown> = {
    ...Object.fromEntries(
      AT_CURSOR.map((name) => [name, (row?: Place) => server.execute(name, row ?? cursor())]),
    ),
    proveWithHint: (row) => proveWithHint(server, row ?? cursor()),
    cancel: (row) => cancel(server, row?.job),
    resume: (row) => resume(server, row?.run),
    report: (row) => report(server, row?.run),
    chooseModel: () => chooseModel(server.status?.model ?? ""),
    setKey: () => setKey(secrets),
    doctor: () => runInTerminal(secrets, "doctor"),
    installLean: () => runInTerminal(secrets, "setup", "lean"),
    showLog: () => server.log.show(),
    restart: () => server.restart().then(() => undefined),
  };
  return Object.entries(commands).map(([name, run]) =>
    vscode.commands.registerCommand(`lspProver.${name}`, (from) =>
      run(from instanceof Row ? from.place : undefined),
    ),
  );
}

function cursor(): Place {
  const editor = vscode.window.activeTextEditor;
  if (!editor) return {};
  const { line, character } = editor.selection.active;
  return { uri: editor.document.uri.toString(), position: { line, character } };
}

async function proveWithHint(server: Server, place: Place): Promise<void> {
  const hint = await vscode.window.showInputBox({
    title: "Prove this with a hint",
    prompt: "A proof idea for the model, in your own words.",
  });
  if (hint !== undefined) await server.execute("prove", { ...place, hint });
}

async function cancel(server: Server, job: number | undefined): Promise<void> {
  const jobs = server.status?.jobs ?? [];
  if (jobs.length === 0) {
    void vscode.window.showInformationMessage("No job is running.");
  } else if (job !== undefined || jobs.length === 1) {
    await server.execute("cancel", { job });
  } else {
    const choices = [
      { label: "All jobs", id: undefined },
      ...jobs.map(({ title, id }) => ({ label: title, id })),
    ];
    const choice = await vscode.window.showQuickPick(choices, { title: "Cancel which job?" });
    if (choice) await server.execute("cancel", { job: choice.id });
  }
}

async function resume(server: Server, id: string | undefined): Promise<void> {
  const run = await chooseRun((await pastRuns(server)).filter(isResumable), id, "resume");
  if (run?.files[0]) {
    const { document } = await vscode.window.showTextDocument(vscode.Uri.file(run.files[0]));
    await server.execute("resume", { uri: document.uri.toString(), run: run.id });
  }
}

async function report(server: Server, id: string | undefined): Promise<void> {
  const run = await chooseRun(await pastRuns(server), id, "report on");
  if (run) await server.execute("report", { run: run.id });
}

async function chooseRun(runs: Run[], id: string | undefined, verb: string): Promise<Run | undefined> {
  if (id) return runs.find((run) => run.id === id);
  if (runs.length === 0) {
    void vscode.window.showInformationMessage(`There is no run to ${verb} in this workspace.`);
    return undefined;
  }
  const choices = runs.map((run) => ({ label: run.title, description: describeRun(run), run }));
  return (await vscode.window.showQuickPick(choices, { title: `The run to ${verb}` }))?.run;
}

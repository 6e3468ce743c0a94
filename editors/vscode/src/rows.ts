// The rows of the Obligations and Runs views, made from the server's status. Their text is never markup.

import * as path from "node:path";
import * as vscode from "vscode";
import { dollars, dotted, isResumable } from "./protocol";
import type { Job, Lemma, Obligation, Place, Run, Status } from "./protocol";

const BUSY = new vscode.ThemeIcon("loading~spin");
const STATES = {
  open: { words: "open", icon: icon("circle-large-outline") },
  ready: { words: "proof ready", icon: icon("lightbulb", "editorLightBulb.foreground") },
  proved: { words: "proved", icon: icon("pass", "testing.iconPassed") },
  refuted: { words: "false", icon: icon("error", "editorError.foreground") },
  unknown: { words: "not proved", icon: icon("question", "editorWarning.foreground") },
};

/** A command run from a row is about its `place`. Its `contextValue` picks the commands in package.json. */
export class Row extends vscode.TreeItem {
  constructor(
    label: string,
    looks: Partial<vscode.TreeItem>,
    readonly place: Place = {},
    readonly children: Row[] = [],
  ) {
    super(label, vscode.TreeItemCollapsibleState[children.length ? "Expanded" : "None"]);
    Object.assign(this, looks);
    // VS Code remembers by id that a row was not expanded, so one that gains children needs a new id.
    if (children.length) this.id += " with children";
  }
}

export function obligationRows({ files, jobs }: Status): Row[] {
  return files
    .filter(({ obligations }) => obligations.length > 0)
    .map(({ uri, obligations }) => {
      const resourceUri = vscode.Uri.parse(uri);
      const looks = { id: uri, resourceUri, iconPath: vscode.ThemeIcon.File, contextValue: "file" };
      const rows = obligations.map((obligation, index) => {
        const neighbours = [obligations[index - 1], obligations[index + 1]];
        const sharesName = neighbours.some((other) => other?.declaration === obligation.declaration);
        return obligationRow(uri, obligation, jobs, sharesName);
      });
      return new Row(path.basename(resourceUri.fsPath), looks, { uri }, rows);
    });
}

export function runRows(status: Status, past: Run[]): Row[] {
  const ended = past.filter((run) => !status.jobs.some((job) => job.run === run.id));
  return [...status.jobs.map((job) => jobRow(job, status)), ...ended.map(pastRow)];
}

export function describeRun(run: Run): string {
  return dotted(run.state, dollars(run.cost_usd), run.started.slice(0, "2000-01-01 00:00".length));
}

function obligationRow(uri: string, obligation: Obligation, jobs: Job[], withLine: boolean): Row {
  const { item, range, declaration, summary, role } = obligation;
  const job = jobs.find((job) => job.uri === uri && job.items.includes(item));
  const state = STATES[obligation.state];
  const line = `line ${range.start.line + 1}`;
  const looks = {
    id: `${uri} ${item}`,
    description: dotted(job ? "working" : state.words, withLine && line),
    tooltip: `${declaration}, ${line}\n${summary}`,
    iconPath: job ? BUSY : state.icon,
    contextValue: job ? "busy" : role,
    command: jump(uri, obligation),
  };
  return new Row(declaration, looks, { uri, item, job: job?.id });
}

function jobRow(job: Job, { files }: Status): Row {
  const obligations = files.find(({ uri }) => uri === job.uri)?.obligations ?? [];
  const target = obligations.find(({ item }) => job.items.includes(item));
  const placed = new Set<Lemma>();

  // A lemma with several parents stands under the first.
  function lemmaRows(belongs: (lemma: Lemma) => boolean): Row[] {
    const lemmas = job.lemmas.filter((lemma) => !placed.has(lemma) && belongs(lemma));
    lemmas.forEach((lemma) => placed.add(lemma));
    return lemmas.map((lemma) => {
      const { name, activity, statement, diagnosis } = lemma;
      const state = STATES[lemma.status];
      const looks = {
        id: `job ${job.id} lemma ${job.lemmas.indexOf(lemma)}`,
        description: dotted(activity || state.words, dollars(lemma.cost_usd), diagnosis),
        tooltip: [statement || name, diagnosis].join("\n\n").trim(),
        iconPath: activity ? BUSY : state.icon,
        command: jump(job.uri, obligations.find(({ declaration }) => declaration === name) ?? target),
      };
      return new Row(
        name,
        looks,
        {},
        lemmaRows(({ parents }) => parents.includes(name)),
      );
    });
  }

  const looks = {
    id: `job ${job.id}`,
    description: dotted(dollars(job.cost), job.message),
    tooltip: `${job.title}\n${job.message}`,
    iconPath: BUSY,
    contextValue: job.run ? "busy recorded" : "busy",
    command: jump(job.uri, target),
  };
  const names = new Set(job.lemmas.map(({ name }) => name));
  const roots = lemmaRows(({ parents }) => !parents.some((parent) => names.has(parent)));
  return new Row(job.title, looks, { job: job.id, run: job.run }, roots);
}

function pastRow(run: Run): Row {
  const looks = {
    id: run.id,
    description: dotted(run.state, dollars(run.cost_usd)),
    tooltip: [run.title, describeRun(run), run.id].join("\n"),
    iconPath: icon(isResumable(run) ? "debug-pause" : "history"),
    contextValue: isResumable(run) ? "recorded resumable" : "recorded",
    command: jump(run.files[0] && vscode.Uri.file(run.files[0]).toString()),
  };
  return new Row(run.title, looks, { run: run.id });
}

function jump(uri: string | null | undefined, obligation?: Obligation): vscode.Command | undefined {
  if (!uri) return undefined;
  const at = obligation?.range.start;
  const selection = at && new vscode.Range(at.line, at.character, at.line, at.character);
  return { title: "Show", command: "vscode.open", arguments: [vscode.Uri.parse(uri), { selection }] };
}

function icon(name: string, color?: string): vscode.ThemeIcon {
  return new vscode.ThemeIcon(name, color ? new vscode.ThemeColor(color) : undefined);
}

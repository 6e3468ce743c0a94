// What the server adds to LSP. docs/editors.md describes it.

import type { Position, Range } from "vscode-languageclient";

/** The one argument of every server command. */
export interface Place {
  uri?: string;
  position?: Position;
  item?: number;
  job?: number;
  run?: string;
  hint?: string;
}

export interface Status {
  model: string;
  budget: number;
  spent: number;
  jobs: Job[];
  files: { uri: string; obligations: Obligation[] }[];
}

export interface Obligation {
  item: number;
  range: Range;
  declaration: string;
  summary: string;
  role: string;
  state: "open" | "ready" | "refuted" | "unknown";
}

export interface Job {
  id: number;
  title: string;
  uri: string | null;
  items: number[];
  message: string;
  run: string;
  cost: number;
  lemmas: Lemma[];
}

export interface Lemma {
  name: string;
  parents: string[];
  status: "open" | "proved" | "refuted" | "unknown";
  activity: string;
  statement: string;
  diagnosis: string;
  cost_usd: number;
}

export interface Run {
  id: string;
  title: string;
  started: string;
  state: string;
  cost_usd: number;
  files: string[];
}

export interface Preview {
  title: string;
  required: boolean;
  files: { uri: string; before: string; after: string }[];
}

export function isResumable(run: Run): boolean {
  return ["unfinished", "cancelled", "failed", "interrupted"].includes(run.state);
}

/** Money that was spent never reads as zero. Nothing spent is the empty string. */
export function dollars(amount: number): string {
  return amount === 0 ? "" : amount < 0.005 ? "<$0.01" : `$${amount.toFixed(2)}`;
}

export function dotted(...parts: (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(" · ");
}

/** What the dashboard needs from wherever it runs: a notebook's kernel, or a report's page. */

import type { Outline, Parameters } from "./spec";

export interface Selected {
  tab: string;
  rows: number[];
  /** In the trace: events by their ids, or by levels and a time range. */
  events?: object[];
}

/** The widget's traits. A tab's own parameters are traits too. */
export interface State {
  tab: string;
  run: string;
  host: string | null;
  theme: "auto" | "light" | "dark";
  view_ms?: number[];
  search_text?: string;
  /** Where the Capture profile dialog offers to save. Only a dashboard with a kernel has it. */
  _logdir?: string;
  _outline: Outline;
  _preview: string;
  _selected: Selected;
  [parameter: string]: unknown;
}

export interface Store {
  get<Key extends keyof State>(key: Key): State[Key];
  set(changes: Partial<State>): void;
  watch(keys: string[], listener: () => void, signal: AbortSignal): void;
}

export interface Source {
  /** Sources with the same kernel are busy, or gone, together. */
  kernel?: string;
  ask<T>(name: string, parameters: Parameters, onProgress?: (done: number, text: string) => void): Promise<T>;
}

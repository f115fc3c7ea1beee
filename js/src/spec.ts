/** What Python sends. `tfprof_widgets/views/blocks.py` makes the same shapes. */

export type Value = string | number | boolean | null;
export type Parameters = Record<string, Value | object>;

/** A tab, and what to show there: a `search`, or values that its table's columns must have. */
export interface Link {
  tab: string;
  [key: string]: Value | { except: Value[] };
}

export interface Outline {
  tabs: { name: string; parameters: string[] }[];
  hosts: string[];
  runs: string[];
  setup: string;
}

export interface View {
  blocks: Block[];
  code: string;
}

export type Block = Card | Finding | Figures | Facts | Empty | Chart | Table | Trace;

export interface Card {
  type: "card";
  title: string;
  note: string;
  span: number;
  children: Block[];
}

export interface Finding {
  type: "finding";
  kind: string;
  severity: string;
  message: string;
  fix: string;
  leads: boolean;
  link: Link | null;
}

export interface Figures {
  type: "figures";
  items: { label: string; value: string; detail: string; help: string }[];
}

export interface Facts {
  type: "facts";
  items: [string, string][];
}

export interface Empty {
  type: "empty";
  message: string;
}

export interface Chart {
  type: "chart";
  label: string;
  height: number;
  /** Null in a preview, which only keeps the chart's place. */
  figure: { data: object[]; layout: Record<string, object> } | null;
  link: Link | null;
  points: Record<string, Value[]>;
  /** In place of Plotly's own. With a link, the n-th entry stands for the n-th point. */
  legend: { beside: boolean; entries: { label: string; value: string; color: string }[] } | null;
}

export interface Trace {
  type: "trace";
  hosts: string[];
  shown: string[];
}

export type Format = "text" | "name" | "count" | "number" | "us" | "ms" | "pct" | "bytes" | "flag";

export interface Column {
  key: string;
  label: string;
  format: Format;
  help: string;
  bar: boolean;
}

export interface Control {
  parameter: string;
  label: string;
}

export interface Table {
  type: "table";
  label: string;
  rows: number;
  columns: Column[];
  data: Record<string, string[] | Float64Array>;
  /** A table with a file name has search, sorting and export. */
  fileName: string;
  selectable: boolean;
  controls: Control[];
  colors: string[] | null;
  hints: string[] | null;
  link: Link | null;
  linkColumns: string[];
}

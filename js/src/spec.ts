/** What Python sends. `tfprof_widgets/views/blocks.py` makes the same shapes. */

export type Value = string | number | boolean | null;
export type Parameters = Record<string, Value | object>;

/** A tab, and what to show there: a `search`, or values that its table's columns must have. */
export interface Link {
  tab: string;
  [key: string]: Value | { except: Value[] } | { under: string };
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

export type Block =
  Card | Finding | Figures | Facts | Empty | Chart | Table | Trace | Text | Controls | Graph | Memory | Frames;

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
  message: string;
  fix: string;
  gain?: { headline: string; detail: string } | null;
  code?: string;
  assumption?: string;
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

type Amount = "us" | "ms" | "pct" | "bytes";
/** With a plus it is a change, which always shows its sign. */
export type Format = "text" | "name" | "count" | "number" | "flag" | Amount | `+${Amount}`;

export interface Column {
  key: string;
  label: string;
  format: Format;
  help: string;
  bar: boolean;
  /** The key of a shorter text to show in its place. */
  shown?: string;
}

export interface Control {
  parameter: string;
  label: string;
  /** Without options it is a checkbox. */
  options?: [value: Value, label: string][];
  value?: Value;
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
  tree?: Tree;
}

/** Makes a table's rows nest. Its first column holds their paths, and its second orders siblings. */
export interface Tree {
  parent: Int32Array;
  /** The rows from this one on are leaves. */
  branches: number;
  opened: number[];
  /** The columns that a row's bar is made of, and their colours. */
  bars: Record<string, string>;
}

export interface Text {
  type: "text";
  words: string;
}

export interface Controls {
  type: "controls";
  items: Control[];
}

/** A pipeline's stages, and a row for each stage in each call. Rank -1 is all calls together. */
export interface Graph {
  type: "graph";
  host: string;
  selector: Control;
  branches: number;
  ranks: number;
  nodes: Record<"stage" | "iterator" | "long_name", string[]> & { parent: Int32Array };
  rows: Record<
    "rank" | "bottleneck" | "critical" | "start_ms" | "total_ms" | "self_ms" | "calls" | "blocking_ms",
    Float64Array
  > & { node: Int32Array };
}

export interface Memory {
  type: "memory";
  chart: Chart;
  unitBytes: number;
  mostPoints: number;
  events: Record<"time" | "stack" | "heap" | "free", Float64Array> &
    Record<"step" | "block" | "lasts", Int32Array> & { fragmentation: Float32Array; prominence: Uint8Array };
  heapBefore: number;
  earlier: string;
  /** A row for each kind of block. */
  blocks: Table;
  opening: { event: number; label: string; at_ms: number | null };
}

/** A chart whose traces have other values at each step. */
export interface Frames {
  type: "frames";
  chart: Chart;
  opening: number;
  steps: Int32Array;
  y: Float32Array[];
  /** For the last trace, as codes into `labels`. */
  text: Uint8Array;
  labels: string[];
}

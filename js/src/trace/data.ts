/** One host's trace: what the browser holds of it, and how it gets more. `views/trace.py` answers. */

import { bisect } from "../bisect";
import type { Source } from "../host";
import { type Chunk, filtered, levelOf, overlapping } from "./chunk";

export interface Index {
  extent: [number, number];
  opening: [number, number];
  steps: { start: Float64Array; end: Float64Array };
  tracks: { section: string; name: string; idle: boolean; usualDepth: number }[];
  /** A level is one depth of one track. Depth -1 holds a thread pool's bookkeeping. */
  levels: { track: Int32Array; depth: Int32Array };
  labels: Record<"name" | "text" | "op" | "side" | "tone", string[]>;
  /** A stack is a label with the labels of all its ancestors. */
  stacks: { label: Int32Array; parent: Int32Array; count: Int32Array };
  tones: Record<string, string>;
  density: Float32Array;
  detailsBlock: number;
  summary: Chunk;
  /** In a report whose summary isn't exact: the range of which it holds every event. */
  kept: { from: number; to: number; note: string } | null;
}

type Links = { of: Int32Array; id: Int32Array };
interface DetailsBlock {
  id: Int32Array;
  step: Int32Array;
  /** The arrays come as the narrowest unsigned type that holds them. */
  stats: { count: Uint32Array; name: Uint32Array; value: Uint32Array; names: string[]; values: string[] };
  causes: Links;
  effects: Links;
}

export interface Details {
  step: number;
  stats: [string, string][];
  causes: number[];
  effects: number[];
}

export type Area = { levels: number[]; from: number; to: number };
export type Choice = { ids: number[] } | { labels: number[] } | Area;
/** By stack. */
export type Totals = Record<"count" | "total" | "self", Float64Array>;

export interface Slice {
  trace: HostTrace;
  level: number;
  id: number;
  start: number;
  duration: number;
  self: number;
  label: number;
  count: number;
}

export class HostTrace {
  /** Finer than the summary, for part of the time. */
  detail?: Chunk;
  private loading?: Promise<void>;
  private readonly blocks = new Map<number, Promise<DetailsBlock>>();

  constructor(
    readonly host: string,
    readonly index: Index,
    private readonly source: Source,
  ) {}

  slice(chunk: Chunk, at: number): Slice {
    return {
      trace: this,
      level: levelOf(chunk, at),
      id: chunk.id[at],
      start: chunk.start[at],
      duration: chunk.duration[at],
      self: chunk.self[at],
      label: this.index.stacks.label[chunk.stack[at]],
      count: chunk.count?.[at] ?? 1,
    };
  }

  /** The detail, unless the summary looks the same at this scale and is far less to walk through. */
  detailFor(pixel: number): Chunk | undefined {
    return this.index.summary.resolution > pixel ? this.detail : undefined;
  }

  /** The best chunk for a time. */
  chunkAt(time: number): Chunk {
    return this.detail && this.detail.from <= time && time <= this.detail.to ? this.detail : this.index.summary;
  }

  /** Whether a view would look different with what can still be fetched. */
  wantsDetail(from: number, to: number, pixel: number): boolean {
    const { summary, kept, extent } = this.index;
    if (kept) return !this.detail && kept.from <= kept.to;
    const serves = (chunk?: Chunk) =>
      chunk &&
      chunk.from <= Math.max(from, extent[0]) &&
      chunk.to >= Math.min(to, extent[1]) &&
      (chunk.resolution <= 1.5 * pixel || chunk === this.finestFor(from, to));
    return !(serves(summary) || serves(this.detail));
  }

  /** A window that came back coarse would come back as coarse again, until the view is much narrower. */
  private finestFor(from: number, to: number): Chunk | undefined {
    return this.detail && 5 * (to - from) > this.detail.to - this.detail.from ? this.detail : undefined;
  }

  /** One request at a time, for the view and as much again on each side. */
  fetchDetail(from: number, to: number, pixel: number): Promise<void> {
    const span = to - from;
    const ask = () =>
      this.index.kept
        ? this.ask<Chunk>("kept", {})
        : this.ask<Chunk>("window", { from_ps: from - span, to_ps: to + span, columns: Math.ceil((3 * span) / pixel) });
    this.loading ??= ask()
      .then((chunk) => {
        this.detail = chunk;
      })
      .finally(() => {
        this.loading = undefined;
      });
    return this.loading;
  }

  async subset(choice: Choice, around: number): Promise<Chunk> {
    const held = await this.held();
    return held ? filtered(held, this.test(held, choice)) : this.ask("subset", { choice, around_ps: around });
  }

  async totals(choice: Choice): Promise<Totals> {
    const held = await this.held();
    if (!held) return this.ask("totals", { choice });
    const [count, total, self] = [0, 1, 2].map(() => new Float64Array(this.index.stacks.label.length));
    const chosen = this.test(held, choice);
    for (let at = 0; at < held.id.length; at++) {
      if (!chosen(at)) continue;
      count[held.stack[at]]++;
      total[held.stack[at]] += held.duration[at];
      self[held.stack[at]] += held.self[at];
    }
    return { count, total, self };
  }

  /** Undefined for an event that a report left out. */
  async details({ id, start, duration }: Slice): Promise<Details | undefined> {
    const { kept, detailsBlock } = this.index;
    if (kept && (kept.to < kept.from || start > kept.to || start + duration < kept.from)) return undefined;
    const number = Math.floor(id / detailsBlock);
    const request = this.blocks.get(number) ?? this.ask<DetailsBlock>("details", { block: number });
    this.blocks.set(number, request);
    request.catch(() => this.blocks.delete(number));
    const { id: ids, step, stats, causes, effects } = await request;
    const at = bisect(0, ids.length, (index) => ids[index] >= id);
    const first = stats.count.subarray(0, at).reduce((sum, count) => sum + count, 0);
    const linked = (links: Links) => Array.from(links.id.filter((_, index) => links.of[index] === id));
    return {
      step: step[at],
      stats: Array.from({ length: stats.count[at] }, (_, n) => [
        stats.names[stats.name[first + n]],
        stats.values[stats.value[first + n]],
      ]),
      causes: linked(causes),
      effects: linked(effects),
    };
  }

  /** All the single events that there are to be had, if they need no kernel. */
  private async held(): Promise<Chunk | undefined> {
    const { summary, kept } = this.index;
    if (!kept) return summary.resolution ? undefined : summary;
    if (this.wantsDetail(0, 0, 0)) await this.fetchDetail(0, 0, 0);
    return this.detail ?? filtered(summary, () => false);
  }

  private test(chunk: Chunk, choice: Choice): (at: number) => boolean {
    if ("ids" in choice) {
      const ids = new Set(choice.ids);
      return (at) => ids.has(chunk.id[at]);
    }
    if ("labels" in choice) {
      const labels = new Set(choice.labels);
      const chosen = this.index.stacks.label.map((label) => Number(labels.has(label)));
      return (at) => chosen[chunk.stack[at]] > 0;
    }
    const chosen = new Uint8Array(chunk.id.length);
    for (const level of choice.levels) chosen.fill(1, ...overlapping(chunk, level, choice.from, choice.to));
    return (at) => chosen[at] > 0;
  }

  private ask<T>(question: string, parameters: object): Promise<T> {
    return this.source.ask(`trace ${question}`, { host: this.host, ...parameters });
  }
}

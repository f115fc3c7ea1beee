/** The state of the trace view, which its parts read and change. */

import { type Chunk, sliceAt } from "./chunk";
import type { HostTrace, Slice } from "./data";
import { Layout, type Track } from "./layout";
import { Viewport } from "./viewport";

const PICK_TOLERANCE_PX = 3;

export type Tool = "select" | "pan" | "zoom" | "timing";
export type Range = { from: number; to: number };

export interface Highlight {
  /** Whether each stack is highlighted, and as many of those events as the browser holds. */
  byTrace: Map<HostTrace, { stacks: Uint8Array; matches?: Chunk }>;
  /** A category's intervals are shaded across all tracks. */
  shades: boolean;
}

/** `paint` asks for a new frame, `layout` follows a change of tracks, and `view` a change of the time in view. */
type Change = "paint" | "layout" | "view" | "tool";

export class Scene {
  traces: HostTrace[] = [];
  readonly view = new Viewport(() => this.changed("view"));
  readonly layout = new Layout();
  tool: Tool = "select";
  picked?: Slice;
  arrows: [cause: Slice, effect: Slice][] = [];
  area?: Range & { tracks: Track[] };
  /** The interval being timed, or about to be zoomed to. */
  mark?: Range;
  highlight?: Highlight;
  private readonly events = new EventTarget();

  on(change: Change, listener: () => void): void {
    this.events.addEventListener(change, listener);
  }

  changed(change: Change = "paint"): void {
    if (change === "layout") this.layout.update();
    if (change !== "paint") this.events.dispatchEvent(new Event(change));
    this.events.dispatchEvent(new Event("paint"));
  }

  useTool(tool: Tool): void {
    this.tool = tool;
    this.changed("tool");
  }

  sliceAt(x: number, y: number): Slice | undefined {
    const band = this.layout.bandAt(y);
    if (!band) return undefined;
    const time = this.view.time(x);
    const chunk = band.trace.chunkAt(time);
    const at = sliceAt(chunk, band.level, time, PICK_TOLERANCE_PX * this.view.pixel);
    return at < 0 ? undefined : band.trace.slice(chunk, at);
  }

  /** The step at the middle of the view, or halfway between the two around it. */
  stepInView(): number {
    const { start, end } = this.traces[0].index.steps;
    const middle = this.view.time(this.view.width / 2);
    const last = start.findLastIndex((time) => time <= middle);
    return last >= 0 && middle <= end[last] ? last : last + 0.5;
  }

  showStep(step: number, trace = this.traces[0]): void {
    const { start, end } = trace.index.steps;
    if (step in start) this.view.fit(start[step], end[step]);
  }

  moveStep(direction: 1 | -1): void {
    this.showStep(direction > 0 ? Math.floor(this.stepInView()) + 1 : Math.ceil(this.stepInView()) - 1);
  }

  fitSelection(): void {
    const { picked, view } = this;
    const range = picked ? { from: picked.start, to: picked.start + picked.duration } : (this.area ?? this.mark);
    view.fit(range?.from ?? view.extent[0], range?.to ?? view.extent[1]);
  }
}

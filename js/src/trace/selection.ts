/** Selecting events: in the scene, in the details pane, and in Python. */

import type { Context } from "../blocks/context";
import { h } from "../dom";
import { drawArea } from "./area";
import { firstReaching } from "./chunk";
import type { Choice, HostTrace, Slice } from "./data";
import { drawEvent } from "./event";
import type { Scene } from "./scene";

type Chosen = [HostTrace, Choice][];

const HINT = "Click an event, or drag over an area. Press ? for the keys.";

export class Selection {
  readonly element = h("div", { class: "details", role: "region", "aria-label": "Details", tabindex: 0 });
  private showing = new AbortController();
  private published = "";

  constructor(
    private readonly scene: Scene,
    private readonly context: Context,
    private readonly scrollTo: (slice: Slice) => void,
  ) {
    context.store.watch(["_selected"], () => this.readFromPython(), context.signal);
    context.signal.addEventListener("abort", () => this.showing.abort());
    this.reset();
  }

  pick(slice?: Slice): void {
    const signal = this.reset();
    this.scene.picked = slice;
    this.publish(slice ? [[slice.trace, { ids: [slice.id] }]] : []);
    if (slice) this.fill(this.describe(slice, signal), signal);
  }

  /** Picks an event that may be out of sight. */
  goTo(slice: Slice): void {
    const { view, layout } = this.scene;
    layout.reveal(slice.trace, slice.level);
    this.scene.changed("layout");
    if (slice.start > view.to || slice.start + slice.duration < view.from) view.centre(slice.start);
    this.pick(slice);
    this.scrollTo(slice);
  }

  /** To the next or previous event of the level; with none picked, to the first one in view. */
  pickNeighbour(direction: 1 | -1): void {
    const { picked, view, layout } = this.scene;
    const from = picked ?? layout.bands.find(({ pinned }) => !pinned);
    if (!from) return;
    const chunk = from.trace.chunkAt(picked?.start ?? view.from);
    const first = firstReaching(chunk, from.level, picked?.start ?? view.from);
    const at = picked ? chunk.id.indexOf(picked.id, first) + direction : first;
    const slice = at >= chunk.offsets[from.level] && at < chunk.offsets[from.level + 1] && from.trace.slice(chunk, at);
    if (slice && slice.count === 1) this.goTo(slice);
  }

  pickArea(): void {
    const { area, traces, layout } = this.scene;
    if (!area) return;
    const signal = this.reset();
    this.scene.area = area;
    const chosen = traces.map((trace): Chosen[number] => {
      const levels = area.tracks.filter((track) => track.trace === trace).flatMap((track) => layout.shownLevels(track));
      return [trace, { levels, from: area.from, to: area.to }];
    });
    this.publish(chosen);
    this.fill(drawArea(chosen, area, { ...this.context, signal }), signal);
  }

  async readFromPython(): Promise<void> {
    const { events = [] } = this.context.store.get("_selected");
    if (JSON.stringify(events) === (this.published || "[]")) return;
    this.published = JSON.stringify(events);
    const signal = this.reset();
    const chosen = (events as (Choice & { host: string })[]).flatMap((choice) =>
      this.scene.traces.filter(({ host }) => host === choice.host).map((trace): Chosen[number] => [trace, choice]),
    );
    const [[trace, choice] = []] = chosen;
    if (trace && chosen.length === 1 && choice && "ids" in choice && choice.ids.length === 1) {
      const chunk = await trace.subset(choice, 0);
      if (chunk.id.length && !signal.aborted) this.goTo(trace.slice(chunk, 0));
    } else if (chosen.length) {
      this.fill(drawArea(chosen, undefined, { ...this.context, signal }), signal);
    }
  }

  private async describe(slice: Slice, signal: AbortSignal): Promise<HTMLElement> {
    const { trace } = slice;
    const details = await trace.details(slice);
    const slices = async (ids: number[] = []) => {
      const chunk = ids.length ? await trace.subset({ ids }, slice.start) : undefined;
      return chunk ? Array.from(chunk.id, (_, at) => trace.slice(chunk, at)).sort((a, b) => a.start - b.start) : [];
    };
    const [causes, effects] = await Promise.all([slices(details?.causes), slices(details?.effects)]);
    if (!signal.aborted) {
      this.scene.arrows = [
        ...causes.map((cause): [Slice, Slice] => [cause, slice]),
        ...effects.map((effect): [Slice, Slice] => [slice, effect]),
      ];
      this.scene.changed();
    }
    return drawEvent(slice, details, causes, effects, (target) => {
      this.element.focus({ preventScroll: true });
      this.goTo(target);
    });
  }

  private async fill(content: Promise<HTMLElement>, signal: AbortSignal): Promise<void> {
    this.element.classList.remove("vacant");
    this.element.replaceChildren(h("p", { class: "empty waiting" }, "Waiting for the details…"));
    const element = await content.catch((error) => h("div", { class: "error", role: "alert" }, error.message));
    if (!signal.aborted) this.element.replaceChildren(element);
  }

  private reset(): AbortSignal {
    this.showing.abort();
    this.showing = new AbortController();
    Object.assign(this.scene, { picked: undefined, area: undefined, arrows: [] });
    this.scene.changed();
    this.element.classList.add("vacant");
    this.element.replaceChildren(h("p", { class: "empty" }, HINT));
    return this.showing.signal;
  }

  private publish(chosen: Chosen): void {
    const events = chosen.map(([{ host }, choice]) => ({ host, ...choice }));
    this.published = JSON.stringify(events);
    this.context.store.set({ _selected: { tab: this.context.tab, rows: [], events } });
  }
}

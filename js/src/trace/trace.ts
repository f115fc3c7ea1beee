/** The trace view: its parts put together, kept drawn, and kept in step with Python. */

import type { Context } from "../blocks/context";
import { h } from "../dom";
import type { Link, Trace } from "../spec";
import { paintAxis } from "./axis";
import { HostTrace, type Index, type Slice } from "./data";
import { onDrag } from "./drag";
import { drawHeaders } from "./headers";
import { drawHelp, listenForKeys } from "./keys";
import { Minimap } from "./minimap";
import { Painter } from "./painter";
import { Pointer } from "./pointer";
import { Scene } from "./scene";
import { Search } from "./search";
import { Selection } from "./selection";
import { type Colors, Surface, themeColors } from "./surface";
import { drawToolbar } from "./toolbar";

const PS_PER_MS = 1e9;
const SETTLE_MS = 80;
const RESIZE_KEY_PX = 24;

export function drawTrace(block: Trace, context: Context): HTMLElement {
  return new TraceView(block, context).element;
}

class TraceView {
  readonly element: HTMLElement;
  private readonly scene = new Scene();
  private readonly tracks = new Surface({ class: "tracks", role: "img", "aria-label": "Timeline" });
  private readonly axis = new Surface({ class: "axis", "aria-hidden": "true" });
  private readonly minimap = new Minimap(this.scene);
  private readonly painter = new Painter(this.scene, this.tracks);
  private readonly scroller = h("div", { class: "scroller", tabindex: 0, role: "group", "aria-label": "Tracks" });
  private readonly status = h("div", { class: "trace-status", role: "status" });
  private readonly notes = h("div", { class: "trace-notes" });
  private readonly selection: Selection;
  private readonly search: Search;
  private readonly loaded = new Map<string, Promise<HostTrace>>();
  private ready: Promise<void>;
  private colors?: Colors;
  private frame = 0;
  private settling = 0;
  private sentView = "";

  constructor(
    block: Trace,
    private readonly context: Context,
  ) {
    const { scene, scroller } = this;
    const { store, signal } = context;
    this.selection = new Selection(scene, context, (slice) => this.scrollTo(slice));
    this.search = new Search(scene, this.selection, (text) => store.set({ search_text: text }));
    const pointer = new Pointer(this.tracks.canvas, scroller, scene, this.selection);
    const help = drawHelp();
    const toggleHelp = () => help.toggleAttribute("hidden");
    const showHosts = (hosts: string[]) => {
      this.ready = this.show(hosts);
    };
    scroller.append(drawHeaders(scene), h("div", { class: "stage" }, this.tracks.canvas, pointer.tooltip));
    this.element = h(
      "section",
      { class: "timeline", "data-waiting": true },
      drawToolbar(block, scene, { search: this.search.element, toggleHelp, showHosts }),
      this.notes,
      this.minimap.surface.canvas,
      h("div", { class: "ruler" }, this.status, this.axis.canvas),
      scroller,
      this.divider(),
      this.selection.element,
      help,
    );
    listenForKeys(this.element, scene, () => pointer.at?.x, {
      "?": toggleHelp,
      "/": () => this.search.input.select(),
      ",": () => this.selection.pickNeighbour(-1),
      ".": () => this.selection.pickNeighbour(1),
      escape: () => {
        help.hidden = true;
        scene.mark = undefined;
        this.selection.pick();
      },
    });
    this.keepDrawn();
    scene.on("view", () => this.whenSettled());
    scene.on("tool", () => this.element.setAttribute("data-tool", scene.tool));
    store.watch(["view_ms"], () => this.ready.then(() => this.readView()), signal);
    store.watch(["search_text"], () => this.search.find(store.get("search_text") ?? ""), signal);
    context.register({ follow: (link) => this.follow(link), code: (base) => this.code(base) });
    this.ready = this.show(block.shown);
  }

  private async show(hosts: string[]): Promise<void> {
    const { scene, context } = this;
    const first = !scene.traces.length;
    const load = async (host: string) =>
      new HostTrace(host, await context.source.ask<Index>("trace index", { host }), context.source);
    for (const host of hosts) if (!this.loaded.has(host)) this.loaded.set(host, load(host));
    this.status.textContent = "Loading events…";
    try {
      scene.traces = await Promise.all(hosts.map((host) => this.loaded.get(host) as Promise<HostTrace>));
    } catch (error) {
      this.loaded.clear();
      return this.fail(error);
    }
    const indexes = scene.traces.map(({ index }) => index);
    this.notes.replaceChildren(...new Set(indexes.map(({ kept }) => kept?.note ?? "").filter(Boolean)));
    this.status.textContent = "";
    scene.view.extent = [
      Math.min(...indexes.map(({ extent }) => extent[0])),
      Math.max(...indexes.map(({ extent }) => extent[1])),
    ];
    scene.layout.setTraces(scene.traces, this.loaded.size > 1 || hosts.length > 1);
    scene.changed("layout");
    scene.view.pan(0);
    if (!first) return this.search.refresh();
    scene.view.fit(...indexes[0].opening);
    this.readView();
    this.search.find(context.store.get("search_text") ?? "");
    this.selection.readFromPython();
  }

  private fail(error: unknown): void {
    this.status.textContent = "";
    if (!this.context.signal.aborted)
      this.notes.replaceChildren(h("div", { class: "error", role: "alert" }, (error as Error).message));
  }

  private keepDrawn(): void {
    const { scene, scroller, context } = this;
    const surfaces = [this.tracks, this.axis, this.minimap.surface];
    const observer = new ResizeObserver(() => {
      if (!scroller.clientWidth) return;
      scroller.style.setProperty("--stage", `${scroller.clientHeight}px`);
      this.element.style.setProperty("--scrollbar", `${scroller.offsetWidth - scroller.clientWidth}px`);
      for (const surface of surfaces) surface.measure();
      scene.view.width = this.tracks.width;
      if (scene.traces.length) scene.changed("view");
    });
    observer.observe(scroller);
    const retheme = () => {
      this.colors = undefined;
      scene.changed();
    };
    context.root.addEventListener("theme", retheme, { signal: context.signal });
    scroller.addEventListener("scroll", () => scene.changed());
    scene.on("paint", () => {
      this.frame ||= requestAnimationFrame(() => this.paint());
    });
    context.signal.addEventListener("abort", () => {
      observer.disconnect();
      clearTimeout(this.settling);
    });
  }

  private paint(): void {
    this.frame = 0;
    if (!(this.scene.traces.length && this.tracks.width && this.element.isConnected)) return;
    this.colors ??= themeColors(this.element);
    this.scene.layout.scrollTop = this.scroller.scrollTop;
    this.painter.paint(this.colors);
    paintAxis(this.scene, this.axis, this.colors);
    this.minimap.paint(this.colors);
    this.element.removeAttribute("data-waiting");
  }

  /** Once the view has stopped moving, tells Python and fetches what is missing. */
  private whenSettled(): void {
    clearTimeout(this.settling);
    this.settling = setTimeout(async () => {
      const { view, traces } = this.scene;
      const view_ms = [view.from / PS_PER_MS, view.to / PS_PER_MS];
      this.sentView = String(view_ms);
      this.element.dataset.viewMs = this.sentView;
      this.context.store.set({ view_ms });
      this.context.showCode();
      const wanting = traces.filter((trace) => trace.wantsDetail(view.from, view.to, view.pixel));
      this.status.textContent = wanting.length ? "Waiting for detail…" : "";
      if (!wanting.length) return;
      await Promise.all(wanting.map((trace) => trace.fetchDetail(view.from, view.to, view.pixel))).then(
        () => this.scene.changed("view"),
        (error) => this.fail(error),
      );
    }, SETTLE_MS);
  }

  private readView(): void {
    const viewMs = this.context.store.get("view_ms") ?? [];
    if (viewMs.length && String(viewMs) !== this.sentView)
      this.scene.view.show(viewMs[0] * PS_PER_MS, viewMs[1] * PS_PER_MS);
  }

  private async follow({ host, step, category, side, name, op, start_ms, end_ms }: Link): Promise<void> {
    const { scene, search } = this;
    await this.ready;
    if (typeof host === "string" && !scene.traces.some((trace) => trace.host === host)) await this.show([host]);
    if (!scene.traces.length) return;
    this.element.scrollIntoView({ block: "nearest" });
    if (typeof step === "number")
      scene.showStep(
        step,
        scene.traces.find((trace) => trace.host === host),
      );
    if (typeof start_ms === "number" && typeof end_ms === "number")
      scene.view.fit(start_ms * PS_PER_MS, end_ms * PS_PER_MS);
    if (category) {
      await search.follow(
        String(category),
        (labels, label) => labels.name[label] === category && labels.side[label] === "category",
        true,
      );
    } else if (side) {
      await search.follow(
        String(name),
        (labels, label) => labels.op[label] === name && labels.side[label] === side,
        false,
      );
    } else if (name) {
      await search.follow(
        String(name),
        (labels, label) => labels.name[label] === name && (!op || labels.op[label] === op),
        false,
      );
    }
  }

  private code(base: string): string {
    const { view, traces } = this.scene;
    if (!traces.length) return base;
    const decimals = Math.min(Math.max(Math.ceil(-Math.log10(view.pixel / PS_PER_MS)), 0), 9);
    const text = this.context.store.get("search_text");
    const given = [
      `start_ms=${(view.from / PS_PER_MS).toFixed(decimals)}`,
      `end_ms=${(view.to / PS_PER_MS).toFixed(decimals)}`,
      text && `name=${JSON.stringify(text)}`,
      traces.length === 1 && `host=${JSON.stringify(traces[0].host)}`,
    ];
    return `profile.events(${given.filter(Boolean).join(", ")})`;
  }

  private scrollTo({ trace, level }: Slice): void {
    const { scroller } = this;
    const { layout } = this.scene;
    const band = layout.bandOf(trace, level);
    if (!band || band.pinned) return;
    const top = band.y - scroller.scrollTop;
    if (top < layout.pinnedHeight || top + band.height > scroller.clientHeight)
      scroller.scrollTop = band.y - scroller.clientHeight / 2;
  }

  private divider(): HTMLElement {
    const pane = this.selection.element;
    const resize = (pixels: number) => {
      pane.classList.remove("vacant");
      pane.style.height = `${Math.min(Math.max(pixels, 32), pane.offsetHeight + this.scroller.offsetHeight - 80)}px`;
      divider.ariaValueNow = String(Math.round((100 * pane.offsetHeight) / this.element.offsetHeight));
    };
    const keydown = (event: KeyboardEvent) => {
      const direction = { ArrowUp: 1, ArrowDown: -1 }[event.key];
      if (!direction) return;
      event.preventDefault();
      resize(pane.offsetHeight + direction * RESIZE_KEY_PX);
    };
    const divider = h("div", {
      class: "divider",
      role: "separator",
      tabindex: 0,
      "aria-label": "Resize the details",
      "aria-valuenow": 25,
      keydown,
    });
    onDrag(divider, (down) => ({ move: ({ y }) => resize(pane.offsetHeight + down.y - y) }));
    return divider;
  }
}

/** One tab: asks for its view when it is shown and out of date, and draws it. */

import type { Context, Drawn } from "./blocks/context";
import { draw } from "./blocks/draw";
import { decodeBase64 } from "./codec";
import { h } from "./dom";
import type { Source, Store } from "./host";
import type { Link, Parameters, View } from "./spec";

export interface Dashboard {
  store: Store;
  source: Source;
  root: HTMLElement;
  shadow: ShadowRoot;
  hasTab(name: string): boolean;
  follow(link: Link): void;
  showCode(): void;
}

export class Panel {
  readonly element: HTMLElement;
  private readonly memory = new Map<string, unknown>();
  private drawn: Drawn[] = [];
  private drawing = new AbortController();
  private view?: View;
  private requested?: string;
  private pendingLink?: Link;

  constructor(
    private readonly name: string,
    private readonly parameters: string[],
    private readonly dashboard: Dashboard,
    signal: AbortSignal,
  ) {
    this.element = h("div", { role: "tabpanel", "aria-label": name, hidden: true });
    // One message can change several traits.
    dashboard.store.watch(["_outline", ...parameters], () => queueMicrotask(() => this.refresh()), signal);
    signal.addEventListener("abort", () => {
      this.requested = undefined;
      this.drawing.abort();
    });
  }

  show(shown: boolean): void {
    this.element.hidden = !shown;
    this.refresh();
  }

  follow(link: Link): void {
    const { store } = this.dashboard;
    const parameters = Object.entries(link).filter(([key]) => key !== "host" && this.parameters.includes(key));
    store.set(Object.fromEntries(parameters));
    this.pendingLink = link;
    this.refresh();
    if (!this.element.ariaBusy) this.followPendingLink();
  }

  code(): string {
    return this.drawn.reduce((code, block) => block.code?.(code) ?? code, this.view?.code ?? "");
  }

  private async refresh(): Promise<void> {
    const { store, source } = this.dashboard;
    const parameters = Object.fromEntries(this.parameters.map((name) => [name, store.get(name)])) as Parameters;
    const request = JSON.stringify([store.get("_outline").setup, parameters]);
    if (this.element.hidden || request === this.requested) return;
    this.requested = request;
    this.element.ariaBusy = "true";
    const answer = source.ask<View>(this.name, parameters);
    if (!this.view) this.showPreview();
    try {
      const view = await answer;
      if (request !== this.requested) return;
      this.view = view;
      this.draw(view);
    } catch (error) {
      if (request !== this.requested) return;
      this.requested = undefined;
      this.draw({ blocks: [], code: "" });
      this.element.append(
        h("div", { class: "error", role: "alert" }, `${this.name} failed. ${(error as Error).message}`),
      );
    }
    this.element.ariaBusy = null;
    this.followPendingLink();
    this.dashboard.showCode();
  }

  /** The kernel answers nothing while a cell runs. */
  private async showPreview(): Promise<void> {
    const { store } = this.dashboard;
    if (this.name !== "Overview" || !store.get("_preview")) return;
    const preview = await decodeBase64<{ host: string | null; view: View }>(store.get("_preview"));
    if (!this.view && this.element.ariaBusy && preview.host === store.get("host")) this.draw(preview.view);
  }

  private draw(view: View): void {
    const focused = this.dashboard.shadow.activeElement?.getAttribute("data-parameter");
    this.drawing.abort();
    this.drawing = new AbortController();
    this.drawn = [];
    const context: Context = {
      ...this.dashboard,
      tab: this.name,
      signal: this.drawing.signal,
      memory: this.memory,
      register: (block) => this.drawn.push(block),
    };
    this.element.replaceChildren(...view.blocks.map((block) => draw(block, context)));
    if (focused) this.element.querySelector<HTMLElement>(`[data-parameter="${focused}"]`)?.focus();
  }

  private followPendingLink(): void {
    const link = this.pendingLink;
    this.pendingLink = undefined;
    if (link) for (const block of this.drawn) block.follow?.(link);
  }
}

/** Highlighting events by text or by a link from another tab, and stepping through them. */

import { bisect } from "../bisect";
import { h, icon, iconButton } from "../dom";
import { count } from "../format";
import type { Chunk } from "./chunk";
import type { HostTrace, Index, Slice } from "./data";
import type { Highlight, Scene } from "./scene";
import type { Selection } from "./selection";

const TYPING_PAUSE_MS = 120;

export type Matcher = (labels: Index["labels"], label: number) => boolean;

export class Search {
  readonly element: HTMLElement;
  readonly input: HTMLInputElement;
  private readonly tally = h("span", { class: "note", role: "status" });
  private readonly chip = h("span", { class: "chips" });
  private matcher?: Matcher;
  private total = 0;
  /** The matches that the browser holds, by start. */
  private held: Promise<{ trace: HostTrace; chunk: Chunk; at: number }[]> = Promise.resolve([]);

  constructor(
    private readonly scene: Scene,
    private readonly selection: Selection,
    private readonly typed: (text: string) => void,
  ) {
    let pause = 0;
    const input = () => {
      clearTimeout(pause);
      pause = setTimeout(() => typed(this.input.value), TYPING_PAUSE_MS);
    };
    const keydown = (event: KeyboardEvent) => {
      if (event.key !== "Enter") return;
      typed(this.input.value);
      this.step(event.shiftKey ? -1 : 1);
    };
    this.input = h("input", {
      type: "search",
      placeholder: "Search events",
      "aria-label": "Search events",
      input,
      keydown,
    });
    const buttons = [
      iconButton("previous", "Previous match", () => this.step(-1)),
      iconButton("next", "Next match", () => this.step(1)),
    ];
    this.element = h("div", { class: "search" }, this.input, this.chip, ...buttons, this.tally);
  }

  find(text: string): void {
    const needle = text.toLowerCase();
    if (this.input.value !== text) this.input.value = text;
    this.chip.replaceChildren();
    this.highlight(
      text
        ? ({ name, text, op }, label) => `${name[label]}\n${text[label]}\n${op[label]}`.toLowerCase().includes(needle)
        : undefined,
    );
  }

  /** Highlights what a link names, and brings it into view. */
  async follow(title: string, matcher: Matcher, shades: boolean): Promise<void> {
    this.typed("");
    const attributes = {
      type: "button",
      class: "chip",
      title,
      "aria-label": `Stop highlighting ${title}`,
      click: () => this.find(""),
    };
    this.chip.replaceChildren(h("button", attributes, h("span", {}, title), icon("close")));
    this.highlight(matcher, shades);
    const { from, to } = this.scene.view;
    const inView = (await this.held).some(
      ({ chunk, at }) => chunk.start[at] <= to && chunk.start[at] + chunk.duration[at] >= from,
    );
    if (!(shades && inView)) await this.step(1);
  }

  /** After the hosts in view have changed. */
  refresh(): void {
    this.highlight(this.matcher, this.scene.highlight?.shades);
  }

  private highlight(matcher?: Matcher, shades = false): void {
    const { scene } = this;
    this.matcher = matcher;
    this.total = 0;
    scene.highlight = matcher && { shades, byTrace: new Map() };
    for (const trace of scene.traces) {
      const { labels, stacks } = trace.index;
      const matches = labels.name.map((_, label) => Number(matcher?.(labels, label) ?? 0));
      scene.highlight?.byTrace.set(trace, { stacks: Uint8Array.from(stacks.label, (label) => matches[label]) });
      this.total += stacks.count.reduce((sum, events, stack) => sum + events * matches[stacks.label[stack]], 0);
    }
    this.tally.textContent = matcher ? `${count(this.total)} ${this.total === 1 ? "match" : "matches"}` : "";
    this.element.classList.toggle("found", this.total > 0);
    this.held = this.fetch(scene.highlight, scene.view.from);
    scene.changed();
  }

  private async fetch(highlight: Highlight | undefined, around: number): Search["held"] {
    const held = [];
    for (const [trace, own] of highlight?.byTrace ?? []) {
      const labels = [...new Set(trace.index.stacks.label.filter((_, stack) => own.stacks[stack]))];
      if (!labels.length) continue;
      const chunk = await trace.subset({ labels }, around);
      own.matches = chunk;
      for (let at = 0; at < chunk.id.length; at++) held.push({ trace, chunk, at });
    }
    this.scene.changed();
    return held.sort((a, b) => a.chunk.start[a.at] - b.chunk.start[b.at]);
  }

  private async step(
    direction: 1 | -1,
    refetched = false,
    time = this.scene.picked?.start ?? this.scene.view.from,
  ): Promise<void> {
    const { picked, highlight, view } = this.scene;
    const held = await this.held;
    if (!held.length || highlight !== this.scene.highlight) return;
    const current = held.findIndex(({ trace, chunk, at }) => trace === picked?.trace && chunk.id[at] === picked.id);
    const following = bisect(0, held.length, (index) => held[index].chunk.start[held[index].at] >= time);
    const next = current >= 0 && time === picked?.start ? current + direction : following - Number(direction < 0);
    const before = [...(highlight?.byTrace.values() ?? [])].reduce(
      (sum, { matches }) => sum + (matches?.before ?? 0),
      0,
    );
    const partial = held.length < this.total && held[0].chunk.before !== undefined;
    if (partial && !refetched && !(next > 0 && next < held.length)) {
      const wraps = before + next >= this.total || before + next < 0;
      const around = wraps ? view.extent[direction > 0 ? 0 : 1] : time;
      this.held = this.fetch(highlight, around);
      return this.step(direction, true, around);
    }
    const position = (next + held.length) % held.length;
    const slice: Slice = held[position].trace.slice(held[position].chunk, held[position].at);
    this.selection.goTo(slice);
    const of =
      partial || held.length === this.total
        ? count(this.total)
        : `${count(held.length)} held here, ${count(this.total)} in all`;
    this.tally.textContent = `${count(before + position + 1)} of ${of}`;
  }
}

/** The details of one event. */

import { copyButton, cutInTheMiddle, h } from "../dom";
import { count, duration, timestamp } from "../format";
import type { Details, Slice } from "./data";

const LINKS_AT_A_TIME = 50;
const LONGEST_LINK = 80;

function pairs(title: string, items: [string, string][]): HTMLElement {
  const rows = items.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)));
  return h("section", { "aria-label": title }, h("h3", {}, title), h("dl", { class: "facts" }, ...rows));
}

function links(title: string, slices: Slice[], expected: number, follow: (slice: Slice) => void): HTMLElement {
  const more = h("button", { type: "button", class: "link", click: () => extend() });
  const list = h(
    "section",
    { "aria-label": title },
    h("h3", {}, expected > 1 ? `${title} (${count(expected)})` : title),
    more,
  );
  let shown = 0;
  const extend = () => {
    for (const slice of slices.slice(shown, shown + LINKS_AT_A_TIME)) {
      const name = slice.trace.index.labels.name[slice.label];
      const length = h("b", {}, duration(slice.duration / 1e6));
      const short = slice.trace.index.labels.text[slice.label];
      more.before(
        h(
          "button",
          { type: "button", class: "link", title: name, click: () => follow(slice) },
          ...cutInTheMiddle(name.length > LONGEST_LINK && short ? short : name),
          length,
        ),
      );
    }
    shown += LINKS_AT_A_TIME;
    Object.assign(more, { hidden: shown >= slices.length, textContent: "Show more" });
  };
  extend();
  if (slices.length < expected)
    list.append(h("p", { class: "note" }, `${count(expected - slices.length)} lie outside what is held here.`));
  return list;
}

export function drawEvent(
  slice: Slice,
  details: Details | undefined,
  causes: Slice[],
  effects: Slice[],
  follow: (slice: Slice) => void,
): HTMLElement {
  const { labels, tracks, levels } = slice.trace.index;
  const [name, op] = [labels.name[slice.label], labels.op[slice.label]];
  const facts: [string, string][] = [
    ["Start", timestamp(slice.start, 1000)],
    ["Duration", duration(slice.duration / 1e6)],
    ["Self time", duration(slice.self / 1e6)],
    ["Step", !details ? "–" : details.step < 0 ? "none" : String(details.step)],
    ["Track", tracks[levels.track[slice.level]].name],
  ];
  if (op && !name.startsWith(op)) facts.push(["Op", op]);
  return h(
    "div",
    { class: "event" },
    h(
      "div",
      { class: "event-name", title: name },
      ...cutInTheMiddle(name),
      copyButton("Copy name", () => name),
    ),
    pairs("Event", facts),
    !details && h("p", { class: "note" }, "This report doesn't hold the arguments of events in this range."),
    details && details.stats.length > 0 && pairs("Arguments", details.stats),
    details &&
      details.causes.length + details.effects.length > 0 &&
      h(
        "div",
        {},
        details.causes.length > 0 && links("Caused by", causes, details.causes.length, follow),
        details.effects.length > 0 && links("Leads to", effects, details.effects.length, follow),
      ),
  );
}

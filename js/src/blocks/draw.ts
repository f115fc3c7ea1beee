/** A block's spec into its element. */

import { h, icon, prose } from "../dom";
import type { Block, Card, Facts, Figures, Finding } from "../spec";
import { drawTable } from "../table/table";
import { drawTrace } from "../trace/trace";
import { drawChart } from "./chart";
import type { Context } from "./context";
import { drawControl } from "./control";
import { drawFrames } from "./frames";
import { drawGraph } from "./graph";
import { drawMemory } from "./memory";

export function draw(block: Block, context: Context): HTMLElement {
  switch (block.type) {
    case "card":
      return card(block, context);
    case "finding":
      return finding(block, context);
    case "figures":
      return figures(block);
    case "facts":
      return facts(block);
    case "empty":
      return h("p", { class: "empty" }, h("span", {}, ...prose(block.message)));
    case "chart":
      return drawChart(block, context);
    case "trace":
      return drawTrace(block, context);
    case "text":
      return h("p", { class: "note" }, ...prose(block.words));
    case "controls":
      return h("div", { class: "controls" }, ...block.items.map((control) => drawControl(control, context)));
    case "graph":
      return drawGraph(block, context);
    case "memory":
      return drawMemory(block, context);
    case "frames":
      return drawFrames(block, context);
    case "table":
      return drawTable(block, context);
  }
}

function card({ title, note, span, children }: Card, context: Context): HTMLElement {
  return h(
    "section",
    { class: `card span-${span}`, style: `--span: ${span}`, "aria-label": title },
    h("div", { class: "card-title" }, h("h2", {}, title), h("span", { class: "note" }, note)),
    ...children.map((child) => draw(child, context)),
  );
}

function finding({ kind, message, fix, leads, link }: Finding, context: Context): HTMLElement {
  const isWarning = kind === "capture";
  return h(
    "section",
    { class: `finding ${leads ? "leads" : ""}`, "data-kind": kind },
    isWarning && icon("warning"),
    h(
      "div",
      { class: "words" },
      h(leads ? "h2" : "p", { class: "message" }, ...prose(message)),
      fix && h("p", { class: "fix" }, leads && h("b", {}, isWarning ? "Fix: " : "Next step: "), ...prose(fix)),
    ),
    link &&
      context.hasTab(link.tab) &&
      h(
        "button",
        { type: "button", class: leads ? "primary" : "", click: () => context.follow(link) },
        `Open ${link.tab}`,
        icon("arrow"),
      ),
  );
}

function figures({ items }: Figures): HTMLElement {
  const figure = ({ label, value, detail, help }: Figures["items"][number]) =>
    h(
      "div",
      { title: help || null },
      h("dt", {}, label),
      h("dd", { class: "value" }, value),
      h("dd", { class: "note" }, detail),
    );
  return h("dl", { class: "figures" }, ...items.map(figure));
}

function facts({ items }: Facts): HTMLElement {
  return h(
    "dl",
    { class: "facts" },
    ...items.map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value))),
  );
}

/** A block's spec into its element. */

import { h, prose } from "../dom";
import type { Block, Card, Facts } from "../spec";
import { drawTable } from "../table/table";
import { drawTrace } from "../trace/trace";
import { drawChart } from "./chart";
import type { Context } from "./context";
import { drawControl } from "./control";
import { drawFigures } from "./figures";
import { drawFinding } from "./finding";
import { drawFrames } from "./frames";
import { drawGraph } from "./graph";
import { drawMemory } from "./memory";

export function draw(block: Block, context: Context): HTMLElement {
  switch (block.type) {
    case "card":
      return card(block, context);
    case "finding":
      return drawFinding(block, context);
    case "figures":
      return drawFigures(block);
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

function facts({ items }: Facts): HTMLElement {
  return h(
    "dl",
    { class: "facts" },
    ...items.map(([label, value]) => h("div", {}, h("dt", {}, label), h("dd", {}, value))),
  );
}

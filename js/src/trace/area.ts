/** What a selected area holds: a table by name, and a left-heavy flame view. */

import type { Context } from "../blocks/context";
import { h } from "../dom";
import { count, duration } from "../format";
import type { Column, Format, Table } from "../spec";
import { drawTable } from "../table/table";
import { colorOf, inkOn, pixelOf } from "./colors";
import type { Choice, HostTrace, Totals } from "./data";
import type { Range } from "./scene";

const FRAME_PX = 18;
const NARROWEST_FRAME = 0.002;

interface Frame {
  name: string;
  color: string;
  count: number;
  total: number;
  self: number;
  children: Map<string, Frame>;
}

function newFrame(name: string, color: string): Frame {
  return { name, color, count: 0, total: 0, self: 0, children: new Map() };
}

function childOf(parent: Frame, name: string, color: string): Frame {
  const child = parent.children.get(name) ?? newFrame(name, color);
  parent.children.set(name, child);
  return child;
}

/** Adds each stack's totals to its frame in the tree, and to its name's in the flat list. */
function addUp({ index }: HostTrace, totals: Totals, tree: Frame, flat: Frame): void {
  const { stacks, labels } = index;
  const frames = new Map<number, Frame>();
  const frameOf = (stack: number): Frame => {
    const unplaced = [];
    for (; stack >= 0 && !frames.has(stack); stack = stacks.parent[stack])
      if (totals.count[stack]) unplaced.push(stack);
    let frame = frames.get(stack) ?? tree;
    for (const each of unplaced.reverse()) {
      frame = childOf(frame, labels.name[stacks.label[each]], colorOf(index, stacks.label[each]));
      frames.set(each, frame);
    }
    return frame;
  };
  totals.count.forEach((events, stack) => {
    if (!events) return;
    const frame = frameOf(stack);
    for (const each of [frame, childOf(flat, frame.name, frame.color), flat]) {
      each.count += events;
      each.total += totals.total[stack];
      each.self += totals.self[stack];
    }
  });
}

function tableOf(flat: Frame): Table {
  const rows = [...flat.children.values()].sort((a, b) => b.self - a.self);
  const column = (key: string, label: string, format: Format): Column => ({ key, label, format, help: "", bar: false });
  const microseconds = (of: (row: Frame) => number) => Float64Array.from(rows, (row) => of(row) / 1e6);
  return {
    type: "table",
    label: "Selected events by name",
    rows: rows.length,
    columns: [
      column("name", "Name", "name"),
      column("count", "Count", "count"),
      column("total_us", "Total", "us"),
      column("self_us", "Self", "us"),
      column("mean_us", "Mean", "us"),
    ],
    data: {
      name: rows.map(({ name }) => name),
      count: Float64Array.from(rows, (row) => row.count),
      total_us: microseconds((row) => row.total),
      self_us: microseconds((row) => row.self),
      mean_us: microseconds((row) => row.total / row.count),
    },
    fileName: "selection.csv",
    selectable: false,
    controls: [],
    colors: null,
    hints: null,
    link: null,
    linkColumns: [],
  };
}

/** A click on a frame makes it the full width; a click on the top one goes back. */
function drawFlame(tree: Frame): HTMLElement {
  const element = h("div", { class: "flame", role: "group", "aria-label": "Flame view" });
  const show = (root: Frame) => {
    const frames: HTMLElement[] = [];
    let deepest = 0;
    const place = (frame: Frame, left: number, depth: number) => {
      const width = frame.total / root.total;
      if (!(width >= NARROWEST_FRAME)) return;
      deepest = Math.max(deepest, depth);
      const style = `left: ${100 * left}%; width: ${100 * width}%; top: ${depth * FRAME_PX}px; background: ${frame.color}; color: ${inkOn(pixelOf(frame.color))}`;
      const title = `${frame.name}\n${duration(frame.total / 1e6)} in ${count(frame.count)}, self ${duration(frame.self / 1e6)}`;
      frames.push(h("button", { type: "button", style, title, click: () => show(depth ? frame : tree) }, frame.name));
      for (const child of [...frame.children.values()].sort((a, b) => b.total - a.total)) {
        place(child, left, depth + 1);
        left += child.total / root.total;
      }
    };
    place(root, 0, 0);
    element.style.height = `${(deepest + 1) * FRAME_PX}px`;
    element.replaceChildren(...frames);
  };
  show(tree);
  return element;
}

export async function drawArea(
  chosen: [HostTrace, Choice][],
  range: Range | undefined,
  context: Context,
): Promise<HTMLElement> {
  const [tree, flat] = [newFrame("Selection", "#c4cad6"), newFrame("", "")];
  for (const [trace, choice] of chosen) addUp(trace, await trace.totals(choice), tree, flat);
  for (const child of tree.children.values())
    Object.assign(tree, { total: tree.total + child.total, count: tree.count + child.count });

  const views = { Table: drawTable(tableOf(flat), { ...context, register() {} }), Flame: drawFlame(tree) };
  const show = (name: string) => {
    context.memory.set("area view", name);
    for (const [key, view] of Object.entries(views)) view.hidden = key !== name;
    for (const button of buttons) button.ariaPressed = String(button.textContent === name);
  };
  const buttons = Object.keys(views).map((name) =>
    h("button", { type: "button", class: "quiet", click: () => show(name) }, name),
  );
  show((context.memory.get("area view") as string | undefined) ?? "Table");
  const beyond = chosen.some(
    ([{ index }]) => index.kept?.note && range && (range.from < index.kept.from || range.to > index.kept.to),
  );
  const summary = `${count(flat.count)} ${flat.count === 1 ? "event" : "events"}${range ? ` in ${duration((range.to - range.from) / 1e6)}` : ""}`;
  const note =
    beyond &&
    h("span", { class: "note" }, "Only the unshaded range is counted: the report holds no single events outside it.");
  return h(
    "div",
    { class: "area" },
    h("div", { class: "area-title" }, h("b", {}, summary), note, ...buttons),
    views.Table,
    views.Flame,
  );
}

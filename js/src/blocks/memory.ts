/** Memory over time, and the blocks that were live at a chosen moment. */

import { bisect } from "../bisect";
import { h } from "../dom";
import { bytes, formatted, timestamp } from "../format";
import type { Memory, Table } from "../spec";
import { type Query, withQuery } from "../table/query";
import { drawTable } from "../table/table";
import { drawChart } from "./chart";
import type { Context } from "./context";

const PS_PER_MS = 1e9;
const HINT =
  "Point at the chart to read an event. Click for what was live then; drag to zoom, and double-click to zoom out.";

export function drawMemory(memory: Memory, context: Context): HTMLElement {
  const { store, signal } = context;
  const { events, opening } = memory;
  const atMs = () => (store.get("at_ms") as number | null | undefined) ?? null;
  const moment = () =>
    atMs() === null ? opening.event : bisect(0, events.time.length, (at) => events.time[at] > (atMs() as number)) - 1;

  let range = [-Infinity, Infinity];
  let shown: number[] = [];
  const readout = h("p", { class: "note readout" }, HINT);
  const whole = h("input", { type: "checkbox" });
  const chart = drawChart(memory.chart, context, {
    data(traces) {
      shown = thinned(memory, range);
      const x = shown.map((at) => events.time[at]);
      const bands = [events.stack, events.heap, events.free].map((band) =>
        shown.map((at) => band[at] / memory.unitBytes),
      );
      const ys = [...bands, shown.map((at) => events.fragmentation[at])];
      return traces.map((trace, index) =>
        ys[index] ? Object.assign(trace, { x, y: ys[index], hoverinfo: "none", hovertemplate: "" }) : trace,
      );
    },
    layout() {
      const { yaxis, xaxis } = memory.chart.figure?.layout ?? {};
      const x = atMs() ?? events.time[Math.max(moment(), 0)];
      const capacity = (events.stack[0] + events.heap[0] + events.free[0]) / memory.unitBytes;
      return {
        datarevision: String(range),
        xaxis: Object.assign(xaxis, {
          showspikes: true,
          spikemode: "across",
          spikethickness: 1,
          spikedash: "solid",
          spikecolor: "#808a9b",
        }),
        yaxis: whole.checked ? { ...yaxis, range: [0, capacity] } : yaxis,
        shapes: [{ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { color: "#8a63d2", width: 2 } }],
      };
    },
    drawn(plot, redraw) {
      const eventOf = ({ points }: { points: { pointNumber: number | number[] }[] }) =>
        shown[points[0].pointNumber as number];
      plot.on("plotly_hover", (hover) => readout.replaceChildren(...describe(memory, eventOf(hover))));
      plot.on("plotly_unhover", () => readout.replaceChildren(HINT));
      plot.on("plotly_click", (click) => store.set({ at_ms: events.time[eventOf(click)] }));
      plot.on("plotly_relayout", (changes) => {
        range = [Number(changes["xaxis.range[0]"] ?? -Infinity), Number(changes["xaxis.range[1]"] ?? Infinity)];
        redraw();
      });
      whole.addEventListener("change", redraw);
      store.watch(["at_ms"], redraw, signal);
    },
  });

  const title = h("h2");
  const heap = h("span", { class: "note" });
  const typed = () => store.set({ at_ms: time.value === "" ? null : time.valueAsNumber });
  const time: HTMLInputElement = h("input", {
    type: "number",
    step: "any",
    "aria-label": "Moment in ms",
    change: typed,
  });
  const reset = h("button", { type: "button", click: () => store.set({ at_ms: null }) }, `Show ${opening.label}`);
  const holder = h("div");
  let showing = new AbortController();
  let table: Table;
  const showBlocks = () => {
    const at = moment();
    title.textContent = `Live ${atMs() === null ? opening.label : `at ${timestamp((atMs() as number) * PS_PER_MS, 1e6)}`}`;
    heap.textContent = `the rows add up to the heap, ${bytes(events.heap[at] ?? memory.heapBefore)}`;
    time.value = (atMs() ?? events.time[at] ?? 0).toFixed(3);
    reset.hidden = atMs() === null;
    showing.abort();
    showing = new AbortController();
    table = liveBlocks(memory, at);
    holder.replaceChildren(drawTable(table, { ...context, signal: showing.signal, register() {} }));
  };
  signal.addEventListener("abort", () => showing.abort());
  store.watch(["at_ms"], showBlocks, signal);
  showBlocks();
  context.register({
    code(base) {
      const when = atMs() ?? opening.at_ms;
      return withQuery(
        when === null ? base : base.replace(/\)$/, `, at_ms=${when})`),
        table,
        context.memory.get(table.label) as Query,
      );
    },
  });

  const card = (label: string, heading: Node[], controls: Node[], ...body: Node[]) =>
    h(
      "section",
      { class: "card", "aria-label": label },
      h("div", { class: "card-title" }, ...heading),
      h("div", { class: "controls" }, ...controls),
      ...body,
    );
  return h(
    "div",
    { class: "stacked" },
    card(
      "Timeline",
      [h("h2", {}, "Timeline")],
      events.free.some(Boolean) ? [h("label", { class: "field" }, whole, "Whole capacity")] : [],
      chart,
      readout,
    ),
    card("Breakdown", [title, heap], [reset, h("label", { class: "field" }, "At", time, "ms")], holder),
  );
}

/** The most prominent events in a range, which include every peak, and one on each side of it. */
function thinned({ events: { time, prominence }, mostPoints }: Memory, [from, to]: number[]): number[] {
  const first = Math.max(bisect(0, time.length, (at) => time[at] >= from) - 1, 0);
  const last = Math.min(
    bisect(0, time.length, (at) => time[at] > to),
    time.length - 1,
  );
  // Each group of 2 ** level events keeps two.
  const level = last - first < mostPoints ? 0 : Math.ceil(Math.log2((2 * (last - first)) / mostPoints));
  const kept = [];
  for (let at = first; at <= last; at++) if (prominence[at] >= level || at === first || at === last) kept.push(at);
  return kept;
}

function describe({ events, blocks }: Memory, at: number): (Node | string)[] {
  const sign = events.lasts[at] ? 1 : -1;
  const value = (key: string) => blocks.data[key][events.block[at]];
  const size = (key: string) => (value(key) ? bytes(sign * Number(value(key))) : "");
  const facts = {
    requested: size("requested_bytes"),
    allocated: size("allocation_bytes"),
    op: value("op"),
    step: events.step[at] < 0 ? "" : String(events.step[at]),
    region: value("region"),
    type: value("data_type"),
    shape: value("shape"),
    "in use": bytes(events.heap[at] + events.stack[at]),
    fragmentation: Number.isNaN(events.fragmentation[at]) ? "" : formatted(events.fragmentation[at], "pct"),
  };
  const known = Object.entries(facts).filter(([, text]) => text);
  const heading = `${sign > 0 ? "Allocation" : "Deallocation"} at ${timestamp(events.time[at] * PS_PER_MS, 1e6)}`;
  return [h("b", {}, heading), ...known.flatMap(([name, text]) => [` · ${name} `, h("b", {}, String(text))])];
}

function liveBlocks({ events, blocks, heapBefore, earlier }: Memory, moment: number): Table {
  const counts = new Float64Array(blocks.rows);
  const { lasts, block } = events;
  for (let at = 0; at <= moment; at++) if (at + lasts[at] > moment) counts[block[at]]++;
  const totals = counts.map((count, block) => count * Number(blocks.data.allocation_bytes[block]));
  const rest = (events.heap[moment] ?? heapBefore) - totals.reduce((sum, total) => sum + total, 0);
  // Block -1 is what the capture never saw allocated.
  const live = [...counts.keys()].filter((block) => counts[block]).concat(rest ? [-1] : []);
  live.sort((a, b) => (totals[b] ?? rest) - (totals[a] ?? rest));
  const columns: Table["data"] = { ...blocks.data, count: counts, total_bytes: totals };
  const data = Object.entries(columns).map(([key, values]) => [
    key,
    Array.isArray(values)
      ? live.map((block) => values[block] ?? (key === "op" ? earlier : ""))
      : Float64Array.from(live, (block) => values[block] ?? (key === "total_bytes" ? rest : Number.NaN)),
  ]);
  return { ...blocks, rows: live.length, data: Object.fromEntries(data) };
}

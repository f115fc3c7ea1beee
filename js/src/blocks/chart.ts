/** A Plotly figure that follows the theme and its element's width. */

import { cutInTheMiddle, h } from "../dom";
import { loadPlotly, type PlotElement, type Plotly } from "../plotly";
import type { Chart, Link } from "../spec";
import type { Context } from "./context";

const CONFIG = { displayModeBar: false, doubleClick: "reset+autosize", showTips: false };

/** For a block that changes what its chart shows. */
export interface Live {
  data(original: object[]): object[];
  layout?(): object;
  /** Called once, with a function that draws again. */
  drawn(plot: PlotElement, redraw: () => void): void;
}

export function drawChart(chart: Chart, context: Context, live?: Live): HTMLElement {
  const plot = h("div", { class: "plot" });
  const element = h(
    "div",
    {
      class: "chart",
      role: "img",
      "aria-label": chart.label,
      style: `height: ${chart.height}px`,
      "data-waiting": true,
    },
    plot,
  );
  if (chart.figure) {
    loadPlotly(context.source, context.shadow)
      .then(
        (plotly) =>
          context.signal.aborted || keepDrawn(plotly, plot as HTMLElement as PlotElement, chart, context, live),
      )
      .catch((error) => element.replaceChildren(h("div", { class: "error" }, error.message)));
  }
  const { legend } = chart;
  if (!legend) return element;
  return h("div", { class: legend.beside ? "legend-beside" : "legend-below" }, element, drawLegend(chart, context));
}

function drawLegend(chart: Chart, context: Context): HTMLElement {
  const { link } = chart;
  const items = chart.legend?.entries.map(({ label, value, color }, index) => {
    const parts = [
      h("i", { class: "swatch", style: `background: ${color}` }),
      ...cutInTheMiddle(label),
      h("b", {}, value),
    ];
    const entry = link
      ? h("button", { type: "button", title: label, click: () => context.follow(linkOf(link, chart, index)) }, ...parts)
      : h("div", { title: label }, ...parts);
    return h("li", {}, entry);
  });
  return h("ul", { class: "legend" }, ...(items ?? []));
}

function keepDrawn(plotly: Plotly, plot: PlotElement, chart: Chart, context: Context, live?: Live): void {
  const element = plot.parentElement as HTMLElement;
  const { data, layout } = chart.figure as NonNullable<Chart["figure"]>;
  const redraw = async () => {
    const width = element.clientWidth;
    if (!width) return; // a hidden tab, or a cell scrolled out of view
    const color = (name: string) => getComputedStyle(element).getPropertyValue(name);
    const themed = {
      font: { color: color("--muted") },
      hoverlabel: { bgcolor: color("--raised"), bordercolor: color("--border"), font: { color: color("--text") } },
    };
    await plotly.react(plot, live?.data(data) ?? data, { ...layout, ...themed, ...live?.layout?.(), width }, CONFIG);
    if (!element.hasAttribute("data-waiting")) return;
    element.removeAttribute("data-waiting");
    live?.drawn(plot, redraw);
    const { link } = chart;
    if (link && context.hasTab(link.tab)) {
      element.classList.add("linked");
      // A heat map's point is its row and its column.
      plot.on("plotly_click", ({ points }) =>
        context.follow(linkOf(link, chart, [points[0].pointNumber].flat().at(-1) ?? 0)),
      );
    }
  };
  // plotly.js 2 drops a click whose mousedown has lost its target, as an event in a shadow root does once it is over.
  plot.addEventListener("mousedown", (event) => Object.defineProperty(event, "target", { value: event.target }), true);
  const observer = new ResizeObserver(redraw);
  observer.observe(element);
  context.root.addEventListener("theme", redraw, { signal: context.signal });
  context.signal.addEventListener("abort", () => {
    observer.disconnect();
    plotly.purge(plot);
  });
}

function linkOf(link: Link, { points }: Chart, point: number): Link {
  const ofPoint = Object.entries(points).map(([key, values]) => [
    key,
    values[point] ?? { except: values.filter((value) => value !== null) },
  ]);
  return { ...link, ...Object.fromEntries(ofPoint) };
}

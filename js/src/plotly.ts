/** One plotly.js for the page, from the source and never from a network. */

import type { Source } from "./host";

export interface Plotly {
  react(element: HTMLElement, data: object[], layout: object, config: object): Promise<unknown>;
  purge(element: HTMLElement): void;
}

export interface PlotElement extends HTMLElement {
  on(
    event: "plotly_click" | "plotly_hover",
    listener: (event: { points: { pointNumber: number | number[] }[] }) => void,
  ): void;
  on(event: "plotly_relayout", listener: (changes: Record<string, unknown>) => void): void;
  on(event: "plotly_unhover", listener: () => void): void;
}

/** Each widget runs its own copy of this module. A busy or dead kernel must not hold up another notebook's charts. */
const page = globalThis as { tfprofPlotly?: Plotly; tfprofPlotlyByKernel?: Map<string | undefined, Promise<Plotly>> };
page.tfprofPlotlyByKernel ??= new Map();
const underWay = page.tfprofPlotlyByKernel;

async function evaluate(source: Source): Promise<Plotly> {
  const code = await source.ask<string>("plotly.js", {});
  if (page.tfprofPlotly) return page.tfprofPlotly;
  const module = { exports: {} as Plotly };
  // As a CommonJS module it keeps clear of the page's own module loader.
  new Function("module", "exports", "define", code)(module, module.exports);
  page.tfprofPlotly = module.exports;
  return module.exports;
}

export async function loadPlotly(source: Source, root: ShadowRoot): Promise<Plotly> {
  const shared = page.tfprofPlotly ?? underWay.get(source.kernel);
  const loading = Promise.resolve(shared ?? evaluate(source));
  underWay.set(source.kernel, loading);
  try {
    const plotly = await loading;
    adoptStyles(root);
    return plotly;
  } catch (error) {
    if (underWay.get(source.kernel) === loading) underWay.delete(source.kernel);
    // The widget that was fetching it may have been closed meanwhile.
    if (shared) return loadPlotly(source, root);
    throw error;
  }
}

/** plotly.js styles the document, which a shadow root doesn't see. */
function adoptStyles(root: ShadowRoot): void {
  if (root.getElementById("plotly")) return;
  const sheet = (document.getElementById("plotly.js-style-global") as HTMLStyleElement | null)?.sheet;
  const textContent = Array.from(sheet?.cssRules ?? [], (rule) => rule.cssText).join("");
  root.prepend(Object.assign(document.createElement("style"), { id: "plotly", textContent }));
}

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

const page = globalThis as { tfprofPlotly?: Promise<Plotly> };

async function evaluate(source: Source): Promise<Plotly> {
  const module = { exports: {} as Plotly };
  // As a CommonJS module it keeps clear of the page's own module loader.
  new Function("module", "exports", "define", await source.ask<string>("plotly.js", {}))(module, module.exports);
  return module.exports;
}

export async function loadPlotly(source: Source, root: ShadowRoot): Promise<Plotly> {
  const shared = page.tfprofPlotly;
  const loading = shared ?? evaluate(source);
  page.tfprofPlotly = loading;
  try {
    const plotly = await loading;
    adoptStyles(root);
    return plotly;
  } catch (error) {
    if (page.tfprofPlotly === loading) page.tfprofPlotly = undefined;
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

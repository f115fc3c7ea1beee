/** The frame around the tabs: their bar, the selectors and the buttons. */

import { copyButton, h, icon, iconButton, select } from "./dom";
import type { Source, Store } from "./host";
import { type Dashboard, Panel } from "./panel";
import type { Link } from "./spec";
import { followTheme } from "./theme";

declare const STYLES: string;

/** A button for the header, and what it opens below the header. */
export interface Tool {
  button: HTMLElement;
  element: HTMLElement;
}

export function mountRoot(parent: HTMLElement, store: Store, signal: AbortSignal) {
  // The attribute, and stopping keys below, keep a notebook from taking them as its own shortcuts.
  const container = parent.appendChild(
    h("div", { "data-lm-suppress-shortcuts": "true", tabindex: -1, style: "outline: none" }),
  );
  const shadow = container.attachShadow({ mode: "open" });
  const root = h("div", { class: "root", keydown: (event: Event) => event.stopPropagation() });
  shadow.append(h("style", {}, STYLES), root);
  signal.addEventListener("abort", () => container.remove());
  followTheme(root, store, signal);
  return { root, shadow };
}

export function mountDashboard(
  parent: HTMLElement,
  store: Store,
  source: Source,
  signal: AbortSignal,
  tool?: Tool,
): HTMLElement {
  const { root, shadow } = mountRoot(parent, store, signal);
  const tabs = store.get("_outline").tabs;
  const status = h("div", { class: "status", role: "status" });
  const code = h("code");
  const codeBox = h(
    "div",
    { class: "code", hidden: true },
    h("pre", { tabindex: 0 }, code),
    copyButton("Copy code", () => code.textContent ?? ""),
  );
  const dashboard: Dashboard = {
    store,
    source,
    root,
    shadow,
    hasTab: (name) => panels.has(name),
    follow(link: Link) {
      store.set({ tab: link.tab });
      panels.get(link.tab)?.follow(link);
    },
    showCode() {
      code.textContent = `${store.get("_outline").setup}\n${panels.get(store.get("tab"))?.code() ?? ""}`;
    },
  };
  const panels = new Map(tabs.map((tab) => [tab.name, new Panel(tab.name, tab.parameters, dashboard, signal)]));
  const header = h(
    "header",
    {},
    tabBar([...panels.keys()], store, signal),
    store.get("_outline").runs.length > 0 && selectors(store, source, status, signal),
    buttons(root, codeBox, store, tool),
  );
  root.append(header, status, codeBox, ...Array.from(panels.values(), (panel) => panel.element));
  if (tool) header.after(tool.element);

  const showTab = () => {
    for (const [name, panel] of panels) panel.show(name === store.get("tab"));
    dashboard.showCode();
  };
  store.watch(["tab"], showTab, signal);
  showTab();
  return root;
}

function tabBar(names: string[], store: Store, signal: AbortSignal): HTMLElement {
  const tabs = names.map((tab) => h("button", { type: "button", role: "tab", click: () => store.set({ tab }) }, tab));
  const update = () => {
    tabs.forEach((button, index) => {
      const current = names[index] === store.get("tab");
      button.setAttribute("aria-selected", String(current));
      button.tabIndex = current ? 0 : -1;
    });
  };
  const keydown = (event: KeyboardEvent) => {
    const current = names.indexOf(store.get("tab"));
    const target = { ArrowLeft: current - 1, ArrowRight: (current + 1) % names.length, Home: 0, End: -1 }[event.key];
    if (target === undefined) return;
    event.preventDefault();
    tabs.at(target)?.click();
    tabs.at(target)?.focus();
  };
  store.watch(["tab"], update, signal);
  update();
  return h("div", { role: "tablist", "aria-label": "Profiler tools", keydown }, ...tabs);
}

function selectors(store: Store, source: Source, status: HTMLElement, signal: AbortSignal): HTMLElement {
  const element = h("div", { class: "selectors" });
  const openRun = async (run: string) => {
    const report = (done: number, text: string) => status.replaceChildren(h("progress", { value: done }), text);
    report(0, `Opening ${run}`);
    try {
      await source.ask("open run", { run }, report);
      status.replaceChildren();
    } catch (error) {
      status.replaceChildren(h("div", { class: "error", role: "alert" }, (error as Error).message));
      update();
    }
  };
  const update = () => {
    const { runs, hosts } = store.get("_outline");
    const named = (names: string[]) => names.map((name): [string, string] => [name, name]);
    element.replaceChildren(select("Run", named(runs), store.get("run"), openRun));
    if (hosts.length === 1) return;
    element.append(
      select("Host", [["", `All ${hosts.length} hosts`], ...named(hosts)], store.get("host") ?? "", (host) =>
        store.set({ host: host || null, memory: null, pipeline: null, _selected: { tab: "", rows: [] } }),
      ),
    );
  };
  const showHost = () => {
    const input = element.querySelector<HTMLSelectElement>('select[aria-label="Host"]');
    if (input) input.value = store.get("host") ?? "";
  };
  store.watch(["_outline", "run"], update, signal);
  store.watch(["host"], showHost, signal);
  update();
  return element;
}

function buttons(root: HTMLElement, codeBox: HTMLElement, store: Store, tool?: Tool): HTMLElement {
  const toggleCode = () => {
    codeBox.hidden = !codeBox.hidden;
    showCode.setAttribute("aria-expanded", String(!codeBox.hidden));
  };
  const showCode = h(
    "button",
    { type: "button", class: "quiet", "aria-expanded": "false", click: toggleCode },
    icon("code"),
    "Show code",
  );
  return h(
    "div",
    { class: "buttons" },
    tool?.button,
    showCode,
    iconButton("theme", "Switch theme", () => store.set({ theme: root.dataset.theme === "dark" ? "light" : "dark" })),
    document.fullscreenEnabled &&
      iconButton("expand", "Full screen", () =>
        root.matches(":fullscreen") ? document.exitFullscreen() : root.requestFullscreen(),
      ),
  );
}

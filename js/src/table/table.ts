/** A table: its grid, its toolbar, and what selecting a row or following a link does. */

import type { Context } from "../blocks/context";
import { drawControl } from "../blocks/control";
import { h, icon } from "../dom";
import { count } from "../format";
import type { Link, Table } from "../spec";
import { downloadCsv } from "./csv";
import { Grid, type GridActions } from "./grid";
import { filterOf, type Query, rowFinder, withQuery } from "./query";
import { Nesting } from "./tree";

export function drawTable(table: Table, context: Context): HTMLElement {
  return new TableView(table, context).element;
}

class TableView {
  readonly element: HTMLElement;
  private readonly query: Query;
  private readonly findRows: (query: Query) => Uint32Array;
  private readonly grid: Grid;
  private readonly nesting?: Nesting;
  private readonly search: HTMLInputElement;
  private readonly chips = h("span", { class: "chips" });
  private readonly tally = h("span", { class: "note tally", role: "status" });
  private rows: Uint32Array = new Uint32Array();
  /** What the query found. In a tree, that is not what is on screen. */
  private found: Uint32Array = new Uint32Array();
  private selected = new Set<number>();
  private anchor = 0;

  constructor(
    private readonly table: Table,
    private readonly context: Context,
  ) {
    const interactive = Boolean(table.fileName);
    this.query = (context.memory.get(table.label) as Query | undefined) ?? { search: "", filters: {} };
    context.memory.set(table.label, this.query);
    this.findRows = rowFinder(table);
    this.nesting = table.tree && new Nesting(table, table.tree);
    const linked = table.link && context.hasTab(table.link.tab);
    this.grid = new Grid(
      table,
      {
        sortBy: interactive ? (key) => this.sortBy(key) : undefined,
        activate: table.selectable
          ? (position, event) => this.select(position, event)
          : linked
            ? (position) => this.open(position)
            : undefined,
        open: linked && (table.selectable || table.tree) ? (position) => this.open(position) : undefined,
        isSelected: (row) => this.selected.has(row),
        ...(this.nesting && this.treeActions(this.nesting)),
      },
      context.signal,
    );
    const input = () => this.update({ search: this.search.value });
    this.search = h("input", { type: "search", placeholder: "Search", "aria-label": `Search ${table.label}`, input });
    this.element = h("div", { class: "table" }, interactive && this.toolbar(), this.grid.element);
    if (interactive)
      context.register({ follow: (link) => this.follow(link), code: (base) => withQuery(base, table, this.query) });
    if (table.selectable) context.store.watch(["_selected"], () => this.readSelection(), context.signal);
    this.update({});
    this.readSelection();
  }

  private treeActions(nesting: Nesting): Partial<GridActions> {
    const showAt = (row: number) => {
      this.rows = nesting.rows();
      this.grid.replaceRows(this.rows, this.rows.indexOf(row));
    };
    return {
      activate: (position) => {
        nesting.toggle(this.rows[position]);
        showAt(this.rows[position]);
      },
      press: (position, key) => {
        const row = nesting.press(key, this.rows[position]);
        if (row !== undefined) showAt(row);
        return row !== undefined;
      },
      decorate: (element, row) => nesting.decorate(element, row),
    };
  }

  private toolbar(): HTMLElement {
    const download = h(
      "button",
      { type: "button", click: () => downloadCsv(this.table, this.nesting?.branches(this.found) ?? this.found) },
      icon("download"),
      "Export CSV",
    );
    return h(
      "div",
      { class: "toolbar" },
      this.search,
      this.chips,
      this.tally,
      ...this.table.controls.map((control) => drawControl(control, this.context)),
      download,
    );
  }

  private update(changes: Partial<Query>): void {
    Object.assign(this.query, changes);
    this.found = this.findRows(this.query);
    const { search, sort = { key: this.table.columns[1]?.key, descending: true } } = this.query;
    this.nesting?.arrange(this.findRows({ search: "", filters: {}, sort }), this.found, search);
    this.rows = this.nesting?.rows() ?? this.found;
    this.grid.show(this.rows, this.query.sort);
    this.search.value = this.query.search;
    this.chips.replaceChildren(...Object.keys(this.query.filters).map((key) => this.chip(key)));
    this.showTally();
    this.context.showCode();
  }

  private chip(key: string): HTMLElement {
    const { [key]: wanted, ...filters } = this.query.filters;
    const text = `${key}: ${filterOf(key, wanted).text}`;
    const attributes = { type: "button", class: "chip", title: text, "aria-label": `Remove filter ${text}` };
    return h("button", { ...attributes, click: () => this.update({ filters }) }, h("span", {}, text), icon("close"));
  }

  private showTally(): void {
    const all = `${count(this.table.rows)} ${this.table.rows === 1 ? "row" : "rows"}`;
    const shown = this.found.length < this.table.rows ? `${count(this.found.length)} of ${all}` : all;
    this.tally.textContent = this.selected.size ? `${shown}, ${count(this.selected.size)} selected` : shown;
  }

  private sortBy(key: string): void {
    const largestFirst = !Array.isArray(this.table.data[key]) && key !== "rank";
    const { sort } = this.query;
    this.update({ sort: { key, descending: sort?.key === key ? !sort.descending : largestFirst } });
  }

  private follow(link: Link): void {
    const filters = Object.fromEntries(Object.entries(link).filter(([key]) => key in this.table.data));
    const concerns = Object.keys(link).every((key) => key in this.table.data || key === "tab" || key === "search");
    if (!concerns || !(Object.keys(filters).length || "search" in link)) return;
    this.update({ filters, search: String(link.search ?? "") });
    this.element.scrollIntoView({ block: "nearest", behavior: "smooth" });
  }

  private open(position: number): void {
    const { link, linkColumns, data } = this.table;
    const values = linkColumns.map((key) => [key, data[key][this.rows[position]]]);
    this.context.follow({ ...link, ...Object.fromEntries(values), ...this.nesting?.link(this.rows[position]) });
  }

  private select(position: number, event: MouseEvent | KeyboardEvent): void {
    const row = this.rows[position];
    const adds = event.ctrlKey || event.metaKey || (event as KeyboardEvent).key === " ";
    let rows: number[];
    if (event.shiftKey) {
      rows = Array.from(this.rows.subarray(Math.min(this.anchor, position), Math.max(this.anchor, position) + 1));
    } else {
      const others = adds ? [...this.selected].filter((other) => other !== row) : [];
      rows = this.selected.has(row) && (adds || this.selected.size === 1) ? others : [...others, row];
      this.anchor = position;
    }
    this.context.store.set({ _selected: { tab: this.context.tab, rows: rows.sort((a, b) => a - b) } });
  }

  private readSelection(): void {
    const { tab, rows } = this.context.store.get("_selected");
    this.selected = new Set(this.table.selectable && tab === this.context.tab ? rows : []);
    this.grid.markRows();
    this.showTally();
  }
}

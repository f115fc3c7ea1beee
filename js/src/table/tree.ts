/** A table whose rows nest: which are open, and which of them a search leaves. */

import { h, icon } from "../dom";
import type { Link, Table, Tree } from "../spec";

const INDENT_PX = 16;

export class Nesting {
  private open: Set<number>;
  private children = new Map<number, number[]>();
  private search = "";

  constructor(
    private readonly table: Table,
    private readonly tree: Tree,
  ) {
    this.open = new Set(tree.opened);
  }

  /** Keeps the matches, what they are in and what is in them. A new search opens the way to its matches. */
  arrange(order: Uint32Array, matches: Uint32Array, search: string): void {
    const { parent, opened } = this.tree;
    const matched = new Uint8Array(parent.length);
    for (const row of matches) matched[row] = 1;
    const inMatch = (row: number): boolean => row >= 0 && (matched[row] === 1 || inMatch(parent[row]));
    const around = new Set<number>();
    for (const row of matches) {
      if (inMatch(parent[row])) continue;
      for (let above = parent[row]; above >= 0 && !around.has(above); above = parent[above]) around.add(above);
    }
    if (search !== this.search) this.open = search ? around : new Set(opened);
    this.search = search;
    this.children = new Map();
    for (const row of order) {
      if (!inMatch(row) && !around.has(row)) continue;
      const siblings = this.children.get(parent[row]);
      if (siblings) siblings.push(row);
      else this.children.set(parent[row], [row]);
    }
  }

  rows(): Uint32Array {
    const rows: number[] = [];
    const visit = (around: number) => {
      for (const row of this.children.get(around) ?? []) {
        rows.push(row);
        if (this.open.has(row)) visit(row);
      }
    };
    visit(-1);
    return Uint32Array.from(rows);
  }

  toggle(row: number): void {
    if (!this.open.delete(row) && this.children.has(row)) this.open.add(row);
  }

  /** Does what a key does to a row, and returns the row that the cursor is then on. */
  press(key: string, row: number): number | undefined {
    const isOpen = this.open.has(row);
    const openAll = (within: number) => {
      if (this.children.has(within)) this.open.add(within);
      this.children.get(within)?.forEach(openAll);
    };
    if (key === "*") openAll(row);
    else if (key === "ArrowRight" && isOpen) return this.children.get(row)?.[0] ?? row;
    else if (key === "ArrowLeft" && !isOpen) return this.tree.parent[row] < 0 ? row : this.tree.parent[row];
    else if (key === "ArrowRight" || key === "ArrowLeft") this.toggle(row);
    else return undefined;
    return row;
  }

  /** The rows of the table in Python. */
  branches(rows: Uint32Array): Uint32Array {
    return rows.filter((row) => row < this.tree.branches && this.path(row));
  }

  /** What picks a row's leaves in another table. */
  link(row: number): Omit<Link, "tab"> {
    const path = this.path(row);
    if (row >= this.tree.branches) return { name: path };
    return path ? { [this.table.columns[0].key]: { under: path } } : {};
  }

  decorate(element: HTMLElement, row: number): void {
    const { parent, branches, bars } = this.tree;
    let depth = 0;
    for (let above = parent[row]; above >= 0; above = parent[above]) depth++;
    element.ariaLevel = String(depth + 1);
    element.classList.toggle("leaf", row >= branches);
    if (this.children.has(row)) element.ariaExpanded = String(this.open.has(row));
    const twisty = h("i", { class: "twisty", style: `margin-left: ${depth * INDENT_PX}px` }, icon("next"));
    element.firstElementChild?.prepend(twisty);
    const parts = Object.entries(bars).map(([key, color]) =>
      h("i", { style: `flex-grow: ${Number(this.table.data[key][row]) * 1e3}; background: ${color}` }),
    );
    element.querySelector(".bar")?.append(h("span", {}, ...parts));
  }

  private path(row: number): string {
    return this.table.data[this.table.columns[0].key][row] as string;
  }
}

/** How a table's columns and cells look. */

import { copyButton, cutInTheMiddle, h } from "../dom";
import { formatted } from "../format";
import type { Column, Table } from "../spec";

const CHARACTER_PX = 7;
const PADDING_PX = 18;
const MOST_CHARACTERS = 24;

export function isNumeric({ format }: Column): boolean {
  return format !== "text" && format !== "name";
}

/** The grid's template, and the width below which it scrolls sideways. */
export function columnLayout(table: Table): { template: string; minimumPx: number } {
  const hasName = table.columns.some(({ format }) => format === "name");
  const longTexts = new Set<Column>();
  const widths = table.columns.map((column) => {
    const values = table.data[column.key];
    let characters =
      { name: 24, text: 0, flag: 7, count: 5, bytes: 8, "+bytes": 9, "+us": 8, "+ms": 8 }[column.format as string] ??
      (column.bar ? 12 : 7);
    if (table.tree && column.format === "name") characters = 29;
    if (["text", "count", "number"].includes(column.format)) {
      for (let row = 0; row < table.rows; row += Math.ceil(table.rows / 2000)) {
        characters = Math.max(characters, formatted(values[row], column.format).length + 1);
      }
      if (characters > MOST_CHARACTERS) longTexts.add(column);
      characters = Math.min(characters, MOST_CHARACTERS);
    }
    const swatch = (table.colors && column === table.columns[0]) || table.tree?.bars[column.key] ? 10 : 0;
    return Math.max(characters, column.label.length + 1) * CHARACTER_PX + PADDING_PX + swatch;
  });
  const template = table.columns.map((column, index) => {
    const stretches = column.format === "name" || !hasName || (column.bar && table.tree);
    return `minmax(${widths[index]}px, ${stretches ? "1fr" : longTexts.has(column) ? "0.5fr" : "0px"})`;
  });
  return { template: template.join(" "), minimumPx: widths.reduce((sum, width) => sum + width) };
}

export function drawCell(table: Table, column: Column, row: number): HTMLElement {
  const value = table.data[column.key][row];
  const text = formatted(value, column.format);
  const attributes = { role: "gridcell", class: isNumeric(column) ? `numeric ${value ? "" : "nil"}` : column.format };
  if (column.format === "name") {
    const shown = (column.shown && String(table.data[column.shown][row])) || text;
    if (!shown) return h("div", { role: "gridcell", class: "name nil" }, "–");
    const copy = copyButton("Copy name", () => text);
    copy.tabIndex = -1;
    return h("div", { ...attributes, title: text }, ...cutInTheMiddle(shown), copy);
  }
  const color = table.colors?.[row];
  const share = `--share: ${Math.min(Math.abs(Number(value)), 100) || 0}%`;
  return h(
    "div",
    { ...attributes, title: isNumeric(column) ? null : (table.hints?.[row] ?? text) },
    color && column === table.columns[0] && h("i", { class: "swatch", style: `background: ${color}` }),
    column.bar && h("i", { class: "bar", style: color ? `${share}; --bar: ${color}` : share }),
    text,
  );
}

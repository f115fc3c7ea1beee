import { h } from "../dom";
import type { Column, Table } from "../spec";

function cell(value: string | number, { format }: Column): string {
  if (typeof value === "number") {
    if (Number.isNaN(value)) return "";
    return format === "flag" ? (value ? "True" : "False") : String(value);
  }
  // A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
  return `"${value.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;
}

export function downloadCsv(table: Table, rows: Uint32Array): void {
  const lines = Array.from(rows, (row) =>
    table.columns.map((column) => cell(table.data[column.key][row], column)).join(","),
  );
  const text = [table.columns.map(({ key }) => key).join(","), ...lines, ""].join("\n");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv;charset=utf-8" }));
  h("a", { href, download: table.fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

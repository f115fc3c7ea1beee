/** Which rows of a table are shown, and in what order. */

import type { Link, Table } from "../spec";

export interface Query {
  search: string;
  filters: Record<string, Link[string]>;
  sort?: { key: string; descending: boolean };
}

/** What a filter lets through, what its chip says, and the same in pandas. */
export function filterOf(key: string, wanted: Link[string]) {
  const literal = JSON.stringify;
  const column = `t[${literal(key)}]`;
  type Cell = string | number;
  if (wanted === null || typeof wanted !== "object") {
    return { test: (cell: Cell) => cell === wanted, text: String(wanted), code: `${column} == ${literal(wanted)}` };
  }
  if ("under" in wanted) {
    const prefix = `${wanted.under}/`;
    const code = `(${column} + "/").str.startswith(${literal(prefix)}, na=False)`;
    return { test: (cell: Cell) => `${cell}/`.startsWith(prefix), text: wanted.under, code };
  }
  const except = new Set(wanted.except);
  const code = `~${column}.isin(${literal(wanted.except)})`;
  return { test: (cell: Cell) => !except.has(cell), text: "the rest", code };
}

export function textKeys(table: Table): string[] {
  return table.columns.map(({ key }) => key).filter((key) => Array.isArray(table.data[key]));
}

/** Returns a function from a query to row numbers. It keeps each order, so that typing never sorts. */
export function rowFinder(table: Table): (query: Query) => Uint32Array {
  const everyRow = Uint32Array.from({ length: table.rows }, (_, row) => row);
  const orders = new Map<string, Uint32Array>();
  let haystack: string[] | undefined;

  const ordered = ({ key, descending }: NonNullable<Query["sort"]>) => {
    const name = `${descending} ${key}`;
    const order = orders.get(name) ?? sorted(everyRow, table.data[key], descending);
    orders.set(name, order);
    return order;
  };
  return ({ search, filters, sort }) => {
    let rows = sort ? ordered(sort) : everyRow;
    for (const [key, wanted] of Object.entries(filters)) {
      const values = table.data[key];
      const { test } = filterOf(key, wanted);
      rows = rows.filter((row) => test(values[row]));
    }
    if (!search) return rows;
    const columns = textKeys(table).map((key) => table.data[key]);
    haystack ??= Array.from(everyRow, (row) =>
      columns
        .map((column) => column[row])
        .join("\n")
        .toLowerCase(),
    );
    const [texts, needle] = [haystack, search.toLowerCase()];
    return rows.filter((row) => texts[row].includes(needle));
  };
}

/** Stable, with unknown values last in either direction. */
function sorted(rows: Uint32Array, values: string[] | Float64Array, descending: boolean): Uint32Array {
  const sign = descending ? -1 : 1;
  const known = Array.from(rows.filter((row) => !Number.isNaN(values[row])));
  known.sort((a, b) => (values[a] < values[b] ? -sign : values[a] > values[b] ? sign : 0));
  return Uint32Array.from(known.concat(Array.from(rows.filter((row) => Number.isNaN(values[row])))));
}

/** A table's file is named after the method that gives it, so that is the line which its query extends. */
export function withQuery(code: string, table: Table, query: Query): string {
  const method = `profile.${table.fileName.replace(".csv", "")}(`;
  return code
    .split("\n")
    .map((line) => (line.startsWith(method) ? line + pandasCode(table, query) : line))
    .join("\n");
}

/** The pandas that picks the same rows. */
function pandasCode(table: Table, { search, filters, sort }: Query): string {
  const literal = JSON.stringify;
  const conditions = Object.entries(filters).map(([key, wanted]) => filterOf(key, wanted).code);
  if (search) {
    const contains = (key: string) => `t[${literal(key)}].str.contains(${literal(search)}, case=False, regex=False)`;
    conditions.push(textKeys(table).map(contains).join(" | "));
  }
  const order = sort
    ? `.sort_values(${literal(sort.key)}, ascending=${sort.descending ? "False" : "True"}, kind="stable")`
    : "";
  return conditions.map((condition) => `.loc[lambda t: ${condition}]`).join("") + order;
}

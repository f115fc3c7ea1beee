/** Numbers as people read them: about three significant digits, with a unit. */

import type { Format } from "./spec";

const UNKNOWN = "–";
const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

export function number(value: number): string {
  if (value === 0) return "0";
  return Math.abs(value) >= 99.95 ? WHOLE.format(value) : value.toPrecision(3);
}

export function count(value: number): string {
  return WHOLE.format(value);
}

export function duration(microseconds: number): string {
  const size = Math.abs(microseconds);
  // A mean or a difference can be far below the clock's resolution.
  if (size < 5e-6) return "0";
  if (size < 1e-3) return `${(microseconds * 1e3).toFixed(2)} ns`;
  if (size >= 999_500) return `${number(microseconds / 1e6)} s`;
  if (size >= 999.5) return `${number(microseconds / 1e3)} ms`;
  return size >= 0.9995 ? `${number(microseconds)} µs` : `${number(microseconds * 1e3)} ns`;
}

export function bytes(value: number): string {
  const power = Math.min(Math.max(Math.floor(Math.log2(Math.abs(value)) / 10), 0), 4);
  return power ? `${number(value / 1024 ** power)} ${["", "KiB", "MiB", "GiB", "TiB"][power]}` : `${count(value)} B`;
}

const FORMATS: Partial<Record<Format, (value: number) => string>> = {
  count,
  number,
  bytes,
  us: duration,
  ms: (value) => duration(value * 1e3),
  pct: (value) => `${value.toFixed(1)}%`,
  flag: (value) => (value ? "yes" : "no"),
};

export function formatted(value: string | number, format: Format): string {
  if (typeof value === "string") return value;
  if (format[0] === "+") {
    const text = formatted(value, format.slice(1) as Format);
    return value > 0 && text !== "0" ? `+${text}` : text;
  }
  return Number.isNaN(value) ? (format === "flag" ? "unknown" : UNKNOWN) : (FORMATS[format] ?? String)(value);
}

const UNITS: [number, string][] = [
  [1e12, "s"],
  [1e9, "ms"],
  [1e6, "µs"],
  [1e3, "ns"],
];

/** Picoseconds, with as many decimals as it takes to tell it from a time `precision` later. */
export function timestamp(time: number, precision: number, scale = time): string {
  const [size, unit] = UNITS.find(([size]) => Math.abs(scale) >= size) ?? UNITS[3];
  const decimals = Math.max(Math.ceil(Math.log10(size / precision) - 1e-9), 0);
  const [whole, fraction] = (time / size).toFixed(decimals).split(".");
  return `${whole}${fraction ? `.${fraction.replace(/(\d{3})(?=\d{2})/g, "$1\u202f")}` : ""} ${unit}`;
}

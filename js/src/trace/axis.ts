/** The time axis, counted from the start of the trace. */

import { duration, timestamp } from "../format";
import type { Scene } from "./scene";
import type { Colors, Surface } from "./surface";
import type { Viewport } from "./viewport";

const TICK_SPACING_PX = 120;

export function ticks(view: Viewport): { step: number; times: number[] } {
  const least = view.pixel * TICK_SPACING_PX;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const first = Math.ceil(view.from / step);
  return { step, times: Array.from({ length: Math.floor(view.to / step) - first + 1 }, (_, n) => (first + n) * step) };
}

export function paintAxis({ view, mark }: Scene, surface: Surface, colors: Colors): void {
  const context = surface.clear(colors.surface);
  const { step, times } = ticks(view);
  for (const time of times) {
    const x = Math.round(view.x(time));
    surface.tint(colors.border, 1, x, 6, 1, surface.height);
    context.fillStyle = colors.muted;
    context.fillText(timestamp(time, step, view.to), x + 5, surface.height / 2 + 1);
  }
  if (!mark) return;
  const [left, right] = [mark.from, mark.to].map((time) => surface.clamp(view.x(time)));
  const text = duration((mark.to - mark.from) / 1e6);
  const half = Math.max(context.measureText(text).width / 2 + 8, (right - left) / 2);
  surface.tint(colors.accent, 1, (left + right) / 2 - half, 3, 2 * half, surface.height - 4);
  Object.assign(context, { fillStyle: colors["on-accent"], textAlign: "center" });
  context.fillText(text, (left + right) / 2, surface.height / 2 + 1);
}

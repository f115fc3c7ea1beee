/**
 * Drawing the events. Each level becomes one row of pixels, which is then stretched to its height,
 * so a frame costs about one step for each pixel of width however many events there are.
 */

import { bisect } from "../bisect";
import { type Chunk, firstReaching } from "./chunk";
import { colorOf, inkOn, pixelOf } from "./colors";
import type { HostTrace } from "./data";
import type { Band } from "./layout";
import type { Scene } from "./scene";
import type { Colors, Surface } from "./surface";

const OPAQUE = 0xff000000;
const FAINT = 0x38000000;
const SHADE = 0x30000000;
const CHARACTER_PX = 6;
const NARROWEST_LABELLED_PX = 26;
const LOWEST_LABELLED_PX = 12;

type Caption = { text: string; x: number; y: number; width: number; pixel: number };

export class SlicePainter {
  private readonly rows = new OffscreenCanvas(1, 1);
  private readonly pixels = new WeakMap<HostTrace, Uint32Array>();
  private captions: Caption[] = [];

  constructor(
    private readonly scene: Scene,
    private readonly surface: Surface,
  ) {}

  paint(bands: Band[], colors: Colors): void {
    if (!bands.length) return;
    const { context, canvas, width } = this.surface;
    const { highlight, layout } = this.scene;
    this.captions = [];
    this.fillRows(bands.length, (rowOf) => {
      bands.forEach((band, index) => {
        const { trace } = band;
        const { summary } = trace.index;
        const detail = trace.detailFor(this.scene.view.pixel);
        const own = highlight?.shades ? undefined : highlight?.byTrace.get(trace);
        const alphaOf = (stack: number) => (!own || own.stacks[stack] ? OPAQUE : FAINT);
        const [left, right] = detail ? [detail.from, detail.to].map((time) => this.column(time)) : [0, 0];
        this.scan(rowOf(index), summary, band, 0, left, alphaOf, true);
        if (detail) this.scan(rowOf(index), detail, band, left, right, alphaOf, true);
        this.scan(rowOf(index), summary, band, right, canvas.width, alphaOf, true);
        // A match can share its pixel with other events, and must win it.
        if (own?.matches) this.scan(rowOf(index), own.matches, band, 0, canvas.width, alphaOf, false);
      });
    });
    bands.forEach((band, index) => {
      context.drawImage(this.rows, 0, index, canvas.width, 1, 0, layout.top(band), width, band.height - 1);
    });
    for (const { text, x, y, width, pixel } of this.captions) {
      context.fillStyle = pixel >>> 24 === 0xff ? inkOn(pixel) : colors.muted;
      context.fillText(shortened(text, Math.floor((width - 6) / CHARACTER_PX)), x + 3, y, width - 5);
    }
  }

  /** Shades the full height wherever a highlighted category was counted. */
  paintShades(): void {
    const { highlight } = this.scene;
    const { context, canvas, width, height } = this.surface;
    if (!highlight?.shades) return;
    this.fillRows(1, (rowOf) => {
      for (const [trace, { matches }] of highlight.byTrace) {
        if (!matches) continue;
        for (let level = 0; level < matches.offsets.length - 1; level++) {
          this.scan(
            rowOf(0),
            matches,
            { trace, level, y: 0, height: 0, pinned: true },
            0,
            canvas.width,
            () => SHADE,
            false,
          );
        }
      }
    });
    context.drawImage(this.rows, 0, 0, canvas.width, 1, 0, 0, width, height);
  }

  private fillRows(count: number, fill: (rowOf: (index: number) => Uint32Array) => void): void {
    const { width } = this.surface.canvas;
    const image = new ImageData(width, count);
    fill((index) => new Uint32Array(image.data.buffer, 4 * width * index, width));
    if (this.rows.width !== width || this.rows.height < count) Object.assign(this.rows, { width, height: count });
    this.rows.getContext("2d")?.putImageData(image, 0, 0);
    this.surface.context.imageSmoothingEnabled = false;
  }

  private column(time: number): number {
    return Math.round(Math.min(Math.max(this.scene.view.x(time) * devicePixelRatio, 0), this.surface.canvas.width));
  }

  private scan(
    row: Uint32Array,
    chunk: Chunk,
    band: Band,
    left: number,
    right: number,
    alphaOf: (stack: number) => number,
    captioned: boolean,
  ): void {
    const { view, layout } = this.scene;
    const { start, duration, stack, count } = chunk;
    const { index } = band.trace;
    const pixels = this.pixelsOf(band.trace);
    const { from } = view;
    const perColumn = view.span / row.length;
    const stop = chunk.offsets[band.level + 1];
    let at = left < right ? firstReaching(chunk, band.level, from + left * perColumn) : stop;
    while (at < stop) {
      const first = Math.max(Math.floor((start[at] - from) / perColumn), left);
      if (first >= right) break;
      const last = Math.min(Math.max(Math.floor((start[at] + duration[at] - from) / perColumn), first + 1), right);
      const pixel = (pixels[stack[at]] | alphaOf(stack[at])) >>> 0;
      // A gap parts wide neighbours of one colour.
      const end = last - first > 4 && last < right ? last - 1 : last;
      for (let column = first; column < end; column++) row[column] = pixel;

      const width = (last - first) / devicePixelRatio;
      if (captioned && width >= NARROWEST_LABELLED_PX && band.height >= LOWEST_LABELLED_PX) {
        const label = index.stacks.label[stack[at]];
        const text =
          count && count[at] > 1 ? `${count[at]} events` : index.labels.text[label] || index.labels.name[label];
        this.captions.push({ text, x: first / devicePixelRatio, y: layout.top(band) + band.height / 2, width, pixel });
      }
      // Skip what ends within the columns that are drawn, in growing strides since that is usually little.
      const drawnUntil = from + last * perColumn;
      let stride = 1;
      at++;
      while (at + stride <= stop && start[at + stride - 1] + duration[at + stride - 1] < drawnUntil) {
        at += stride;
        stride *= 2;
      }
      if (stride > 1)
        at = bisect(at, Math.min(at + stride, stop), (next) => start[next] + duration[next] >= drawnUntil);
    }
  }

  private pixelsOf(trace: HostTrace): Uint32Array {
    let pixels = this.pixels.get(trace);
    if (!pixels) {
      const ofLabel = trace.index.labels.name.map((_, label) => pixelOf(colorOf(trace.index, label)));
      pixels = Uint32Array.from(trace.index.stacks.label, (label) => ofLabel[label]);
      this.pixels.set(trace, pixels);
    }
    return pixels;
  }
}

function shortened(text: string, characters: number): string {
  if (text.length <= characters) return text;
  const tail = characters > 24 ? Math.floor(characters / 3) : 0;
  return `${text.slice(0, characters - tail - 1)}…${text.slice(text.length - tail)}`;
}

/** What the mouse, the wheel and fingers do on the timeline. */

import { h } from "../dom";
import { count, duration } from "../format";
import { type Drag, onDrag, type Point, pointIn } from "./drag";
import type { Scene, Tool } from "./scene";
import type { Selection } from "./selection";

const ZOOM_PER_WHEEL_PX = 0.004;
const LINE_PX = 30;
const CLICK_ZOOM = 2.5;

export class Pointer {
  readonly tooltip = h("div", { class: "tooltip", role: "tooltip", hidden: true });
  /** Where the mouse is, which the keys zoom around. */
  at?: Point;

  constructor(
    private readonly canvas: HTMLElement,
    private readonly scroller: HTMLElement,
    private readonly scene: Scene,
    private readonly selection: Selection,
  ) {
    onDrag(
      canvas,
      (down, event) =>
        this.tools(down, event)[
          event.shiftKey || event.button === 1 || event.pointerType === "touch" ? "pan" : scene.tool
        ],
    );
    canvas.addEventListener("pointermove", (event) => this.hover(event.buttons ? undefined : pointIn(canvas, event)));
    canvas.addEventListener("pointerleave", () => this.hover(undefined));
    canvas.addEventListener("dblclick", () => scene.tool === "select" && scene.picked && scene.fitSelection());
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    scene.on("view", () => {
      this.tooltip.hidden = true;
    });
    this.followPinches();
  }

  private tools(down: Point, event: PointerEvent): Record<Tool, Drag> {
    const { scene, selection, scroller } = this;
    const { view, layout } = scene;
    const [time, position, scrolled] = [view.time(down.x), layout.position(down.y), scroller.scrollTop];
    const range = (x: number) => ({ from: Math.min(time, view.time(x)), to: Math.max(time, view.time(x)) });
    const setMark = (mark?: Scene["mark"]) => {
      scene.mark = mark;
      scene.changed();
    };
    const pick = () => {
      const slice = scene.sliceAt(down.x, down.y);
      if (slice && slice.count > 1) view.fit(slice.start, slice.start + slice.duration);
      else selection.pick(slice);
    };
    return {
      select: {
        move: ({ x, y }) => {
          const ends = [position, layout.position(y)];
          scene.area = { ...range(x), tracks: layout.tracksBetween(Math.min(...ends), Math.max(...ends)) };
          scene.changed();
        },
        end: () => selection.pickArea(),
        click: pick,
      },
      pan: {
        move: ({ x, y }) => {
          view.pan(view.x(time) - x);
          scroller.scrollTop = scrolled + down.y - y;
        },
        click: pick,
      },
      zoom: {
        move: ({ x }) => setMark(range(x)),
        end: () => {
          if (scene.mark) view.show(scene.mark.from, scene.mark.to);
          setMark();
        },
        click: () => view.zoom(event.altKey ? CLICK_ZOOM : 1 / CLICK_ZOOM, down.x),
      },
      timing: {
        move: ({ x }) => setMark(range(x)),
        click: () => {
          const slice = scene.sliceAt(down.x, down.y);
          setMark(slice && { from: slice.start, to: slice.start + slice.duration });
        },
      },
    };
  }

  /** A plain wheel is left to scroll the tracks, and then the page. */
  private wheel(event: WheelEvent): void {
    const [dx, dy] = [event.deltaX, event.deltaY].map((delta) => (event.deltaMode ? delta * LINE_PX : delta));
    // A trackpad's pinch arrives as a wheel with Ctrl.
    if (event.ctrlKey || event.metaKey)
      this.scene.view.zoom(Math.exp(dy * ZOOM_PER_WHEEL_PX), pointIn(this.canvas, event).x);
    else if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) this.scene.view.pan(dx || dy);
    else return;
    event.preventDefault();
  }

  private followPinches(): void {
    const { view } = this.scene;
    let times: number[] = [];
    const columns = ({ touches }: TouchEvent) => Array.from(touches, (touch) => pointIn(this.canvas, touch).x);
    const start = (event: TouchEvent) => {
      times = columns(event).map((x) => view.time(x));
    };
    const move = (event: TouchEvent) => {
      const xs = columns(event);
      const pixel = (times[1] - times[0]) / (xs[1] - xs[0]);
      if (pixel > 0 && Number.isFinite(pixel))
        view.show(times[0] - xs[0] * pixel, times[0] + (view.width - xs[0]) * pixel);
    };
    this.canvas.addEventListener("touchstart", start, { passive: true });
    this.canvas.addEventListener("touchmove", move, { passive: true });
  }

  private hover(point?: Point): void {
    this.at = point;
    const slice = point && this.scene.sliceAt(point.x, point.y);
    this.tooltip.hidden = !slice;
    if (!slice) return;
    const name =
      slice.count > 1 ? `${count(slice.count)} events. Click to zoom in.` : slice.trace.index.labels.name[slice.label];
    this.tooltip.replaceChildren(h("b", {}, duration(slice.duration / 1e6)), name);
    const flipped = point.x > this.scene.view.width / 2;
    Object.assign(this.tooltip.style, {
      top: `${point.y + 18}px`,
      left: flipped ? "auto" : `${point.x + 8}px`,
      right: flipped ? `${this.scene.view.width - point.x + 8}px` : "auto",
    });
  }
}

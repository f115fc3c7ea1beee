/** The anywidget entry point: state is the model's traits, and the source is the kernel. */

import type { AnyModel, AnyWidget } from "@anywidget/types";
import { captureDialog, mountEmpty } from "./capture-dialog";
import { decode } from "./codec";
import { growColabFrame } from "./colab";
import { h } from "./dom";
import type { Source, Store } from "./host";
import { mountDashboard } from "./shell";

type Reply = { id: string } | { progress: number; text: string; of: string };

function kernelSource(model: AnyModel, signal: AbortSignal): Source {
  const pending = new Map<
    string,
    { settle(packet: Promise<never>): void; onProgress?(done: number, text: string): void }
  >();
  // Every view of a model hears every reply.
  const view = Math.random().toString(36).slice(2);
  let requests = 0;

  const receive = (reply: Reply, buffers: DataView[]) => {
    if ("id" in reply) {
      pending.get(reply.id)?.settle(decode(buffers[0] as BlobPart));
      pending.delete(reply.id);
    } else {
      pending.get(reply.of)?.onProgress?.(reply.progress, reply.text);
    }
  };
  model.on("msg:custom", receive);
  signal.addEventListener("abort", () => {
    model.off("msg:custom", receive);
    for (const request of pending.values()) request.settle(Promise.reject(signal.reason));
  });
  return {
    kernel: model.get("_kernel"),
    ask: (name, parameters, onProgress) =>
      new Promise((settle) => {
        const id = `${view}-${requests++}`;
        pending.set(id, { settle, onProgress });
        model.send({ id, name, parameters });
      }),
  };
}

function modelStore(model: AnyModel): Store {
  return {
    get: (key) => model.get(key as string),
    set(changes) {
      for (const [key, value] of Object.entries(changes)) model.set(key, value);
      model.save_changes();
    },
    watch(keys, listener, signal) {
      for (const key of keys) {
        model.on(`change:${key}`, listener);
        signal.addEventListener("abort", () => model.off(`change:${key}`, listener));
      }
    },
  };
}

export default {
  render({ model, el }) {
    const life = new AbortController();
    const store = modelStore(model);
    const source = kernelSource(model, life.signal);
    const mount = () =>
      mountDashboard(el, store, source, life.signal, store.get("_logdir") ? captureDialog(store, source) : undefined);
    if (store.get("run")) mount();
    else mountEmpty(el, store, source, life.signal, mount);
    // The static summary is the next output, for wherever this code does not run.
    el.append(h("style", {}, `.${model.get("_summary_class")} { display: none }`));
    growColabFrame();
    return () => life.abort();
  },
} satisfies AnyWidget;

/** The report's entry point: state lives in the page, and the source is the answers embedded in it. */

import { decodeBase64 } from "./codec";
import type { Source, State, Store } from "./host";
import { mountDashboard } from "./shell";

function embeddedSource(): Source {
  const packets = new Map<string, HTMLElement>();
  for (const element of document.querySelectorAll<HTMLElement>("script[data-requests]")) {
    for (const request of JSON.parse(element.dataset.requests as string)) packets.set(JSON.stringify(request), element);
  }
  return {
    async ask(name, parameters) {
      const packet = packets.get(JSON.stringify([name, parameters]))?.textContent;
      if (!packet) throw new Error("This report does not hold that view.");
      return decodeBase64(packet);
    },
  };
}

function pageStore(state: State): Store {
  const changes = new EventTarget();
  return {
    get: (key) => state[key],
    set(changed) {
      const keys = Object.keys(changed).filter((key) => state[key] !== changed[key]);
      Object.assign(state, changed);
      for (const key of keys) changes.dispatchEvent(new Event(key));
    },
    watch(keys, listener, signal) {
      for (const key of keys) changes.addEventListener(key, listener, { signal });
    },
  };
}

const main = document.getElementById("report") as HTMLElement;
const store = pageStore(JSON.parse(main.dataset.state as string));
mountDashboard(main, store, embeddedSource(), new AbortController().signal).classList.add("page");

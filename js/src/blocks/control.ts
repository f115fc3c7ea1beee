/** A checkbox or a list that sets one of the widget's traits. */

import { h, select } from "../dom";
import type { Control } from "../spec";
import type { Context } from "./context";

export function drawControl({ parameter, label, options, value }: Control, { store }: Context): HTMLElement {
  if (!options) {
    const change = () => store.set({ [parameter]: box.checked, _selected: { tab: "", rows: [] } });
    const box: HTMLInputElement = h("input", {
      type: "checkbox",
      checked: Boolean(store.get(parameter)),
      "data-parameter": parameter,
      change,
    });
    return h("label", { class: "field" }, box, label);
  }
  const choices = options.map(([, text], index): [string, string] => [String(index), text]);
  const current = String(options.findIndex(([option]) => option === value));
  const field = select(label, choices, current, (index) => store.set({ [parameter]: options[Number(index)][0] }));
  field.querySelector("select")?.setAttribute("data-parameter", parameter);
  return field;
}

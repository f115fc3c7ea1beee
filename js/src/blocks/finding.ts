/** A cause: what it is, what its fix would gain, and the code for it. */

import { copyButton, h, icon, prose } from "../dom";
import type { Finding } from "../spec";
import type { Context } from "./context";

export function drawFinding(block: Finding, context: Context): HTMLElement {
  const { kind, message, fix, gain, leads, link } = block;
  const isWarning = kind === "capture";
  return h(
    "section",
    { class: `finding ${leads ? "leads" : ""}`, "data-kind": kind },
    isWarning && icon("warning"),
    h(
      "div",
      { class: "words" },
      h(leads ? "h2" : "p", { class: "message" }, ...prose(message)),
      fix && h("p", { class: "fix" }, leads && h("b", {}, isWarning ? "Fix: " : "Next step: "), ...prose(fix)),
      gain && h("p", { class: "gain" }, h("b", {}, gain.headline), " ", gain.detail),
      howTo(block),
    ),
    link &&
      context.hasTab(link.tab) &&
      h(
        "button",
        { type: "button", class: leads ? "primary" : "", click: () => context.follow(link) },
        `Open ${link.tab}`,
        icon("arrow"),
      ),
  );
}

function howTo({ code, assumption, leads }: Finding): HTMLElement | null {
  if (!code) return null;
  const parts = [
    assumption && h("p", { class: "note" }, ...prose(assumption)),
    h(
      "div",
      { class: "snippet" },
      h("pre", {}, code),
      copyButton("Copy this code", () => code),
    ),
  ];
  return leads ? h("div", {}, ...parts) : h("details", {}, h("summary", {}, "Code"), ...parts);
}

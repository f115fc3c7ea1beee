"""What a dashboard must not show in any tab: failed views, overflow, stray placeholders, barriers to access."""

from tests.support.captures import REPOSITORY

AXE = REPOSITORY / "js" / "node_modules" / "axe-core" / "axe.min.js"

_LAYOUT_FAULTS = r"""root => {
  const shown = selector => [...root.querySelectorAll(selector)].filter(element => element.checkVisibility());
  const boxes = [root, ...shown("header, [role=tablist], [role=tabpanel], .card, .finding, .figures > div")];
  return [
    ...shown(".error").map(error => `failed: ${error.textContent}`),
    ...boxes
      .filter(box => box.scrollWidth > box.clientWidth + 1)
      .map(box => `overflows: ${box.ariaLabel ?? (box.className || box.localName)}`),
    ...shown(".numeric").filter(cell => cell.scrollWidth > cell.clientWidth).map(cell => `cut: ${cell.textContent}`),
    ...(root.innerText.match(/.*(\b(nan|NaN|undefined|null|Infinity)\b|<NA>|\[object).*/g) ?? []),
  ];
}"""
_SERIOUS_VIOLATIONS = """async root => {
  const { violations } = await axe.run(root, { resultTypes: ["violations"], preload: false });
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 120)} ${nodes[0].failureSummary}`);
}"""


def layout_faults(root):
    return root.evaluate(_LAYOUT_FAULTS)


def serious_violations(root):
    # A report's content security policy would refuse a script tag.
    if not root.page.evaluate("'axe' in window"):
        root.page.evaluate(AXE.read_text(encoding="utf-8"))
    return root.evaluate(_SERIOUS_VIOLATIONS)

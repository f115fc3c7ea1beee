"""What a user does in a dashboard that is on screen, each timed in the page until the next frame is drawn."""

from statistics import median, quantiles
from typing import Any

_TIMED = """async element => {{
    const began = performance.now();
    {};
    await new Promise(requestAnimationFrame);
    await new Promise(done => setTimeout(done));
    return performance.now() - began;
}}"""
_SET_VALUE = "element.value = {!r}; element.dispatchEvent(new Event('{}'))"
_POINT_AT = """const {{left, top, width}} = element.getBoundingClientRect();
    element.dispatchEvent(new PointerEvent('pointermove', {{clientX: left + width * {}, clientY: top + 10}}))"""
_ZOOM = """const [from, to] = element.layout.xaxis.range;
    await tfprofPlotly.relayout(element, {'xaxis.range[0]': from, 'xaxis.range[1]': from + (to - from) / 4})"""
# Reading a pixel back makes the browser finish rasterising, so that is counted in the frame.
_TIME_FRAMES = """canvas => {
    const request = window.requestAnimationFrame;
    const probe = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
    window.frameTimes = [];
    window.requestAnimationFrame = callback => request(now => {
        const began = performance.now();
        callback(now);
        if (performance.now() - began < 0.2) return;
        probe.drawImage(canvas, 0, 0);
        probe.getImageData(0, 0, 1, 1);
        frameTimes.push(performance.now() - began);
    });
}"""


def visit(scope: Any, tab: str) -> None:
    scope.locator(".root").get_by_role("tab", name=tab, exact=True).dispatch_event("click")
    painted(scope, tab)


def painted(scope: Any, tab: str) -> None:
    """It watches every frame. Playwright's own waiting looks ever more rarely, which would be counted."""
    scope.evaluate(
        """async (scope, tab) => {
            for (;;) {
                await new Promise(requestAnimationFrame);
                const root = [...scope.querySelectorAll("*")].find(each => each.shadowRoot?.querySelector(".root"));
                const panel = root?.shadowRoot.querySelector(`[role=tabpanel][aria-label="${tab}"]:not([hidden])`);
                if (panel?.querySelector(".error")) throw new Error(panel.innerText);
                if (!panel?.firstChild || panel.ariaBusy) continue;
                if (![...panel.querySelectorAll("[data-waiting]")].some(each => each.checkVisibility())) return;
            }
        }""",
        tab,
    )


def _median_ms(*actions: tuple[Any, str]) -> float:
    return float(median(element.evaluate(_TIMED.format(script)) for element, script in actions))


def time_interactions(page: Any) -> dict[str, float]:
    """Milliseconds for each. It changes the page's `requestAnimationFrame`, so it comes last."""
    body = page.locator("body")
    visit(body, "Op stats")
    headers = [page.get_by_role("button", name=name, exact=True) for name in ("Name", "Total", "Mean")]
    search = page.get_by_role("searchbox")
    times_ms = {
        "sort": _median_ms(*((header, "element.click()") for header in headers)),
        "filter": _median_ms(*((search, _SET_VALUE.format(text, "input")) for text in ("1", "12", "123"))),
    }
    visit(body, "Memory")
    if (moment := page.get_by_label("Moment in ms")).count():
        times_ms["live blocks"] = _median_ms(
            *((moment, _SET_VALUE.format(at, "change")) for at in ("900", "500", "700"))
        )
        times_ms["memory zoom"] = _median_ms(*[(page.locator(".plot:visible"), _ZOOM)] * 3)
    visit(body, "Trace")
    canvas = page.locator(".tracks")
    times_ms["hover"] = _median_ms(*((canvas, _POINT_AT.format(share)) for share in (0.3, 0.5, 0.7)))
    page.locator(".scroller").focus()
    canvas.hover()
    canvas.evaluate(_TIME_FRAMES)
    for key in "f" + "dw" * 4:  # from the whole trace down, panning at each level
        page.keyboard.press(key, delay=300)
    return times_ms | {"trace frame": quantiles(page.evaluate("frameTimes"), n=20)[-1]}

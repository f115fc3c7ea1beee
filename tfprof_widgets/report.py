"""A dashboard or a comparison as one HTML file: the same front end, with every answer embedded beforehand."""

import base64
import hashlib
import html
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from tfprof_widgets.views.blocks import Block
from tfprof_widgets.views.codec import encode
from tfprof_widgets.views.comparison import tabs
from tfprof_widgets.views.comparison.digest import digest
from tfprof_widgets.views.summary import Digest, Summary
from tfprof_widgets.views.tabs import (
    NOTHING_SELECTED,
    PLOTLY,
    TABS,
    Parameters,
    answer,
    every_request,
    outline,
    plotly_packet,
)
from tfprof_widgets.views.trace_packing import pack_trace

if TYPE_CHECKING:
    from tfprof_widgets.comparison import Comparison
    from tfprof_widgets.profile import Profile

# plotly.js is unpacked and evaluated in the page. Nothing may be fetched.
_POLICY = (
    "default-src 'none'; script-src 'sha256-{}' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:; "
    "base-uri 'none'; form-action 'none'"
)
_HEAD = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel="icon" href="data:,">
</head>
<body style="margin: 0">
<noscript>{summary}</noscript>
<main id="report" data-state="{state}"></main>
"""
_View = tuple[str, Parameters, Block]
_OPENING = {"tab": "Overview", "host": None, "theme": "auto", "_selected": NOTHING_SELECTED}


def _embedded(requests: list[tuple[str, object]], packet: bytes) -> str:
    """One answer, and each request that it serves."""
    served, text = html.escape(json.dumps(requests)), base64.b64encode(packet).decode()
    return f'<script type="application/octet-stream" data-requests="{served}">{text}</script>\n'


def _first_state(profile: "Profile") -> dict[str, object]:
    return {
        **{name: value for tab in TABS.values() for name, value in tab.choices(profile, None)[0].items()},
        **_OPENING,
        "run": profile.run,
        # A report is passed around, so it leaves out where the capture was kept.
        "_outline": outline(profile, list(TABS), "path/to/logs", [profile.run]),
    }


def report(profile: "Profile", trace_budget_mb: float) -> Iterator[str]:
    """The page, in parts."""
    views = ((name, parameters, answer(profile, name, parameters)) for name, parameters in every_request(profile))
    # Base64 makes four characters of three bytes. Each host's share of the budget follows its size.
    events = profile.environment().set_index("host")["events"] + 1
    budgets = trace_budget_mb * 1e6 * 3 / 4 * events / events.sum()
    traces = (packed for host in profile.hosts for packed in pack_trace(profile, host, budgets[host]))
    return _page(f"Profile of {profile.run}", Summary(profile), _first_state(profile), views, traces)


def comparison_report(comparison: "Comparison") -> Iterator[str]:
    paths = "path/to/before", "path/to/after"
    state = {**_OPENING, "run": tabs.title(comparison), "_outline": tabs.outline(comparison, paths)}
    views: Iterator[_View] = ((name, {}, tabs.answer(comparison, name)) for name in tabs.TABS)
    return _page(tabs.title(comparison), digest(comparison), state, views)


def _page(
    title: str,
    without_script: Digest,
    state: Parameters,
    views: Iterable[_View],
    packets: Iterable[tuple[str, object, bytes]] = (),
) -> Iterator[str]:
    script = (Path(__file__).parent / "static" / "report.js").read_text(encoding="utf-8")
    yield _HEAD.format(
        policy=_POLICY.format(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
        title=html.escape(title),
        summary=without_script.html(),
        state=html.escape(json.dumps(state)),
    )
    requests_of: dict[bytes, list[tuple[str, object]]] = {plotly_packet(): [(PLOTLY, {})]}
    for name, parameters, view in views:
        requests_of.setdefault(encode(view, level=6), []).append((name, parameters))
    for packet, requests in requests_of.items():
        yield _embedded(requests, packet)
    for name, request, packet in packets:
        yield _embedded([(name, request)], packet)
    yield f"<script>{script}</script>\n</body>\n</html>\n"

"""The dashboard as one HTML file: the same front end, with every answer embedded beforehand."""

import base64
import hashlib
import html
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from tfprof_widgets.views.codec import encode
from tfprof_widgets.views.summary import Summary
from tfprof_widgets.views.tabs import PLOTLY, TABS, answer, every_request, outline, plotly_packet
from tfprof_widgets.views.trace_packing import pack_trace

if TYPE_CHECKING:
    from tfprof_widgets.profile import Profile

# plotly.js is unpacked and evaluated in the page. Nothing may be fetched.
_POLICY = "default-src 'none'; script-src 'sha256-{}' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"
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


def _embedded(requests: list[tuple[str, object]], packet: bytes) -> str:
    """One answer, and each request that it serves."""
    served, text = html.escape(json.dumps(requests)), base64.b64encode(packet).decode()
    return f'<script type="application/octet-stream" data-requests="{served}">{text}</script>\n'


def _first_state(profile: "Profile") -> dict[str, object]:
    return {
        **{name: value for tab in TABS.values() for name, value in tab.choices(profile, None)[0].items()},
        "tab": next(iter(TABS)),
        "run": profile.run,
        "host": None,
        "theme": "auto",
        "_selected": {"tab": "", "rows": []},
        # A report is passed around, so it leaves out where the capture was kept.
        "_outline": outline(profile, list(TABS), "path/to/logs", [profile.run]),
    }


def report(profile: "Profile", trace_budget_mb: float) -> Iterator[str]:
    """The page, in parts."""
    script = (Path(__file__).parent / "static" / "report.js").read_text(encoding="utf-8")
    yield _HEAD.format(
        policy=_POLICY.format(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
        title=html.escape(f"Profile of {profile.run}"),
        summary=Summary(profile).html(),
        state=html.escape(json.dumps(_first_state(profile))),
    )
    requests_of: dict[bytes, list[tuple[str, object]]] = {plotly_packet(): [(PLOTLY, {})]}
    for name, parameters in every_request(profile):
        requests_of.setdefault(encode(answer(profile, name, parameters), level=6), []).append((name, parameters))
    for packet, requests in requests_of.items():
        yield _embedded(requests, packet)
    # Base64 makes four characters of three bytes. Each host's share of the budget follows its size.
    events = profile.environment().set_index("host")["events"] + 1
    for host in profile.hosts:
        for name, parameters, packet in pack_trace(
            profile, host, trace_budget_mb * 1e6 * 3 / 4 * events[host] / events.sum()
        ):
            yield _embedded([(name, parameters)], packet)
    yield f"<script>{script}</script>\n</body>\n</html>\n"

"""The dashboard as one HTML file: the same front end, with every answer embedded beforehand."""

import base64
import hashlib
import html
import json
import os
import uuid
from pathlib import Path
from typing import TYPE_CHECKING

from tfprof_widgets.errors import ProfileError
from tfprof_widgets.read.runs import PathLike
from tfprof_widgets.views.codec import encode
from tfprof_widgets.views.summary import Summary
from tfprof_widgets.views.tabs import PLOTLY, TABS, answer, every_request, outline, plotly_packet

if TYPE_CHECKING:
    from tfprof_widgets.profile import Profile

# plotly.js is unpacked and evaluated in the page. Nothing may be fetched.
_POLICY = "default-src 'none'; script-src 'sha256-{}' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"
_PAGE = """<!doctype html>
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
{packets}
<script>{script}</script>
</body>
</html>
"""


def _embedded(name: str, parameters: object, packet: bytes) -> str:
    request = html.escape(json.dumps([name, parameters]))
    return (
        f'<script type="application/octet-stream" data-request="{request}">{base64.b64encode(packet).decode()}</script>'
    )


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


def render_report(profile: "Profile") -> str:
    script = (Path(__file__).parent / "static" / "report.js").read_text(encoding="utf-8")
    packets = [
        _embedded(name, parameters, encode(answer(profile, name, parameters), level=6))
        for name, parameters in every_request(profile)
    ]
    return _PAGE.format(
        policy=_POLICY.format(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
        title=html.escape(f"Profile of {profile.run}"),
        summary=Summary(profile).html(),
        state=html.escape(json.dumps(_first_state(profile))),
        packets="\n".join([*packets, _embedded(PLOTLY, {}, plotly_packet())]),
        script=script,
    )


def write_report(profile: "Profile", path: PathLike) -> Path:
    """The file appears whole or not at all, so a failure harms no earlier report."""
    target = Path(path).expanduser()
    if target.name.endswith(".xplane.pb"):
        raise ProfileError(f"Will not write a report over {target}, which is named like a capture.")
    page = render_report(profile)
    partial = target.parent / f".{uuid.uuid4().hex}.partial"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(page.encode(errors="replace"))
            os.replace(partial, target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise ProfileError(f"Cannot write {target}: {error.strerror}.") from error
    return target

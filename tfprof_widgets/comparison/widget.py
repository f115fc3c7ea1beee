"""A comparison in a notebook, drawn by the dashboard's front end."""

import base64
from pathlib import Path
from typing import Any

import traitlets

from tfprof_widgets.comparison import Comparison, compare
from tfprof_widgets.errors import ProfileError
from tfprof_widgets.profile import Profile
from tfprof_widgets.read.runs import PathLike
from tfprof_widgets.views.codec import encode
from tfprof_widgets.views.comparison import tabs
from tfprof_widgets.views.comparison.digest import digest
from tfprof_widgets.views.comparison.overview import overview
from tfprof_widgets.views.tabs import PLOTLY, plotly_packet
from tfprof_widgets.widgets.display import DisplayedWidget


class ComparisonWidget(DisplayedWidget):
    """Takes a `Comparison`, or anything that `compare` takes."""

    tab = traitlets.Enum(list(tabs.TABS), "Overview").tag(sync=True)
    theme = traitlets.Enum(["auto", "light", "dark"], "auto").tag(sync=True)

    # The front end reads these of every widget.
    run = traitlets.Unicode(read_only=True).tag(sync=True)
    host = traitlets.Unicode(None, allow_none=True, read_only=True).tag(sync=True)
    _outline = traitlets.Dict().tag(sync=True)
    _preview = traitlets.Unicode().tag(sync=True)
    _selected = traitlets.Dict({"tab": "", "rows": []}).tag(sync=True)

    def __init__(
        self,
        before: Comparison | Profile | PathLike,
        after: Profile | PathLike | None = None,
        *,
        tab: str = "Overview",
        theme: str = "auto",
        **options: Any,
    ) -> None:
        self._comparison: Comparison | None = None
        if isinstance(before, Comparison) and (after is not None or options):
            raise ProfileError("A Comparison already has its runs and options. Give those to `compare`.")
        shown = self._comparison = before if isinstance(before, Comparison) else compare(before, after, **options)
        super().__init__(
            tab=tab,
            theme=theme,
            _outline=tabs.outline(shown, (shown.before.path, shown.after.path)),
            _preview=base64.b64encode(encode({"host": None, "view": overview(shown, charts=False)})).decode(),
        )
        self.set_trait("run", tabs.title(shown))
        self.on_msg(self._reply)

    @property
    def comparison(self) -> Comparison:
        if self._comparison is None:
            raise ProfileError("This widget is closed.")
        return self._comparison

    def export_html(self, path: PathLike) -> Path:
        return self.comparison.export_html(path)

    def close(self) -> None:
        self._comparison = None  # the front end's model can outlive us
        super().close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._comparison or 'nothing: it is closed'}>"

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        """GitHub and nbconvert can run no widget, and show the digest in its place."""
        data, metadata = super()._repr_mimebundle_(**kwargs) or ({}, {})
        if self._comparison is None:
            return data, metadata
        static = digest(self._comparison)
        return {**data, "text/html": static.html(), "text/plain": static.text()}, metadata

    def _reply(self, _widget: object, request: Any, _buffers: object) -> None:
        name = request["name"]
        packet = plotly_packet() if name == PLOTLY else encode(tabs.answer(self.comparison, name))
        self.send({"id": request["id"]}, [packet])

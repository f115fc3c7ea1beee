"""A comparison in a notebook, drawn by the dashboard's front end."""

from pathlib import Path
from typing import Any

import traitlets

from tfprof_widgets.comparison import Comparison, compare
from tfprof_widgets.errors import ProfileError
from tfprof_widgets.profile import Profile
from tfprof_widgets.progress import Progress
from tfprof_widgets.read.location import PathLike
from tfprof_widgets.views.blocks import Block
from tfprof_widgets.views.comparison import tabs
from tfprof_widgets.views.comparison.digest import digest
from tfprof_widgets.views.comparison.overview import overview
from tfprof_widgets.views.summary import Digest
from tfprof_widgets.widgets.front_end import FrontEnd


class ComparisonWidget(FrontEnd):
    """Takes a `Comparison`, or anything that `compare` takes."""

    tab = traitlets.Enum(list(tabs.TABS), "Overview").tag(sync=True)

    # The front end reads these of every widget.
    run = traitlets.Unicode(read_only=True).tag(sync=True)
    host = traitlets.Unicode(None, allow_none=True, read_only=True).tag(sync=True)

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
        super().__init__(tab=tab, theme=theme, _outline=tabs.outline(shown, (shown.before.path, shown.after.path)))
        self._set_preview(None, overview(shown, charts=False))
        self.set_trait("run", tabs.title(shown))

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

    def _digest(self) -> Digest | None:
        return digest(self._comparison) if self._comparison else None

    def _answer(self, name: str, parameters: dict[str, Any], progress: Progress) -> Block:
        return tabs.answer(self.comparison, name)

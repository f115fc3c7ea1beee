"""The front end as an anywidget, and what a notebook keeps of it."""

import secrets
from pathlib import Path
from typing import Any

import anywidget
import traitlets
from IPython.display import publish_display_data


class DisplayedWidget(anywidget.AnyWidget):
    """A subclass gives its static summary as the HTML and the text of `_repr_mimebundle_`."""

    _esm = (Path(__file__).parent.parent / "static" / "widget.js").read_text(encoding="utf-8")

    _kernel = traitlets.Unicode(secrets.token_hex(8), help="One page can hold several notebooks.").tag(sync=True)
    _summary_class = traitlets.Unicode(help="The view hides the elements of this class.").tag(sync=True)

    @traitlets.default("_summary_class")
    def _name_summary(self) -> str:
        return f"tfprof-summary-{secrets.token_hex(8)}"

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        is_closed = self.comm is None
        return ({"text/plain": repr(self)}, {}) if is_closed else super()._repr_mimebundle_(**kwargs)

    def _ipython_display_(self, **kwargs: Any) -> None:
        """The summary is an output of its own, which the view hides for as long as it runs.

        In the widget's own output it would be lost wherever a host picks the widget and then cannot run it:
        JupyterLab with a new kernel, or a page that nbconvert made of saved widget state, offline.
        """
        data, metadata = self._repr_mimebundle_()
        if "text/html" not in data:
            publish_display_data(data, metadata)
            return
        publish_display_data({**data, "text/html": "", "text/plain": repr(self)}, metadata)
        summary = f'<div class="{self._summary_class}">{data["text/html"]}</div>'
        publish_display_data({"text/html": summary, "text/plain": data["text/plain"]})

"""The front end as an anywidget: small state in traits, bulk data in replies, and what a notebook keeps of it."""

import base64
import secrets
from pathlib import Path
from typing import Any

import anywidget
import traitlets
from IPython.display import publish_display_data

from tfprof_widgets.progress import Progress
from tfprof_widgets.views.blocks import Block
from tfprof_widgets.views.codec import encode
from tfprof_widgets.views.summary import Digest
from tfprof_widgets.views.tabs import NOTHING_SELECTED, PLOTLY, plotly_packet


class FrontEnd(anywidget.AnyWidget):
    _esm = (Path(__file__).parent.parent / "static" / "widget.js").read_text(encoding="utf-8")

    theme = traitlets.Enum(["auto", "light", "dark"], "auto").tag(sync=True)

    _outline = traitlets.Dict().tag(sync=True)
    _preview = traitlets.Unicode(help="The Overview without charts, to show while the kernel is busy.").tag(sync=True)
    _selected = traitlets.Dict(NOTHING_SELECTED).tag(sync=True)
    _kernel = traitlets.Unicode(secrets.token_hex(8), help="One page can hold several notebooks.").tag(sync=True)
    _summary_class = traitlets.Unicode(help="The view hides the elements of this class.").tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        super().__init__(**traits)
        self.on_msg(self._reply)

    def _answer(self, name: str, parameters: dict[str, Any], progress: Progress) -> Block:
        raise NotImplementedError

    def _digest(self) -> Digest | None:
        """What stands in for the widget where none can run, as on GitHub. None if there is nothing to show."""
        raise NotImplementedError

    def _set_preview(self, host: str | None, view: Block) -> None:
        self._preview = base64.b64encode(encode({"host": host, "view": view})).decode()

    @traitlets.default("_summary_class")
    def _name_summary(self) -> str:
        return f"tfprof-summary-{secrets.token_hex(8)}"

    def _reply(self, _widget: object, request: Any, _buffers: object) -> None:
        """Replies come from the handler itself, since Colab may drop what other threads send."""

        def progress(done: float, text: str) -> None:
            self.send({"progress": done, "text": text, "of": request["id"]})

        try:
            name = request["name"]
            packet = plotly_packet() if name == PLOTLY else encode(self._answer(name, request["parameters"], progress))
        except Exception as error:  # the front end would otherwise wait for ever
            packet = encode({"error": str(error)})
        self.send({"id": request["id"]}, [packet])

    def _repr_mimebundle_(self, **kwargs: Any) -> Any:
        if self.comm is None:
            return {"text/plain": repr(self)}, {}
        data, metadata = super()._repr_mimebundle_(**kwargs) or ({}, {})
        digest = self._digest()
        return {**data, "text/html": digest.html(), "text/plain": digest.text()} if digest else data, metadata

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

"""A profile in a notebook: its traits, and the selection."""

import difflib
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
import traitlets

from tfprof_widgets.analysis.trace.events import EVENT_COLUMNS
from tfprof_widgets.errors import ProfileError, unknown_choice
from tfprof_widgets.profile import Profile, load
from tfprof_widgets.progress import Progress
from tfprof_widgets.read.location import PathLike, StorageOptions
from tfprof_widgets.views import trace
from tfprof_widgets.views.blocks import Block
from tfprof_widgets.views.choosing import chosen_row
from tfprof_widgets.views.kernels import TOP_KERNELS
from tfprof_widgets.views.overview import overview
from tfprof_widgets.views.summary import Summary
from tfprof_widgets.views.tabs import NOTHING_SELECTED, TABS, Tab, answer, outline
from tfprof_widgets.widgets.front_end import FrontEnd


class ProfileWidget(FrontEnd):
    """Takes a `Profile`, or anything that `load` takes. Any trait can be given as a keyword."""

    _tabs: ClassVar[tuple[str, ...]]

    tab = traitlets.Unicode().tag(sync=True)
    run = traitlets.Unicode().tag(sync=True)
    host = traitlets.Unicode(None, allow_none=True, help="None means all hosts.").tag(sync=True)
    idle = traitlets.Bool(False, help="Whether Op stats includes idle time.").tag(sync=True)
    top_kernels = traitlets.Int(TOP_KERNELS[0], min=1, help="How many kernels the ring shows.").tag(sync=True)
    memory = traitlets.Unicode(None, allow_none=True, help="An allocator, or `host/allocator`.").tag(sync=True)
    at_ms = traitlets.Float(None, allow_none=True, help="The moment of the memory breakdown. None is the peak.").tag(
        sync=True
    )
    pipeline = traitlets.Unicode(None, allow_none=True, help="A pipeline, or `host/pipeline`.").tag(sync=True)
    rank = traitlets.Int(None, allow_none=True, min=0, help="The pipeline's call; 0 is the slowest, None all.").tag(
        sync=True
    )
    step = traitlets.Int(None, allow_none=True, min=0, help="The step in the Pod tab. None is a typical one.").tag(
        sync=True
    )
    selection = traitlets.Instance(
        pd.DataFrame, (), help="The selected rows. Assign rows of the same table to select them."
    )

    def __init__(
        self,
        source: Profile | PathLike | None = None,
        *,
        run: str | None = None,
        storage_options: StorageOptions | None = None,
        client: Any = None,
        **traits: Any,
    ) -> None:
        self._profile: Profile | None = None
        self._read = pd.DataFrame()
        for name in traits:
            if name not in (known := self.class_trait_names()):
                hint = "".join(f" Did you mean {close!r}?" for close in difflib.get_close_matches(name, known, 1))
                raise TypeError(f"{type(self).__name__} has no option {name!r}.{hint}")
        if source is None:
            if run is not None or traits or not self.has_trait("_logdir"):
                raise ProfileError(f"{type(self).__name__} needs a profile, or the path of one.")
            super().__init__()
            return
        if isinstance(source, Profile):
            self._profile = source if run in (None, source.run) else source.open_run(run)
        else:
            self._profile = load(source, run=run, storage_options=storage_options, client=client)
        super().__init__()
        with self.hold_sync():
            self.run, self.tab = self._profile.run, self._tabs[0]
            for name, value in traits.items():
                setattr(self, name, value)
            self._describe()

    @property
    def profile(self) -> Profile:
        """The run on screen."""
        if self._profile is None:
            raise ProfileError("This widget is closed." if self.run else "This dashboard has no capture yet.")
        return self._profile

    def export_html(self, path: PathLike, **options: Any) -> Path:
        return self.profile.export_html(path, **options)

    def close(self) -> None:
        self._profile = None  # the front end's model can outlive us
        super().close()

    def __repr__(self) -> str:
        nothing = "nothing: it is closed" if self.run else "no capture yet"
        return f"<{type(self).__name__} of {self._profile or nothing}>"

    def _digest(self) -> Summary | None:
        return Summary(self._profile, self.host) if self._profile else None

    @traitlets.validate("tab")
    def _check_tab(self, proposal: Any) -> Any:
        if proposal.value not in self._tabs:
            raise unknown_choice("tab", proposal.value, self._tabs)
        return proposal.value

    @traitlets.validate("host")
    def _check_host(self, proposal: Any) -> Any:
        if proposal.value not in (None, *self.profile.hosts):
            raise unknown_choice("host", proposal.value, self.profile.hosts)
        return proposal.value

    @traitlets.validate("memory", "pipeline")
    def _check_choice(self, proposal: Any) -> Any:
        if proposal.value is not None:
            name = proposal.trait.name
            table = self.profile.memory_summary() if name == "memory" else self.profile.data_pipelines()
            chosen_row(table, name, proposal.value)
        return proposal.value

    @traitlets.validate("run")
    def _open_run(self, proposal: Any) -> Any:
        self._switch_to(proposal.value)
        return self.profile.run

    def _switch_to(self, run: str, progress: Progress | None = None) -> None:
        if run != self.profile.run:
            self._profile = self.profile.open_run(run, progress=progress)

    def _show(self, profile: Profile) -> None:
        """It may be from another directory, and even have the name of the run on screen."""
        self._profile = profile
        with self.hold_sync():
            self.tab = self.tab or self._tabs[0]
            if self.run in ("", profile.run):
                self._start_afresh()
            self.run = profile.run

    @traitlets.observe("run")
    def _show_run(self, change: Any) -> None:
        if change.old:
            self._start_afresh()

    def _start_afresh(self) -> None:
        with self.hold_sync():
            self.memory = self.pipeline = self.at_ms = self.rank = self.step = None
            self.host = self.host if self.host in self.profile.hosts else None
            self._describe()

    def _describe(self) -> None:
        self._outline = outline(self.profile, list(self._tabs), self.profile.path, self.profile.runs)
        if "Overview" in self._tabs:
            self._set_preview(self.host, overview(self.profile, self.host, charts=False))
        self._clear_selection()

    def _selectable(self, tab: Tab) -> pd.DataFrame:
        parameters = {name: getattr(self, name) for name in tab.parameters}
        if tab.selectable:
            return tab.selectable(self.profile, self.host, **parameters)
        return pd.DataFrame(columns=EVENT_COLUMNS if tab.name == "Trace" else None)

    def _selecting_tab(self) -> Tab:
        names = self._selected["tab"] or self.tab, *sorted(self._tabs, key=lambda name: name != "Op stats")
        return next((TABS[name] for name in names if TABS[name].selectable), TABS[self.tab])

    @traitlets.observe("host", "idle")
    def _clear_selection(self, change: Any = None) -> None:
        self._selected = NOTHING_SELECTED
        self._read_selection()

    @traitlets.observe("_selected")
    def _read_selection(self, change: Any = None) -> None:
        if events := self._selected.get("events"):
            self._read = trace.selection(self.profile, events)
        else:
            self._read = self._selectable(self._selecting_tab()).iloc[self._selected["rows"]]
        if not self._read.equals(self.selection):
            self.selection = self._read

    @traitlets.observe("selection")
    def _show_selection(self, change: Any) -> None:
        chosen = change.new
        if chosen is self._read:
            return
        if {"host", "id"} <= set(chosen.columns):
            events = [{"host": host, "ids": own["id"].tolist()} for host, own in chosen.groupby("host", observed=True)]
            self._selected = {"tab": "Trace", "rows": [], "events": events}
            return
        tabs = (TABS[name] for name in (self.tab, *self._tabs))
        tab = next((tab for tab in tabs if tab.key and set(tab.key) <= set(chosen.columns)), None)
        if tab is None:
            self._selected = NOTHING_SELECTED
            return
        table, wanted = (pd.MultiIndex.from_frame(frame[list(tab.key)]) for frame in (self._selectable(tab), chosen))
        self._selected = {"tab": tab.name, "rows": table.isin(wanted).nonzero()[0].tolist()}

    def _answer(self, name: str, parameters: dict[str, Any], progress: Progress) -> Block:
        if name != "open run":
            return answer(self.profile, name, parameters)
        self._switch_to(parameters["run"], progress)
        self.run = self.profile.run
        return {}

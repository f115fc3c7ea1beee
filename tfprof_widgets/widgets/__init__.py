"""The dashboard, and each of its tabs as a widget of its own."""

from tfprof_widgets.views.tabs import TABS
from tfprof_widgets.widgets.base import ProfileWidget
from tfprof_widgets.widgets.trace import TraceControls


class ProfileDashboard(TraceControls):
    """Every tab, with run and host selectors."""

    _tabs = tuple(TABS)


class OverviewWidget(ProfileWidget):
    """The verdict, step time by category, and the heaviest ops."""

    _tabs = ("Overview",)


class OpStatsWidget(ProfileWidget):
    """Time by op. The selected rows are `selection`."""

    _tabs = ("Op stats",)


class TraceWidget(TraceControls):
    """Every event on a timeline. The selected events are `selection`."""

    _tabs = ("Trace",)

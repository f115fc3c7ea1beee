"""The dashboard, and each of its tabs as a widget of its own."""

from tfprof_widgets.views.tabs import TABS
from tfprof_widgets.widgets.base import ProfileWidget


class ProfileDashboard(ProfileWidget):
    """Every tab, with run and host selectors."""

    _tabs = tuple(TABS)


class OverviewWidget(ProfileWidget):
    """The verdict, step time by category, and the heaviest ops."""

    _tabs = ("Overview",)


class OpStatsWidget(ProfileWidget):
    """Time by op. The selected rows are `selection`."""

    _tabs = ("Op stats",)

"""The manual against the code."""

import re

import pytest

from scripts import definitions
from tests.support.captures import DEMO, REPOSITORY
from tfprof_widgets import load
from tfprof_widgets.profile import TABLES

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def page(name):
    return (REPOSITORY / "docs" / name).read_text(encoding="utf-8")


def test_every_column_is_listed():
    profile = load(DEMO)
    listed = {
        name: re.findall(r"`(\w+)`", columns)
        for name, columns in re.findall(r"^\| `(\w+)\(.*\| (.*) \|$", page("api.md"), re.M)
    }
    assert listed == {name: getattr(profile, name)().columns.tolist() for name in TABLES}


def test_definitions_are_those_of_the_dashboard():
    assert page("definitions.md") == definitions.page()


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    targets = re.findall(r"\]\((?!http)([^)#]+)", path.read_text(encoding="utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []

"""Recorded runs of the scoreboard. `python -m benchmarks.scoreboard --keep tests/captures/planted` renews them."""

import pytest

from benchmarks.scoreboard import TOLERANCE_PCT, score
from tests.support.captures import REPOSITORY

CASES = sorted((REPOSITORY / "tests" / "captures" / "planted").iterdir())


def test_every_case_is_recorded():
    sources = (REPOSITORY / "workloads" / "planted").glob("*.py")
    assert len(CASES) == sum(source.read_text().count("\n@case(") for source in sources)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_first_finding_is_the_planted_cause_and_foresees_its_fix(case):
    scored = score(case)
    assert (scored["found"], scored["right"], scored["alarms"]) == (scored["cause"], True, 0)
    if scored["fixed_ms"]:
        assert scored["predicted_ms"] == pytest.approx(scored["fixed_ms"], rel=TOLERANCE_PCT / 100)

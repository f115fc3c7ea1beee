import pytest

from tfprof_widgets.units import duration, share, size


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (size(38.25 * 2**20), "38.3 MiB"),
        (duration(-2.125), "-2.13 ms"),
        (share(12.5, 0), "13%"),
        (duration(0), "0 ms"),
    ],
)
def test_a_tie_rounds_as_in_javascript(text, expected):
    assert text == expected

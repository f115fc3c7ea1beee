import pandas as pd

from tfprof_widgets.views.charts.input_time import input_range


def test_the_workers_range_shows_in_a_single_step():
    mean = input_range(pd.DataFrame({"step": 0, "input_ms": [1.0, 2.0, 6.0]})).data[-1]
    assert (list(mean.y), mean.error_y.arrayminus, mean.error_y.array) == ([3], (2,), (3,))

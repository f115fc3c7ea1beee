"""What must hold for any capture. `python -m fuzz` tries many more of the same kind."""

from random import Random

import numpy as np
import pandas as pd
import pytest

from tests.support import odd
from tests.support.builder import Capture, marked_steps
from tests.support.gpu_host import gpu_host
from tests.support.json_traces import TorchTrace
from tfprof_widgets import load


@pytest.mark.parametrize("seed", range(10))
def test_every_table_adds_up(seed, tmp_path):
    odd.check_tables(odd.odd_capture(Random(seed)).load(tmp_path))


@pytest.mark.parametrize("seed", range(12, 14))
def test_every_view_and_the_report(seed, tmp_path):
    profile = odd.odd_capture(Random(seed)).load(tmp_path)
    odd.check_views(profile, profile)
    assert profile.export_html(tmp_path / "report.html").stat().st_size


@pytest.mark.parametrize("seed", range(3))
def test_an_odd_pytorch_trace(seed, tmp_path):
    (tmp_path / "worker.pt.trace.json").write_bytes(odd.odd_torch_trace(Random(seed)))
    odd.check_tables(load(tmp_path))


@pytest.mark.parametrize("seed", range(8))
def test_self_times_add_up_to_the_busy_time(seed, tmp_path):
    random, capture, busy = Random(seed), Capture(), np.zeros((2, 256), bool)

    def fill(thread, start_ms, end_ms):
        cuts = sorted(random.choices(range(start_ms, end_ms + 1), k=4))
        for first, last in (cuts[:2], cuts[2:]):
            if first < last:
                capture.thread(f"t{thread}").add(f"op{random.randrange(4)}:Add", first, last - first)
                busy[thread, first:last] = True
                if last - first < end_ms - start_ms:
                    fill(thread, first, last)

    for thread in range(len(busy)):
        fill(thread, 0, busy.shape[1])
    assert capture.load(tmp_path).op_stats()["self_us"].sum() == pytest.approx(1000 * busy.sum())


@pytest.mark.parametrize("seed", range(2))
def test_the_order_of_planes_lines_events_and_files_changes_nothing(seed, tmp_path):
    random = Random(seed)
    for host, wait_ms in (("a", 2), ("b", 5)):
        capture = gpu_host(5, 2, wait_ms=wait_ms)
        capture.save(tmp_path / "plain", host)
        planes = capture.space.planes
        lines = [line for plane in planes for line in plane.lines]
        for line in lines:  # of two events with the same times, the first in the file contains the second
            rank = {event.offset_ps: random.random() for event in line.events}
            line.events.sort(key=lambda event, rank=rank: rank[event.offset_ps])
        for items in (*(part for plane in planes for part in (plane.lines, plane.event_metadata)), planes):
            items.sort(key=lambda item: random.random())
        capture.save(tmp_path / "shuffled", host)
    plain, shuffled = load(tmp_path / "plain"), load(tmp_path / "shuffled", hosts=["b", "a"])
    for name in ("steps", "op_stats", "kernel_stats", "memory_summary", "device_idle"):
        tables = [
            getattr(each, name)().drop(columns=["rank", "cumulative_pct"], errors="ignore")
            for each in (plain, shuffled)
        ]
        key = [
            column
            for column in ("host", "device", "cause", "step", "memory", "side", "name", "op")
            if column in tables[0]
        ]
        pd.testing.assert_frame_equal(*(table.sort_values(key, ignore_index=True) for table in tables))


def test_links_and_iterators_that_form_cycles(tmp_path):
    capture = marked_steps(10, 10)
    for thread, own, other in (("a", 1, 2), ("b", 2, 1), ("c", 3, 3)):
        capture.thread(thread).add("x:Add", 1, 2, _p=own, _c=other)
        capture.thread(thread).add("Iterator::Root::Map", 4, 2, id=own, parent_id=other)
    odd.check_tables(profile := capture.load(tmp_path))
    assert profile.op_stats().set_index("name").loc["x", ["count", "self_us"]].tolist() == [3, 6000]


def test_overlapping_and_negative_durations(tmp_path):
    capture = Capture()
    capture.thread().step(0, 0, 10)
    for name, start_ms, duration_ms in (("a", 0, 4), ("b", 2, 4), ("c", 8, -5)):
        capture.thread().add(f"{name}:Add", start_ms, duration_ms)
    odd.check_tables(profile := capture.load(tmp_path))
    assert profile.steps()["host_compute_ms"].tolist() == [6]
    assert profile.op_stats().set_index("name")["total_us"].to_dict() == {"a": 4000, "b": 4000, "c": 0}


@pytest.mark.parametrize(
    ("clock_ns", "offset_ps"), [(2**63 - 1, 0), (-(2**63) + 7, 0), (0, 2**63 - 10**10), (0, -(2**63))]
)
def test_a_clock_near_2_to_the_63(clock_ns, offset_ps, tmp_path):
    capture = marked_steps(4, 5, 6)
    capture.thread().message.timestamp_ns = clock_ns
    for event in capture.thread().message.events:
        event.offset_ps += offset_ps
    profile = capture.load(tmp_path)
    assert (profile.steps()["step_ms"].tolist(), profile.partial) == ([4, 5, 6], [])
    assert profile.steps()["start_ms"].max() < 10


@pytest.mark.parametrize("field", ["offset_ps", "duration_ps", "num_occurrences"])
def test_one_absurd_event_is_left_out_and_said(field, tmp_path):
    capture = marked_steps(4, 5, 6)
    setattr(capture.thread().add("absurd:Add", 1, 1), field, 2**63 - 1)
    profile = capture.load(tmp_path)
    assert profile.op_stats()["self_us"].tolist() == [15000]
    assert "1 event over ten days" in profile.partial[0]


@pytest.mark.parametrize("duration_ps", [-1, 2**63])
def test_an_absurd_time_on_a_devices_clock_gives_way_to_the_events_own(duration_ps, tmp_path):
    capture = Capture()
    for start_ms in (0, 5):
        capture.stream().add("kernel", start_ms, 1, device_duration_ps=duration_ps)
    assert capture.load(tmp_path).op_stats()["self_us"].tolist() == [2000]


def test_an_op_may_take_more_time_than_an_int64_of_picoseconds_holds(tmp_path):
    capture, nine_days_ms = Capture(), 9 * 86_400_000
    for thread in range(20):
        capture.thread(f"tf_Compute/{thread}").add("a:Add", 0, nine_days_ms)
    assert capture.load(tmp_path).op_stats()["self_us"].tolist() == pytest.approx([20 * nine_days_ms * 1000])


def test_json_names_that_differ_after_a_nul(tmp_path):
    trace, names = TorchTrace(), ["a\0b", "a\0c", r"a\u0000"]
    for number, name in enumerate(names):
        trace.op(name, 10 * number, 5)
    assert set(trace.load(tmp_path).events()["name"]) == {name.replace("\0", "\N{SYMBOL FOR NULL}") for name in names}


def test_names_that_differ_after_a_nul_or_are_not_utf_8(tmp_path):
    capture = Capture()
    for start_ms, name in enumerate(("a\0b", "a\0c", "a", "dXY")):
        capture.stream().add(name, start_ms, 1, kernel_details="regs:1", tf_op=f"{name}:Add")
    for host in ("one", "two"):
        path = capture.save(tmp_path, host)
        path.write_bytes(path.read_bytes().replace(b"XY", b"\xff\xc3"))
    odd.check_tables(profile := load(tmp_path))
    table = profile.kernel_stats()
    assert table["count"].tolist() == [2] * 4
    assert "d\N{REPLACEMENT CHARACTER}\N{REPLACEMENT CHARACTER}" in table["name"].tolist()


@pytest.mark.parametrize("size", [-(2**63), 2**63 - 1, "many"])
def test_absurd_memory_sizes(size, tmp_path):
    capture = marked_steps(4)
    for time_ms in range(3):
        capture.thread().add("MemoryAllocation", time_ms, addr=time_ms, bytes_allocated=size, allocation_bytes=size)
    odd.check_tables(profile := capture.load(tmp_path))
    assert abs(int(profile.memory_summary()["peak_bytes"][0])) <= 2**50

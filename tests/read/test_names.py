import gzip

import pytest

from tfprof_widgets.read.runs import find_runs


def found(directory, *names):
    for name in names:
        (directory / name).write_bytes(gzip.compress(name.encode()) if name.endswith(".gz") else name.encode())
    return [{file.host: file.read().decode() for file in run.files} for run in find_runs(directory)]


def test_json_stands_in_only_for_a_host_without_an_xplane(tmp_path):
    names = "a.xplane.pb", "a.xplane.pb.gz", "a.trace.json.gz", "b.c.trace.json.gz", "d.xplane.pb.gz"
    others = "perfetto_trace.json.gz", "a.memory_profile.json.gz", "._e.xplane.pb"
    assert found(tmp_path, *names, *others) == [{"a": "a.xplane.pb", "b.c": "b.c.trace.json.gz", "d": "d.xplane.pb.gz"}]


def test_a_perfetto_trace_is_the_last_resort(tmp_path):
    assert found(tmp_path, "perfetto_trace.json.gz") == [{"perfetto_trace": "perfetto_trace.json.gz"}]


def test_pytorch_workers_are_hosts_and_their_timestamps_are_runs(tmp_path):
    first = {"w0": "w0.1623143089861.pt.trace.json.gz", "w1": "w1.1623143089900.pt.trace.json"}
    second = {"w0": "w0.1623143566756.pt.trace.json.gz", "w1": "w1.1623143566700.pt.trace.json"}
    assert found(tmp_path, *first.values(), *second.values()) == [second, first]
    assert [run.name for run in find_runs(tmp_path)] == [f"{tmp_path.name}/{n}" for n in (1623143566700, 1623143089861)]


@pytest.mark.parametrize(
    ("name", "host"),
    [
        ("10.0.0.1.pt.trace.json", "10.0.0.1"),
        ("node_41.1718000000123456789.pt.trace.json", "node_41"),
        ("my trace.json.gz", "my trace"),
        ("download (1)", "download (1)"),
    ],
)
def test_a_file_that_is_asked_for_opens_whatever_its_name(tmp_path, name, host):
    (tmp_path / name).touch()
    (run,) = find_runs(tmp_path / name)
    assert [file.host for file in run.files] == [host]

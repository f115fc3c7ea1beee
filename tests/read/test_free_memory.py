"""A container's limit, from stand-ins for the kernel's files."""

import pytest

from tfprof_widgets.read import free_memory

V2_STAT = "anon 300\nfile 650\n"
V1_STAT = "cache 650\nrss 10\ntotal_cache 650\ntotal_rss 300\n"


@pytest.mark.parametrize(
    ("membership", "files", "rooms"),
    [
        pytest.param("0::/\n", {"memory.max": "1000\n", "memory.stat": V2_STAT}, [700], id="container"),
        pytest.param("0::/\n", {"memory.max": "200\n", "memory.stat": V2_STAT}, [0], id="full"),
        pytest.param("0::/\n", {"memory.max": "max\n", "memory.stat": V2_STAT}, [], id="no limit"),
        pytest.param(
            "0::/job/step\n",
            {"job/memory.max": "900", "job/memory.stat": V2_STAT, "job/step/memory.max": "max"},
            [600],
            id="the limit is on a group above",
        ),
        pytest.param(
            "5:cpu,cpuacct:/docker/ab\n4:memory:/docker/ab\n0::/\n",
            {"memory/memory.limit_in_bytes": "1000\n", "memory/memory.stat": V1_STAT},
            [700],
            id="version 1 names a path that the container does not see",
        ),
        pytest.param(None, {}, [], id="not Linux"),
    ],
)
def test_the_room_is_the_limit_less_what_cannot_be_reclaimed(tmp_path, membership, files, rooms):
    laid = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (laid | {"proc/self/cgroup": membership} if membership else {}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(free_memory.room_in_cgroups(tmp_path)) == rooms


def test_the_tightest_limit_counts(monkeypatch):
    monkeypatch.setattr(free_memory, "room_in_cgroups", lambda: [2**60, 700])
    assert free_memory.free_bytes() == 700

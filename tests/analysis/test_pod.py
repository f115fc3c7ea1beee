import pandas as pd
import pytest

from tests.support.builder import Capture, marked_steps
from tests.support.captures import figures, shared_profile
from tfprof_widgets import load


def test_a_worker_slowed_on_purpose_is_named(recorded):
    profile, truth = recorded("distributed", "two_workers")["two_workers"]
    assert profile.findings().loc[0, ["kind", "subject"]].tolist() == ["straggler", truth["straggler"]]
    by_worker = profile.pod_stats().groupby("worker")
    assert by_worker["late_ms"].median()[truth["straggler"]] == pytest.approx(truth["late_ms"], rel=0.25)
    assert by_worker["bottleneck"].agg(lambda labels: labels.mode()[0])["worker0"] == "Collectives"


def all_reduce(compute_ms_of_gpus, slowest_ms, steps=4):
    """Each GPU computes, and from 2 ms before it is done waits in an all-reduce that ends 3 ms after the slowest."""
    capture, step_ms = Capture(), slowest_ms + 3
    for step in range(steps):
        capture.thread().step(step, step * step_ms, step_ms)
        for gpu, compute_ms in enumerate(compute_ms_of_gpus):
            capture.stream(gpu).add("gemm", step * step_ms, compute_ms)
            capture.stream(gpu, "nccl").add(
                "ncclDevKernel_AllReduce", step * step_ms + compute_ms - 2, step_ms - compute_ms + 2
            )
    return capture


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_nccl_across_hosts_whatever_the_order_of_their_files(tmp_path, names):
    healthy, slow = names
    all_reduce([10, 10], 17).save(tmp_path, healthy)
    all_reduce([10, 17], 17).save(tmp_path, slow)
    profile = load(tmp_path)
    columns = ["device_compute_ms", "collective_ms", "collective_total_ms", "collective_overlap_ms", "late_ms"]
    assert profile.pod_stats().query("step == 2").set_index("worker")[columns].T.to_dict("list") == {
        **{worker: [10, 10, 12, 2, 0] for worker in (f"{healthy} GPU:0", f"{healthy} GPU:1", f"{slow} GPU:0")},
        f"{slow} GPU:1": [17, 3, 5, 2, 7],
    }
    assert profile.findings().loc[0, ["kind", "subject"]].tolist() == ["straggler", f"{slow} GPU:1"]


def test_equal_workers_have_no_straggler(tmp_path):
    assert "straggler" not in all_reduce([30, 30, 31], 31).load(tmp_path).findings()["kind"].tolist()


def test_a_host_with_eight_gpus_has_eight_workers():
    pod = shared_profile("jax-rocm-conv-8gpu").pod_stats()
    assert pod.groupby("step").size().tolist() == [8] * 5


def test_a_lone_worker_is_its_host():
    profile = shared_profile("slow_map")
    columns = ["step", "step_ms", "input_ms", "other_ms"]
    pd.testing.assert_frame_equal(profile.pod_stats()[columns], profile.steps()[columns])


def test_a_host_that_only_evaluates_is_neither_the_headline_nor_a_straggler(tmp_path):
    for host in "ab":
        marked_steps(*[10] * 30).save(tmp_path, host)
    evaluator = Capture()
    for step in range(5):
        evaluator.thread().step(step, 60 * step, 60, name="test")
    evaluator.save(tmp_path, "evaluator")
    assert figures(load(tmp_path))[["steps", "step_ms"]].tolist() == [30, 10]
    assert load(tmp_path).findings()["kind"].tolist() == ["compute"]


def test_a_collective_is_not_the_heaviest_compute_op(tmp_path):
    assert all_reduce([10, 10], 17).load(tmp_path).findings().query("kind == 'compute'")["subject"].tolist() == ["gemm"]


def test_a_host_with_eight_gpus_shows_eight_though_most_are_idle():
    pod = shared_profile("gpu-multihost-2workers").pod_stats()
    assert pod.groupby("host")["worker"].nunique().tolist() == [8, 8]
    idle = pod[pod["worker"].str.endswith("GPU:0")]
    assert idle["other_ms"].tolist() == pytest.approx(idle["step_ms"].tolist())
    assert idle["late_ms"].isna().all()


def test_idle_gpus_do_not_change_who_is_late_or_why(tmp_path):
    capture = all_reduce([10, 10, 17], 17)
    for gpu in range(3, 8):
        capture.stream(gpu)
    profile = capture.load(tmp_path)
    assert profile.pod_stats().query("step == 2")["late_ms"].fillna(-1).tolist() == [0, 0, 7, -1, -1, -1, -1, -1]
    assert profile.findings().loc[0, "subject"].endswith("GPU:2")

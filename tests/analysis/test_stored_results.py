"""Agreement with the results that TensorFlow's own converter wrote beside public captures.

Each deliberate difference has a test that gives its reason.
"""

import pandas as pd
import pytest

from tests.support.captures import figures, shared, shared_profile
from tests.support.schemas import parse

CNNS = ["gpu-cnn-b512-fp32", "gpu-cnn-b512-mixed"]
WITH_STEPS = [*CNNS, "cpu-windows-steps"]
WITH_OPS = [*WITH_STEPS, "gpu-colab-input-bound", "gpu-plane-empty-b8", "gpu-cupti-missing", "cpu-windows-large"]


def stored(name, suffix, schema):
    (path,) = shared(name).rglob(f"*.{suffix}.pb")
    return parse(schema, path.read_bytes())


def frame(rows):
    return pd.DataFrame([{field.name: getattr(row, field.name) for field in row.DESCRIPTOR.fields} for row in rows])


def stored_steps(name):
    return frame(step.value for step in stored(name, "input_pipeline", "InputAnalysis").steps)


def ops_side_by_side(name):
    theirs = frame(stored(name, "tensorflow_stats", "OpDatabase").with_idle.rows)
    theirs["side"] = theirs["side"].str.lower()
    unparsed = (theirs["type"] == "Unknown") & theirs["name"].str.contains("LayoutOptimizer:")
    theirs.loc[unparsed, "name"] = theirs.loc[unparsed, "name"].str.replace(":.*", "", regex=True)
    return shared_profile(name).op_stats(idle=True).merge(theirs, "outer", ["side", "name"], suffixes=("", "_stored"))


@pytest.mark.parametrize("name", WITH_STEPS)
def test_step_times(name):
    steps = shared_profile(name).steps()
    assert steps["step_ms"].tolist() == pytest.approx(stored_steps(name)["step_ms"].tolist(), abs=1e-6)
    assert set(steps["source"]) == {"stored"}


@pytest.mark.parametrize("name", WITH_OPS)
def test_op_times_and_counts(name):
    both = ops_side_by_side(name).dropna(subset="count_stored").query("name != 'IDLE'")
    assert len(both) > 15
    assert both["count"].tolist() == both["count_stored"].tolist()
    assert both["total_us"].tolist() == pytest.approx(both["total_us_stored"].tolist(), abs=1e-6)
    assert both["self_us"].tolist() == pytest.approx(both["self_us_stored"].tolist(), abs=1e-6)
    assert both["eager"].tolist() == both["eager_stored"].tolist()
    assert (both["type"] == both["type_stored"])[both["type_stored"] != "Unknown"].all()


@pytest.mark.parametrize("name", [*CNNS, "gpu-colab-input-bound"])
def test_device_idle_time(name):
    idle = ops_side_by_side(name).query("name == 'IDLE' and side == 'device'").iloc[0]
    assert idle["self_us"] == pytest.approx(idle["self_us_stored"])


@pytest.mark.parametrize("name", CNNS)
def test_copies_are_not_device_compute(name):
    """TensorFlow looks for `MemcpyHToD`, but the copies are named `MemcpyH2D`, so it takes them for kernels."""
    profile = shared_profile(name)
    ops = profile.op_stats().query("side == 'device'")
    is_copy = ops["type"].isin(["_Send", "_Recv"])
    assert profile.steps()["device_compute_ms"].sum() == pytest.approx(
        ops.loc[~is_copy, "self_us"].sum() / 1e3, rel=0.01
    )
    assert stored_steps(name)["device_compute_ms"].sum() > 1.15 * profile.steps()["device_compute_ms"].sum()


def test_the_headline_leaves_out_steps_that_the_capture_cut():
    """TensorFlow gives the first and last step only their kernels' span, and averages them in."""
    profile, theirs = shared_profile(CNNS[0]), stored_steps(CNNS[0])["step_ms"]
    assert profile.steps()["kind"].tolist() == ["edge", *["steady"] * 19, "edge"]
    assert figures(profile)[["step_ms", "step_std_ms"]].tolist() == pytest.approx(
        [theirs[1:-1].mean(), theirs[1:-1].std()]
    )


def test_a_lone_step_lasts_as_long_as_its_call():
    """TensorFlow takes the span of the device's events, which here includes metric updates after the call."""
    ours, theirs = (
        shared_profile("gpu-colab-input-bound").steps().iloc[0],
        stored_steps("gpu-colab-input-bound").iloc[0],
    )
    assert ours["step_ms"] == pytest.approx(3757.982889)
    assert ours["step_ms"] == pytest.approx(theirs["step_ms"], abs=0.5)
    assert 0 < ours["input_ms"] - theirs["input_wait_ms"] < 30  # the batch's copy, which it takes for a kernel


def test_host_categories_on_a_cpu():
    ours, theirs = shared_profile("cpu-windows-steps").steps()[1:-1], stored_steps("cpu-windows-steps")[1:-1]
    assert ours["input_ms"].tolist() == pytest.approx(theirs["input_wait_ms"].tolist())
    assert ours["host_compute_ms"].tolist() == pytest.approx(theirs["host_compute_ms"].tolist())


@pytest.mark.parametrize(("name", "count"), [("gpu-plane-empty-b8", 21), ("gpu-cupti-missing", 1)])
def test_an_empty_gpu_loses_no_steps_and_is_not_idle_for_months(name, count):
    assert stored_steps(name).empty
    assert len(shared_profile(name).steps()) == count
    assert set(shared_profile(name).op_stats(idle=True)["side"]) == {"host"}


def test_an_lstms_iterations_are_not_steps():
    assert shared_profile("cpu-windows-large").steps()["step_ms"].round().tolist() == [3054]


def test_the_op_table_is_not_cut_at_500_rows():
    both = ops_side_by_side("cpu-windows-large")
    assert both["count_stored"].count() == 500
    assert both["count"].count() > 1400


def test_a_hyphen_does_not_make_an_op_unknown():
    both = ops_side_by_side(CNNS[0]).query("type_stored == 'Unknown'")
    assert set(both["type"]) == {"Transpose"}


@pytest.mark.parametrize("name", WITH_OPS[:-1])
def test_the_only_extra_ops_are_eager_ones_that_have_no_op_event(name):
    assert ops_side_by_side(name).query("count_stored.isna()")["eager"].all()


def test_copying_a_batch_is_input_time_but_not_the_pipelines_fault():
    kinds = shared_profile(CNNS[0]).findings()["kind"].tolist()
    assert figures(shared_profile(CNNS[0]))["input_pct"] > 20
    assert "transfer" in kinds
    assert "input" not in kinds

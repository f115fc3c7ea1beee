"""Any mix of the events that we know must get an answer to every question."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.builder import Capture
from tfprof_widgets.analysis.categories import CATEGORIES
from tfprof_widgets.profile import TABLES
from tfprof_widgets.views.codec import encode
from tfprof_widgets.views.tabs import TABS, every_request

HOST_NAMES = [
    *("train", "one_step_on_data", "PjitFunction(f)", "EagerExecute", "EagerLocalExecute: MakeIterator", "a/b:MatMul"),
    *("EagerLocalExecute: IteratorGetNext", "EagerLocalExecute: Add", "EagerKernelExecute", "FunctionRun", "$a.py:1 f"),
    *("ExecutorState::Process", "IteratorGetNextOp::DoCompute", "Iterator::Root", "Iterator::Root::Prefetch"),
    *("Iterator::Root::Prefetch::Map", "PrefetchProduce", "PrefetchConsume", "InstantiatedCapturedFunction::Run"),
    *(
        "MemoryAllocation",
        "MemoryDeallocation",
        "backend_compile",
        "c:CollectiveReduceV2",
        "ThreadpoolListener::Record",
    ),
]
LINES = [
    *(("/host:CPU", line, HOST_NAMES) for line in ("python", "python", "tf_Compute/1", "tf_data_iterator_resource/2")),
    *((f"/device:GPU:{gpu}", "Stream #1", ["kernel", "MemcpyH2D", "ncclKernel"]) for gpu in range(2)),
    *(("/device:TPU:0", line, ["0", "%fusion"]) for line in ("Steps", "XLA Modules", "XLA Ops")),
]
STATS = [
    *(
        "_r",
        "_p",
        "_c",
        "id",
        "parent_id",
        "element_id",
        "step_num",
        "step_name",
        "group_id",
        "correlation_id",
        "run_id",
    ),
    *("tf_function_call", "tf_op", "hlo_op", "kernel_details", "bytes_allocated", "addr", "allocation_bytes", "flops"),
]
VALUES = st.sampled_from([0, 1, 1, 2, -1, 2**63, 0.5, "", "traced-xla", "x:Add"])
EVENTS = st.sampled_from(LINES).flatmap(
    lambda line: st.tuples(
        st.just(line[:2]),
        st.sampled_from(line[2]),
        st.integers(0, 12),
        st.sampled_from([0, 1, 2, 6]),
        st.dictionaries(st.sampled_from(STATS), VALUES, max_size=3),
        st.sampled_from([False] * 9 + [True]),
    )
)


@given(st.lists(EVENTS, min_size=1, max_size=25), st.integers(1, 4))
@settings(max_examples=25)
def test_every_table_and_the_report(tmp_path_factory, events, repeats):
    capture, directory = Capture(), tmp_path_factory.mktemp("capture")
    for repeat in range(repeats):
        for (plane, line), name, start_ms, duration_ms, stats, is_aggregate in events:
            event = capture.plane(plane).line(line).add(name, 20 * repeat + start_ms, duration_ms, **stats)
            if is_aggregate:
                event.num_occurrences = 3
    profile = capture.load(directory)
    for table in TABLES:
        getattr(profile, table)()
    for tab, parameters in every_request(profile):
        encode(TABS[tab].view(profile, **parameters))
    profile.export_html(directory / "report.html")
    assert len(profile.events()) == repeats * sum(not event[-1] for event in events)
    steps = profile.steps()
    assert steps[[category.column for category in CATEGORIES]].sum(axis=1).tolist() == pytest.approx(
        steps["step_ms"].tolist()
    )

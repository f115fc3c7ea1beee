"""A capture shaped like one host of a GPU job: tf.data, ops, kernels, an all-reduce, and a memory that leaks."""

from tests.support.builder import Capture

_CAPACITY = 80 * 2**30
_BLOCK = 2**20
_DETAILS = "regs:128 static_shared:0 dynamic_shared:49152 grid:64,8,1 block:256,1,1 occ_pct:25"


def gpu_host(steps, ops, *, gpus=2, names=400, batch=8, later_ms=0, wait_ms=2):
    """Each step runs `ops` ops on each GPU, with up to `names` distinct names."""
    capture, heap = Capture(), 0
    capture.plane("Task Environment", profile_start_time=1_800_000_000 * 10**9 + later_ms * 10**6)
    work_ms = ops * 0.02
    step_ms = wait_ms + work_ms + 2

    def memory(thread, time_ms, gpu, op, address, sign):
        nonlocal heap
        heap += sign * _BLOCK
        thread.add(
            "MemoryAllocation" if sign > 0 else "MemoryDeallocation",
            time_ms,
            allocator_name=f"GPU_{gpu}_bfc",
            addr=address,
            tf_op=op,
            allocation_bytes=_BLOCK,
            requested_bytes=_BLOCK,
            bytes_allocated=heap,
            bytes_reserved=0,
            bytes_available=_CAPACITY - heap,
        )

    launches = 0

    def launch(thread, time_ms, gpu, kernel, op, duration_ms):
        nonlocal launches
        launches += 1
        thread.add("cuLaunchKernel", time_ms + 0.004, 0.002, correlation_id=launches)
        capture.stream(gpu).add(
            kernel, time_ms + 0.01, duration_ms, correlation_id=launches, kernel_details=_DETAILS, tf_op=op
        )

    for step in range(steps):
        start_ms, loop = step * step_ms, capture.thread()
        loop.step(step, start_ms, step_ms)
        loop.fetch(start_ms, wait_ms)
        loop.add("Iterator::Root", start_ms, wait_ms, id=1)
        loop.add("Iterator::Root::Batch", start_ms, wait_ms, id=2, parent_id=1)
        for element in range(batch):
            each_ms = wait_ms / batch
            loop.add("Iterator::Root::Batch::Map", start_ms + element * each_ms, 0.9 * each_ms, id=3, parent_id=2)
        start_ms += wait_ms
        loop.add("FunctionRun", start_ms, work_ms + 1.5, _pt=2, _p=step + 1)
        for gpu in range(gpus):
            thread = capture.thread(f"tf_Compute/{gpu}")
            thread.add("ExecutorState::Process", start_ms, work_ms + 0.1, _ct=2, _c=step + 1)
            memory(thread, start_ms, gpu, "model/history/AddV2", 2**32 + step, 1)
            for index in range(ops):
                time_ms, op = start_ms + index * 0.02, f"model/dense_{index % names}/MatMul"
                thread.add(f"{op}:MatMul", time_ms, 0.015)
                memory(thread, time_ms + 0.001, gpu, op, index, 1)
                launch(thread, time_ms, gpu, f"ampere_sgemm_128x{64 << index % 3}_nn", f"{op}:MatMul", 0.018)
                memory(thread, time_ms + 0.01, gpu, op, index, -1)
            launch(thread, start_ms + work_ms, gpu, "ncclKernel_AllReduce_RING_LL_Sum_float", "sum:NcclAllReduce", 1)
    return capture

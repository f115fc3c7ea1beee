"""What to do about each fault, in each framework's own terms."""

from tfprof_widgets.analysis.findings.finding import AT_BEST, Remedy

STEPS_PER_CALL = 32
STEPS_PER_REPORT = 100
EPOCHS_PER_REPORT = 10
MORE_WORKERS = 4
TENSOR_CORE_SPEED_UP = 2.5

FILLING_A_CACHE = Remedy(
    "A `.cache()` follows it, so only the epoch that fills the cache pays. That epoch must read the data to its end.",
    "for _ in cached:  # the dataset up to and including .cache()\n    pass",
    "The cache gets filled.",
)
UNSEEN_STAGE = Remedy(
    "The capture doesn't hold the stages that feed it. Capture several steps, on the host that makes the batches. "
    "Most often a `map` is sequential, or could be cached.",
    "data = data.map(fn, num_parallel_calls=tf.data.AUTOTUNE).cache().prefetch(tf.data.AUTOTUNE)",
    f"{AT_BEST} the waiting goes away.",
)
FIRST_CALL = Remedy(
    "Capture more steps, or start after the first ones.",
    'with capture("logs") as run:\n    for batch in run.steps(data, skip=5, count=20):\n        train_step(batch)',
    "Later calls compile nothing.",
)
_COMPILES_ONCE = "It is compiled once, and the compiled step does the same work."
FUNCTION_IN_THE_LOOP = Remedy(
    "Create the `tf.function` once, outside the loop.",
    "step = tf.function(train_step)  # once, outside the loop\nfor batch in data:\n    step(batch)",
    _COMPILES_ONCE,
)
PYTHON_IN_THE_GRAPH = Remedy(
    "Rewrite the `tf.py_function` or `tf.numpy_function` with TensorFlow ops. If it only reports, run it less often.",
    "if optimizer.iterations % 100 == 0:  # inside the tf.function\n    tf.py_function(report, [loss], [])",
    "What replaces it takes next to no time.",
)
LATE_WORKER = Remedy(
    "Compare that host's trace with another's, and check its load and its share of the data.",
    'profile.pod_stats().groupby("worker").mean(numeric_only=True)',
    "It becomes as fast as the median worker, and no other is late.",
)
SLOW_STEPS = Remedy(
    "Open the slowest in the trace. If its extra work is periodic, as logging or saving is, do it less often.",
    'slowest = profile.steps().nlargest(1, "step_ms").iloc[0]\n'
    'profile.events(step=slowest["step"], host=slowest["host"]).nlargest(20, "self_us")',
    "They become like the median step.",
)
BETWEEN_EPOCHS = Remedy(
    "Look at what runs there: callbacks, checkpoints, or building the dataset again. Do it less often.",
    f"def on_epoch_end(self, epoch, logs=None):\n    if epoch % {EPOCHS_PER_REPORT} == 0:\n        ...",
    f"It runs in one epoch of {EPOCHS_PER_REPORT}.",
)
_ON_TENSOR_CORES = f"Those kernels run {TENSOR_CORE_SPEED_UP} times as fast, until the host's launching sets the pace."
ALIGNMENT = Remedy(
    "Make the batch size, channels, hidden sizes and vocabulary multiples of 8.",
    "size = -(-size // 8) * 8",
    _ON_TENSOR_CORES,
)

ONE_THREAD_AHEAD = Remedy(
    "Make the next batch in the background while the step runs.",
    "from concurrent.futures import ThreadPoolExecutor\n\n"
    "def prefetched(batches):\n"
    "    with ThreadPoolExecutor(1) as pool:\n"
    "        batches, end = iter(batches), object()\n"
    "        coming = pool.submit(next, batches, end)\n"
    "        while (batch := coming.result()) is not end:\n"
    "            coming = pool.submit(next, batches, end)\n"
    "            yield batch",
    "One thread makes batches during the step, waiting or in native code, without the GIL.",
)

_RARELY = f"It runs in one step of {STEPS_PER_REPORT}."
_NOW_AND_THEN = f"if step % {STEPS_PER_REPORT} == 0:  # {{}}\n    ..."
_IN_A_GRAPH = "Dispatching goes away, and small ops on a CPU take about half as long in a compiled step."
_PER_CALL = f"That overhead is paid once in {STEPS_PER_CALL} batches. The step time is per batch."
_BACK_TO_BACK = f"{AT_BEST} the kernels run back to back, and take as long as now."
_HIDDEN = f"{AT_BEST} compute hides all of it."
_READ_RARELY = f"{AT_BEST} results are read so seldom that the device never waits."

_TENSORFLOW, _JAX, _PYTORCH = "TensorFlow", "JAX", "PyTorch"
_BY_FRAMEWORK = {
    "retracing": {
        _TENSORFLOW: Remedy(
            "Pass tensors, not Python numbers. If shapes vary, give an `input_signature`.",
            "@tf.function(input_signature=[tf.TensorSpec([None, width]), tf.TensorSpec([])])\n"
            "def train_step(batch, rate): ...\n\ntrain_step(batch, tf.constant(rate))",
            _COMPILES_ONCE,
        ),
        _JAX: Remedy(
            "Keep shapes, dtypes and static arguments fixed, and call `jax.jit` once, outside the loop.",
            'jax.config.update("jax_explain_cache_misses", True)  # logs what changed\n'
            "step = jax.jit(train_step)  # no static_argnums for a value that changes",
            _COMPILES_ONCE,
        ),
        _PYTORCH: Remedy(
            "Keep shapes and Python arguments fixed, or compile for dynamic shapes.",
            "torch._logging.set_logs(recompiles=True)  # logs what changed\nmodel = torch.compile(model, dynamic=True)",
            _COMPILES_ONCE,
        ),
    },
    "recompiling": {
        _TENSORFLOW: Remedy(
            "XLA compiles for each shape. Pad batches to a few sizes, or turn `jit_compile` off.",
            "batch = tf.pad(batch, [(0, -len(batch) % 128), (0, 0)])  # along whichever axis varies",
            _COMPILES_ONCE,
        ),
    },
    "own python": {
        _TENSORFLOW: Remedy(
            "Do that work less often, or move it into the `tf.function` or the dataset. In Keras it is a callback.",
            _NOW_AND_THEN.format(f"in a callback: batch % {STEPS_PER_REPORT}"),
            _RARELY,
        ),
        _JAX: Remedy(
            "Do that work less often, or move it into the jitted function or a background thread.",
            _NOW_AND_THEN.format("log, plot or save"),
            _RARELY,
        ),
        _PYTORCH: Remedy(
            "Do that work less often, or move it into the `DataLoader`'s workers.",
            _NOW_AND_THEN.format("log, plot or save"),
            _RARELY,
        ),
    },
    "eager": {
        _TENSORFLOW: Remedy(
            "Wrap the whole step in `@tf.function`. With Keras, leave `run_eagerly` off.",
            "@tf.function\ndef train_step(batch): ...\n\nmodel.compile(..., run_eagerly=False)  # with Keras",
            _IN_A_GRAPH,
        ),
        _JAX: Remedy("Wrap the whole step in `@jax.jit`.", "@jax.jit\ndef train_step(state, batch): ...", _IN_A_GRAPH),
        _PYTORCH: Remedy("Compile the model, or raise the batch size.", "model = torch.compile(model)", _IN_A_GRAPH),
    },
    "small steps": {
        _TENSORFLOW: Remedy(
            "Run several batches in each call, or raise the batch size.",
            f"model.compile(..., steps_per_execution={STEPS_PER_CALL})\n"
            f"# Without Keras: `for _ in tf.range({STEPS_PER_CALL}):` inside the tf.function",
            _PER_CALL,
        ),
        _JAX: Remedy(
            "Run several batches in each call, or raise the batch size.",
            f"state, losses = jax.lax.scan(train_step, state, batches)  # {STEPS_PER_CALL} of them, stacked",
            _PER_CALL,
        ),
        _PYTORCH: Remedy(
            "Raise the batch size.", f"batch_size *= {STEPS_PER_CALL}  # as far as memory allows", _PER_CALL
        ),
    },
    "launches": {
        _TENSORFLOW: Remedy(
            "Give each launch more work: fuse ops with `jit_compile=True`, or raise the batch size.",
            "model.compile(..., jit_compile=True)  # or @tf.function(jit_compile=True)\n"
            "# Beside a busy tf.data pipeline, before importing TensorFlow:\n"
            'os.environ["TF_GPU_THREAD_MODE"] = "gpu_private"',
            _BACK_TO_BACK,
        ),
        _JAX: Remedy(
            "Give each launch more work: put more of the step in one `jax.jit`, or raise the batch size.",
            "step = jax.jit(train_step, donate_argnums=0)",
            _BACK_TO_BACK,
        ),
        _PYTORCH: Remedy(
            "Give each launch more work: compile the model with CUDA graphs, or raise the batch size.",
            'model = torch.compile(model, mode="reduce-overhead")',
            _BACK_TO_BACK,
        ),
    },
    "copies to the device": {
        _TENSORFLOW: Remedy(
            "Prefetch to the device, and send smaller types: `uint8` images, cast in the model.",
            'data = data.apply(tf.data.experimental.prefetch_to_device("/GPU:0"))  # last',
            _HIDDEN,
        ),
        _JAX: Remedy(
            "Send the next batch while this one is in use, and in a smaller type.",
            "state = step(state, batch)\nbatch = jax.device_put(next(batches))  # before reading any result",
            _HIDDEN,
        ),
        _PYTORCH: Remedy(
            "Pin the batches, copy them without blocking, and send smaller types.",
            'loader = DataLoader(..., pin_memory=True)\nbatch = batch.to("cuda", non_blocking=True)',
            _HIDDEN,
        ),
    },
    "copies from the device": {
        _TENSORFLOW: Remedy(
            "Read results less often: `.numpy()`, `float()` and callbacks with batch hooks wait for the device.",
            "mean_loss.update_state(loss)  # stays on the device\nif step % 100 == "
            "0:\n    print(float(mean_loss.result()))",
            _READ_RARELY,
        ),
        _JAX: Remedy(
            "Read results less often: `float()`, `print` and `block_until_ready` wait for the device.",
            "losses.append(loss)  # stays on the device\nif step % 100 == 0:\n    print(jax.device_get(losses))",
            _READ_RARELY,
        ),
        _PYTORCH: Remedy(
            "Read results less often: `.item()`, `.cpu()` and `print` wait for the device.",
            "total += loss.detach()  # stays on the device\nif step % 100 == 0:\n    print(total.item())",
            _READ_RARELY,
        ),
    },
    "copies between devices": {
        _TENSORFLOW: Remedy(
            "Keep tensors on the device that uses them. Kernels shows which ops copy.",
            'profile.op_stats().query("communication").head(10)',
            _HIDDEN,
        ),
    },
    "collectives": {
        _TENSORFLOW: Remedy(
            "Reduce gradients in packs, so that it starts during the backward "
            "pass, or raise the batch size per device.",
            "options = tf.distribute.experimental.CommunicationOptions(bytes_per_pack=32 * 2**20)\n"
            "strategy = tf.distribute.MultiWorkerMirroredStrategy(communication_options=options)",
            _HIDDEN,
        ),
        _JAX: Remedy(
            "Reduce gradients in 16 bits, or raise the batch size per device.",
            'grads = jax.lax.pmean(jax.tree.map(lambda g: g.astype(jnp.bfloat16), grads), "batch")',
            _HIDDEN,
        ),
        _PYTORCH: Remedy(
            "Reduce gradients in 16 bits, or raise the batch size per device.",
            "from torch.distributed.algorithms.ddp_comm_hooks.default_hooks import bf16_compress_hook\n\n"
            "model.register_comm_hook(None, bf16_compress_hook)",
            _HIDDEN,
        ),
    },
    "mixed precision": {
        _TENSORFLOW: Remedy(
            "Use mixed precision, and keep the last layer in `float32`.",
            'keras.mixed_precision.set_global_policy("mixed_float16")  # before building the model',
            _ON_TENSOR_CORES,
        ),
        _JAX: Remedy(
            "Compute in `bfloat16`, and keep the weights in `float32`.",
            "params, batch = jax.tree.map(lambda x: x.astype(jnp.bfloat16), (params, batch))  # inside the loss",
            _ON_TENSOR_CORES,
        ),
        _PYTORCH: Remedy(
            "Use mixed precision. Before Ampere, that needs `float16` and a `GradScaler`.",
            'with torch.autocast("cuda", dtype=torch.bfloat16):\n    loss = criterion(model(batch), target)',
            _ON_TENSOR_CORES,
        ),
    },
    "placement": {
        _TENSORFLOW: Remedy(
            "The device is idle meanwhile. Check why these ops were placed on the CPU.",
            "tf.debugging.set_log_device_placement(True)  # before any op runs",
        ),
        _JAX: Remedy("The device is idle meanwhile. Check where the arrays are.", "print(batch.devices())"),
        _PYTORCH: Remedy("The device is idle meanwhile. Check where the tensors are.", "print(batch.device)"),
    },
    "keeping results": {
        _TENSORFLOW: Remedy(
            "Something keeps each step's tensors, such as a list. Keep `float(loss)` or a running mean instead.",
            "losses.append(float(loss))  # not the tensor",
        ),
    },
    "fragmentation": {
        _TENSORFLOW: Remedy(
            "On a GPU, try `export TF_GPU_ALLOCATOR=cuda_malloc_async`.",
            'os.environ["TF_GPU_ALLOCATOR"] = "cuda_malloc_async"  # before importing TensorFlow',
        ),
        _PYTORCH: Remedy(
            "On a GPU, try expandable segments.",
            'os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"  # before importing torch',
        ),
    },
    "less memory": {
        _TENSORFLOW: Remedy(
            "Lower the batch size, use mixed precision, or recompute activations with `tf.recompute_grad`.",
            "batch_size //= 2\noptimizer = keras.optimizers.Adam(gradient_accumulation_steps=2)  # the same updates",
        ),
        _JAX: Remedy(
            "Lower the batch size, use mixed precision, or recompute activations with `jax.checkpoint`.",
            "block = jax.checkpoint(block)",
        ),
        _PYTORCH: Remedy(
            "Lower the batch size, use mixed precision, or recompute activations with `torch.utils.checkpoint`.",
            "hidden = torch.utils.checkpoint.checkpoint(block, hidden, use_reentrant=False)",
        ),
    },
}


def of(fault: str, framework: str) -> Remedy:
    """TensorFlow's where a framework has none of its own."""
    return _BY_FRAMEWORK[fault].get(framework, _BY_FRAMEWORK[fault][_TENSORFLOW])


def more_workers(fix: str) -> Remedy:
    return Remedy(
        fix,
        f"workers = {MORE_WORKERS} * max(loader.num_workers, 1)\n"
        "loader = DataLoader(dataset, batch_size, num_workers=workers, pin_memory=True, persistent_workers=True)",
        f"There are cores for {MORE_WORKERS} times as many workers.",
    )

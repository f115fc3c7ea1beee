"""What to do about a slow stage."""

from dataclasses import dataclass

from tfprof_widgets.analysis.data.stages import Stage

_AUTOTUNE = "num_parallel_calls=tf.data.AUTOTUNE"
_CACHE = "`.cache()` right after it (or `.cache(path)` if the data won't fit in memory)"
_IN_SHARDS = (
    "It runs on one thread. Run copies of it side by side: "
    f"`tf.data.Dataset.range(8).interleave(lambda i: build(source.shard(8, i)), {_AUTOTUNE})`."
)
_READ_IN_PARALLEL = (
    f"Read several files at once, with `files.interleave(read, {_AUTOTUNE})`, and keep them on a local disk. "
    f"If the data is small enough, add {_CACHE}."
)

_BY_FAMILIES = {
    "TFRecord": (f"Pass `num_parallel_reads=tf.data.AUTOTUNE` and a larger `buffer_size`. {_READ_IN_PARALLEL}"),
    "TextLine FixedLengthRecord SSTable RecordIO LMDB CSV Sql": _READ_IN_PARALLEL,
    "Generator": (
        "A generator runs in Python, one element at a time. Yield only indices or paths, and do the work in "
        f"`.map(load, {_AUTOTUNE})`; or, if its output is the same in every epoch, add {_CACHE}."
    ),
    "TensorSlice SparseTensorSlice FromTensor List Range Random": (
        "It copies one element at a time. Slice whole batches instead: "
        "`tf.data.Dataset.range(n).batch(size).map(lambda i: tf.gather(data, i))`."
    ),
    "MatchingFiles": ("List the files once, with `tf.io.gfile.glob`, and pass them to `from_tensor_slices`."),
    "Interleave": (f"Use `.interleave(fn, {_AUTOTUNE}, deterministic=False)`."),
    "ParallelInterleave LegacyParallelInterleave": (
        "Opening its inputs is slow. Raise `cycle_length`, pass `deterministic=False`, and use fewer, larger files."
    ),
    "FlatMap": (
        f"Replace `.flat_map(fn)` by `.interleave(fn, {_AUTOTUNE})`, with `cycle_length=1` if the order matters."
    ),
    "Filter ParallelFilter TakeWhile": (
        "The test runs on one thread. Compute it in parallel and filter on the result: `.map(lambda x: "
        f"(keep(x), x), {_AUTOTUNE}).filter(lambda ok, x: ok).map(lambda ok, x: x)`."
    ),
    "Shuffle ShuffleAndRepeat GlobalShuffle": (
        "It fills its whole buffer before each epoch's first element. Shuffle file names or indices before "
        "the costly stages, put `.cache()` before it, or use a smaller buffer."
    ),
    "Batch": (
        f"It copies every element on one thread. Use `.batch(size, {_AUTOTUNE})`, and batch before casting to "
        "a wider type."
    ),
    "ParallelBatch": (
        "It copies every element. Keep elements in a narrow type, such as `uint8`, and cast them in the model."
    ),
    "PaddedBatch DenseToSparseBatch": (
        "Padding copies every element. Group similar lengths with `.bucket_by_sequence_length()`, or pad in a "
        "parallel `map`."
    ),
    "Unbatch Rebatch Window SlidingWindow GroupByWindow GroupByReducer Scan Unique": _IN_SHARDS,
    "FiniteSkip EmptySkip Shard AutoShard Sampling": (
        "It reads every element that it drops. Apply it to the file names, before anything is read or decoded."
    ),
    "MemoryCache MemoryCacheImpl MemoryWriter MemoryReader Cache": (
        "The cache is in memory, so each element costs little: cache whole batches, or check that the host "
        "isn't swapping."
    ),
    "FileCache FileCacheImpl FileWriter FileReader Snapshot Load Save": (
        "It is limited by the disk. Put its files on a local SSD, or use `.cache()` with no path if the data "
        "fits in memory."
    ),
    "ParseExample": (
        f"Parse whole batches: `.batch(size).map(lambda x: tf.io.parse_example(x, features), {_AUTOTUNE})`."
    ),
    "DataService": ("The time goes to the tf.data service. Profile its workers, or add more of them."),
    "Prefetch": (
        "Its buffer ran empty though nothing below it was slow, so its thread was short of a core. Use "
        "`.prefetch(tf.data.AUTOTUNE)` and free a core."
    ),
    "ForeverRepeat FiniteRepeat EmptyRepeat": (
        "It builds its input anew at each round. Repeat the file names instead, before the costly stages."
    ),
    "Zip Concatenate DirectedInterleave FiniteTake EmptyTake AssertCardinality "
    "AssertNext IgnoreErrors Options Root Model MaxIntraOpParallelism "
    "PrivateThreadPool ChooseFastest": (
        "It only hands elements on, so there are too many small ones: move `.batch()` before it."
    ),
}
_ADVICE = {family: advice for families, advice in _BY_FAMILIES.items() for family in families.split()}


@dataclass(frozen=True)
class Situation:
    cores_are_full: bool
    runs_python: bool
    is_random: bool
    follows_shuffle: bool
    is_prefetched: bool
    is_cached: bool


def advise(stage: Stage, situation: Situation) -> str:
    if situation.is_cached:
        return (
            "A `.cache()` follows it, so only the epoch that fills the cache pays for it. That "
            "epoch must read the data to its end. Capture a later one."
        )
    is_map = stage.family in ("Map", "ParallelMap", "MapAndBatch")
    advice = _for_map(stage, situation) if is_map else _ADVICE.get(stage.family, _IN_SHARDS)
    if not (situation.is_prefetched or situation.cores_are_full):
        advice += " End the pipeline with `.prefetch(tf.data.AUTOTUNE)`."
    return advice


def _for_map(stage: Stage, situation: Situation) -> str:
    if situation.is_random:
        cache = "split the function in two and cache the part that isn't random: `.map(decode).cache().map(augment)`"
    else:
        cache = "if it gives the same results in every epoch, add `.cache()` after it and before any random stage"
    if situation.follows_shuffle:
        cache += ". A cache freezes the order, so `.shuffle()` after it"
    if situation.cores_are_full:
        return f"The cores are already full, so more parallelism gains nothing. Do less work: {cache}."
    if stage.buffers and stage.is_autotuned:
        return f"It already runs in parallel, so do less work: {cache}."
    gil = " Python holds the GIL, so this helps only while the function waits or runs native code."
    return f"Use `.map(fn, {_AUTOTUNE})`.{gil if situation.runs_python else ''} Also, {cache}."

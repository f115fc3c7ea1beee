"""TensorFlow's iterators, named as their users wrote them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

SETTINGS = (
    "name",
    "autotune",
    "parallelism",
    "buffer_limit",
    "buffer_size",
    "batch_size",
    "cycle_length",
    "cpu_budget",
)
"""The stats that say how an iterator was set up."""

FILE_SOURCES = (
    "TFRecord",
    "TextLine",
    "FixedLengthRecord",
    "SSTable",
    "RecordIO",
    "LMDB",
    "CSV",
    "Sql",
    "Load",
    "FileReader",
)
_BUFFERS = ("Prefetch", "Parallel", "MapAndBatch", "ParseExample", "LegacyParallel", "DataService")
_CALLS = {
    "TensorSlice": "from_tensor_slices()",
    "FromTensor": "from_tensors()",
    "SparseTensorSlice": "from_sparse_tensor_slices()",
    "Generator": "from_generator()",
    "Range": "range()",
    "Random": "random()",
    "List": "from_list()",
    "Zip": "zip()",
    "DirectedInterleave": "sample_from_datasets()",
    "MatchingFiles": "list_files()",
    "Load": "load()",
    "DataService": "service.distribute()",
    **dict.fromkeys(("ForeverRepeat", "FiniteRepeat", "EmptyRepeat"), ".repeat()"),
    **dict.fromkeys(("FiniteTake", "EmptyTake"), ".take()"),
    **dict.fromkeys(("FiniteSkip", "EmptySkip"), ".skip()"),
    **dict.fromkeys(("MemoryCache", "Cache"), ".cache()"),
    "FileCache": ".cache(filename)",
    **dict.fromkeys(("Root", "Model"), "iter(dataset)"),
    **dict.fromkeys(("MaxIntraOpParallelism", "PrivateThreadPool", "Options"), ".with_options()"),
    **dict.fromkeys(
        ("MemoryCacheImpl", "MemoryWriter", "MemoryReader", "FileCacheImpl", "FileWriter", "FileReader"),
        "the cache's storage",
    ),
    "ParseExample": "parse_example_dataset()",
    **{source: f"{source}Dataset()" for source in ("TFRecord", "TextLine", "FixedLengthRecord", "Sql", "LMDB")},
    "CSV": "CsvDataset()",
}


class Stage(NamedTuple):
    iterator: str
    """As TensorFlow names it, such as `ParallelMapV2`."""
    settings: Mapping[str, str]

    @property
    def family(self) -> str:
        return re.sub(r"V\d+$", "", self.iterator)

    @property
    def buffers(self) -> bool:
        """It works on threads of its own, so its self time is waiting."""
        return self.iterator.startswith(_BUFFERS)

    def number(self, setting: str) -> int:
        """0 where it is missing, or not a number."""
        text = self.settings.get(setting, "")
        return int(text) if re.fullmatch("[0-9]{1,18}", text) else 0

    @property
    def is_wrapper(self) -> bool:
        return self.family in ("Root", "Model", "MaxIntraOpParallelism", "PrivateThreadPool")

    @property
    def is_autotuned(self) -> bool:
        return self.settings.get("autotune", "").lower() == "true"

    @property
    def user_made_it_parallel(self) -> bool:
        """TensorFlow parallelises a plain `map` by itself, and keeps the user's stage in `name`."""
        first_stage = self.settings.get("name", "").removeprefix("fused(")
        return self.buffers and not first_stage.startswith(("Map", "Batch", "Filter"))

    @property
    def call(self) -> str:
        """The Python that made it."""
        settings = self.settings
        workers = "AUTOTUNE" if self.is_autotuned else settings.get("parallelism")
        parallel = f"num_parallel_calls={workers}" if self.user_made_it_parallel and workers else ""
        size = settings.get("batch_size") or settings.get("buffer_size", "")
        match self.family.removeprefix("Legacy").removeprefix("Parallel"):
            case "Prefetch" if "inject" in settings.get("name", ""):
                return "prefetch added by TensorFlow"
            case "Prefetch":
                return f".prefetch({'AUTOTUNE' if self.is_autotuned else settings.get('buffer_limit') or ''})"
            case "MapAndBatch":
                return f".map({parallel}).batch({size})"
            case "ShuffleAndRepeat":
                return f".shuffle({size}).repeat()"
            case "Map" if settings.get("name", "").count("MapDataset") > 1:
                return f".map({parallel})" * settings["name"].count("MapDataset")
            case family if family in _CALLS:
                return _CALLS[family]
            case family:
                cycle = f"cycle_length={settings['cycle_length']}" if settings.get("cycle_length") else ""
                method = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", family).lower()
                return f".{method}({', '.join(filter(None, (size, cycle, parallel)))})"


def iterator_type(long_name: str) -> str:
    return long_name.rpartition("::")[2]


def merged_name(long_name: str) -> str:
    """An index counts a `flat_map`'s elements or a `repeat`'s rounds, which are one stage; a `zip`'s inputs are not."""
    return re.sub(r"(?<!Zip)(?<!Concatenate)(?<!DirectedInterleave)\[\d+\]", "[]", long_name)


def is_read_ahead(long_name: str) -> bool:
    return any(part.startswith((*_BUFFERS, "MemoryReader", "MemoryWriter")) for part in long_name.split("::"))

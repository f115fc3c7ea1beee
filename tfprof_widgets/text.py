"""A capture's text made fit to show: inert in a terminal or a spreadsheet, and short enough to read."""

import re

import pandas as pd

# A surrogate stands for a byte of a file's name that is not UTF-8, and cannot be encoded.
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


def in_prose(name: object) -> str:
    """For a sentence, in which backticks mark code."""
    return one_line(str(name)).replace("`", "\\x60")


def to_csv(table: pd.DataFrame) -> str:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""

    def inert(value: object) -> object:
        return re.sub(r"^(?=\s*[=+\-@])", "'", printable(value)) if isinstance(value, str) else value

    texts = {name: table[name].map(inert) for name in table.columns if table[name].dtype.kind == "O"}
    return table.assign(**texts).to_csv(index=False, lineterminator="\n")


def short_kernel_name(name: str) -> str:
    """A C++ name without its return type, namespaces, template arguments and parameters."""
    bare = name.removeprefix("void ").replace("(anonymous namespace)::", "")
    short = re.split(r"[<(]", bare, maxsplit=1)[0].rpartition("::")[2].strip()
    if re.fullmatch(
        r"EigenMetaKernel|[kK]ernel\d?|kentry|device_kernel", short
    ):  # these say nothing without an argument
        telling = re.search(r"scalar_\w+_op|cutlass_\w+|\w+Kernel(?=<)", bare.partition("<")[2])
        short += f"<{telling[0]}>" if telling else ""
    return short or name

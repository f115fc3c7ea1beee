"""The manual's examples. `python -m tests.support.examples` runs them in the current directory."""

import os
import re
import shlex
import shutil
from pathlib import Path
from typing import NamedTuple

from tests.support.captures import DEMO, REPOSITORY
from tfprof_widgets import cli

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]

_EXAMPLE = re.compile(r"^(?:<!-- not run: (.+?) -->\n)?```(python|sh)\n(.*?)^```$", re.M | re.S)
_LOGDIRS = "logs/before", "logs/after", "logs/main", "logs/change"


class Example(NamedTuple):
    why_not_run: str
    language: str
    code: str


def examples_of(page):
    return [Example(*parts) for parts in _EXAMPLE.findall(page.read_text(encoding="utf-8"))]


def commands_of(example):
    return [words for line in example.code.splitlines() if (words := shlex.split(line, comments=True))]


def _what_a_reader_has():
    import keras
    import tensorflow as tf

    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    data = tf.data.Dataset.from_tensors((tf.ones((8, 4)), tf.ones((8, 1)))).repeat(32)
    return {"model": model, "data": data, "train_step": tf.function(lambda batch: model(batch[0]))}


def _run(page, shell, given):
    """Each page begins in a new directory and an empty namespace, so it must import what it uses."""
    for logdir in _LOGDIRS:
        shutil.copytree(DEMO, Path(page.stem, logdir))
    os.chdir(page.stem)
    shell.reset()
    shell.push(given)
    for example in examples_of(page):
        if example.why_not_run:
            continue
        assert "://" not in example.code, f"An example of {page.name} names a URL, so mark it as not run."
        if example.language == "python":
            shell.run_cell(example.code).raise_error()
        else:
            for program, *arguments in commands_of(example):
                assert program == "tfprof", f"{page.name} runs {program}"
                assert cli.main(arguments) == 0, arguments
        print(f"Ran an example of {page.name}")
    os.chdir("..")


if __name__ == "__main__":
    from IPython.core.interactiveshell import InteractiveShell

    readers = _what_a_reader_has()
    for each in PAGES:
        _run(each, InteractiveShell.instance(), readers)

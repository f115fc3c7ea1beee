"""The `tfprof` command. It exits with 0 when all is well, 1 on a regression and 2 on bad input."""

import argparse
import json
import os
import signal
import sys
import traceback
import webbrowser
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from tfprof_widgets.comparison import THRESHOLD_PCT, compare
from tfprof_widgets.errors import ProfileError
from tfprof_widgets.files import write_whole
from tfprof_widgets.profile import TABLES, TRACE_BUDGET_MB, Profile, list_runs, load
from tfprof_widgets.recording.checks import doctor
from tfprof_widgets.recording.frameworks import PROFILERS
from tfprof_widgets.recording.options import LOGDIR
from tfprof_widgets.recording.remote import DURATION_MS, capture_remote
from tfprof_widgets.text import printable, to_csv

DEMO = Path(__file__).parent / "demo"

_Command = Callable[[argparse.Namespace], int | None]
"""It may return an exit code."""


def main(arguments: Sequence[str] | None = None) -> int:
    parser, code = _parser(), None
    options = parser.parse_args(arguments)
    if "command" not in options:
        parser.print_help(sys.stderr)
        return 2
    try:
        with _closed_pipe_ignored():
            code = options.command(options)
    except ProfileError as error:
        print(f"tfprof: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except Exception:  # Python's own exit code would read as a regression
        traceback.print_exc()
        return 2
    return code or 0


@contextmanager
def _closed_pipe_ignored() -> Iterator[None]:
    """As in `tfprof table steps logs | head`."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tfprof", description="Find out why TensorFlow or JAX training is slow.")
    parser.add_argument("--version", action="version", version=version("tfprof-widgets"))
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")

    def add(name: str, command: _Command) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        subparser.set_defaults(command=command)
        return subparser

    report, summary, table, runs, demo = (
        add(command.__name__[1:], command) for command in (_report, _summary, _table, _runs, _demo)
    )
    table.add_argument("name", choices=TABLES, type=lambda name: name.replace("-", "_"))
    table.add_argument("--idle", action="store_true", help="in op_stats, include idle time")
    for subparser in (report, summary, table, runs):
        subparser.add_argument("path", nargs="?", default=".", help="a directory, file, archive or URL (default: .)")
    for subparser in (report, summary, table):
        subparser.add_argument("--run", help="a name from `tfprof runs` (default: the newest)")
        subparser.add_argument("--host", action="append", help="read only this host; may be repeated")
    table.add_argument("--format", choices=("csv", "json", "text"), default="csv")
    runs.add_argument("--format", choices=("csv", "json", "text"), default="text")
    report.add_argument("-o", "--output", default="tfprof-report.html", help="default: %(default)s")
    report.add_argument("--open", action="store_true", help="open it in a browser")
    report.add_argument(
        "--trace-budget-mb",
        type=float,
        default=TRACE_BUDGET_MB,
        help="the most that the trace may take (default: %(default)s)",
    )
    demo.set_defaults(trace_budget_mb=TRACE_BUDGET_MB)
    demo.add_argument("-o", "--output", default="tfprof-demo.html", help="default: %(default)s")
    demo.add_argument("--no-open", dest="open", action="store_false", help="only write the file")
    _add_compare_arguments(comparing := add("compare", _compare))
    for subparser in (report, summary, table, comparing, runs):
        subparser.add_argument("--storage-options", type=_json, metavar="JSON", help="for the URL's fsspec driver")
    for subparser in (report, summary, table, comparing):
        subparser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler, whose workers read the hosts")
    _add_capture_arguments(add("capture", _capture))
    add("doctor", _doctor).add_argument("--framework", choices=list(PROFILERS), help="default: the first installed")
    return parser


def _add_compare_arguments(parser: argparse.ArgumentParser) -> None:
    def percentage(text: str) -> float:
        return float(text.removesuffix("%"))

    parser.add_argument("before", help="a directory, file, archive or URL")
    parser.add_argument("after", nargs="?", help="likewise (default: compare the two newest runs below BEFORE)")
    for side in ("before", "after"):
        parser.add_argument(f"--{side}-run", metavar="NAME", help="a name from `tfprof runs`")
    parser.add_argument(
        "--fail-above",
        type=percentage,
        default=THRESHOLD_PCT,
        metavar="PERCENT",
        help="exit with 1 if it is slower by more than this, and than the noise (default: %(default)s%%)",
    )
    parser.add_argument(
        "--batch-sizes", type=int, nargs=2, metavar=("BEFORE", "AFTER"), help="where the captures do not record them"
    )
    parser.add_argument("--format", choices=("text", "markdown"), default="text", help="what to print")
    parser.add_argument("--markdown", metavar="FILE", help="also write a comment for a pull request to this file")
    parser.add_argument("-o", "--html", metavar="FILE", help="also write the report to this file")


def _add_capture_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("address", nargs="+", help="host:port of each profiler server")
    parser.add_argument("--duration-ms", type=int, default=DURATION_MS, help="default: %(default)s")
    parser.add_argument("--logdir", default=LOGDIR, help="the servers must be able to write it (default: %(default)s)")
    parser.add_argument("--host-level", type=int, default=2, help="1: critical events; 2 (default): ops; 3: all")
    parser.add_argument("--device-level", type=int, default=1, help="1 (default) traces devices, 0 does not")
    parser.add_argument("--python", action="store_true", help="record every Python call")
    parser.add_argument("--delay-ms", type=int, help="when to begin (default: at once, or in 3 s for several hosts)")
    parser.add_argument("--html", metavar="FILE", help="also write the report to this file")


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:  # argparse would print the text, which may hold credentials
        raise argparse.ArgumentTypeError(f"not JSON: {error}") from None


def _load(options: argparse.Namespace) -> Profile:
    return load(
        options.path,
        run=options.run,
        hosts=options.host,
        storage_options=options.storage_options,
        client=options.scheduler,
    )


def _print_table(table: pd.DataFrame, output_format: str) -> None:
    if output_format == "csv":
        sys.stdout.write(to_csv(table))
    elif output_format == "json":
        print(table.to_json(orient="records", date_format="iso", double_precision=15, indent=1))
    else:
        print(printable(table.to_string(index=False)))


def _write(profile: Profile, options: argparse.Namespace) -> None:
    path = profile.export_html(options.output, trace_budget_mb=options.trace_budget_mb)
    print(f"Wrote {path}")
    if options.open:
        webbrowser.open(path.resolve().as_uri())


def _report(options: argparse.Namespace) -> None:
    """Write the dashboard as one HTML file that works offline."""
    _write(_load(options), options)


def _summary(options: argparse.Namespace) -> None:
    """Print the overview."""
    from rich.console import Console

    from tfprof_widgets.views.summary import Summary

    Summary(_load(options)).print(Console())


def _compare(options: argparse.Namespace) -> int:
    """Compare two runs, and exit with 1 on a regression."""
    from rich.console import Console

    from tfprof_widgets.views.comparison.digest import digest

    comparison = compare(
        options.before,
        options.after,
        threshold_pct=options.fail_above,
        before_run=options.before_run,
        after_run=options.after_run,
        batch_sizes=options.batch_sizes,
        storage_options=options.storage_options,
        client=options.scheduler,
    )
    if options.html:
        print(f"Wrote {comparison.export_html(options.html)}", file=sys.stderr)
    if options.markdown:
        print(f"Wrote {write_whole(options.markdown, [comparison.to_markdown()])}", file=sys.stderr)
    with _closed_pipe_ignored():
        if options.format == "markdown":
            print(comparison.to_markdown(), end="")
        elif sys.stdout.isatty():
            digest(comparison).print(Console())
        else:
            print(digest(comparison).text(), end="")
    return int(comparison.regressed)


def _table(options: argparse.Namespace) -> None:
    """Print one table."""
    arguments = {"idle": options.idle} if options.name == "op_stats" else {}
    _print_table(getattr(_load(options), options.name)(**arguments), options.format)


def _runs(options: argparse.Namespace) -> None:
    """List the runs below a path, the newest first."""
    _print_table(list_runs(options.path, storage_options=options.storage_options), options.format)


def _capture(options: argparse.Namespace) -> None:
    """Capture running processes through their profiler servers."""
    profile = capture_remote(
        options.address,
        options.duration_ms,
        options.logdir,
        host_tracer_level=options.host_level,
        device_tracer_level=options.device_level,
        python_tracer_level=int(options.python),
        delay_ms=options.delay_ms,
    )
    print(f"Saved the run {profile.run} in {profile.path}")
    if options.html:
        print(f"Wrote {profile.export_html(options.html)}")


def _doctor(options: argparse.Namespace) -> None:
    """Check that this environment can capture, and say how to fix what cannot."""
    checkup = doctor(options.framework)
    print(checkup, flush=True)
    if not checkup.ok:
        raise ProfileError("a check failed. Its fix is above.")


def _demo(options: argparse.Namespace) -> None:
    """Write and open the report of a small sample capture."""
    _write(load(DEMO), options)

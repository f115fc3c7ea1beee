"""The `%tfprof` and `%%tfprof` magics."""

import keyword
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, line_magic, magics_class
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring
from IPython.display import display

import tfprof_widgets
from tfprof_widgets.errors import ProfileError
from tfprof_widgets.recording.block import Capture, capture
from tfprof_widgets.recording.cell import Cell
from tfprof_widgets.recording.frameworks import PROFILERS
from tfprof_widgets.recording.options import LIMIT_S, LOGDIR
from tfprof_widgets.recording.recorder import warm_up_unless_recording
from tfprof_widgets.recording.storage import latest_run


def _unquoted(word: str) -> str:
    """IPython keeps the quotes, so that a Windows path keeps its backslashes."""
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word


@magics_class
class ProfilerMagics(Magics):
    shell: Any

    @magic_arguments()
    @argument(
        "path",
        nargs="*",
        type=_unquoted,
        help="a directory, file, archive or URL; by default, this kernel's last capture or the current directory",
    )
    @argument("--run", type=_unquoted, help="the run to open; by default, the newest")
    @argument("--host", type=_unquoted, help="the host to show; by default, all")
    @argument("--storage-options", metavar="VAR", help="the variable that holds the options of the URL's driver")
    @argument("--client", metavar="VAR", help="the variable that holds a Dask client, whose workers read the hosts")
    @line_magic
    def tfprof(self, line: str) -> None:
        """Show the dashboard of a capture, by default the latest. To make one, see `%%tfprof?`."""
        options = parse_argstring(self.tfprof, line)
        path, run = " ".join(options.path), options.run
        if not path and (latest := latest_run()):
            path, run = latest.logdir, run or latest.name
        with _as_usage_error():
            if line.strip() or path or _has_runs("."):
                profile = tfprof_widgets.load(
                    path or ".",
                    run=run,
                    storage_options=self._variable("--storage-options", options.storage_options),
                    client=self._variable("--client", options.client),
                )
                display(tfprof_widgets.ProfileDashboard(profile, host=options.host))
            else:
                display(tfprof_widgets.ProfileDashboard())

    @magic_arguments(name="%tfprof")
    @argument("--logdir", type=_unquoted, default=LOGDIR, metavar="DIR", help=f"where to save; by default, {LOGDIR}")
    @argument("--python", action="store_true", help="record every Python call, which slows Python down")
    @argument("--host-level", type=int, default=2, metavar="N", help="1: critical events; 2 (default): ops; 3: all")
    @argument(
        "--limit",
        type=float,
        default=LIMIT_S,
        metavar="SECONDS",
        help=f"end the capture after this long, while the cell goes on; by default, {LIMIT_S:g}; inf for never",
    )
    @argument("--framework", choices=list(PROFILERS), help="whose profiler to use; by default, the one in use")
    @argument("--html", type=_unquoted, metavar="FILE", help="also write the report to this file")
    @argument("-o", dest="variable", metavar="VAR", help="put the Profile in this variable")
    @cell_magic("tfprof")  # type: ignore[arg-type]
    def capture_cell(self, line: str, cell: str) -> Any:
        """Run the cell under the profiler, and show the dashboard.

        Keras's steps, epochs, validation and callbacks are marked. The imports that open the cell are not captured.
        After an exception or an interrupt, `%tfprof` opens what was captured until then.
        """
        __tracebackhide__ = True
        options = parse_argstring(self.capture_cell, line)
        if options.variable is not None and (
            keyword.iskeyword(options.variable) or not options.variable.isidentifier()
        ):
            raise UsageError(f"-o needs the name of a variable, not {options.variable!r}.")
        try:
            code = Cell(self.shell, cell)
        except SyntaxError as error:
            raise error.with_traceback(None) from None
        with _as_usage_error():
            run = capture(
                options.logdir,
                host_tracer_level=options.host_level,
                python_tracer_level=int(options.python),
                limit_s=options.limit,
                framework=options.framework,
            )
        code.set_up()
        with ExitStack() as stack:
            with _as_usage_error():
                if "jax" in code.imports:
                    run.framework = run.framework or "jax"
                stack.enter_context(run)
            value = code.run()
        with _as_usage_error():
            self._show(run, options.variable, options.html)
        return value

    def _variable(self, option: str, name: str | None) -> Any:
        """By name, so that no credential is typed into a cell."""
        if name is not None and name not in self.shell.user_ns:
            raise UsageError(f"{option} needs the name of a variable that exists.")
        return None if name is None else self.shell.user_ns[name]

    def _show(self, run: Capture, variable: str | None, html: str | None) -> None:
        if variable:
            self.shell.user_ns[variable] = run.profile
        display(tfprof_widgets.ProfileDashboard(run.profile))
        if html:
            print(f"Wrote {run.profile.export_html(html)}")


@contextmanager
def _as_usage_error() -> Iterator[None]:
    """IPython shows it without a traceback."""
    try:
        yield
    except ProfileError as error:
        raise UsageError(str(error)) from None


def _has_runs(path: str) -> bool:
    try:
        return not tfprof_widgets.list_runs(path).empty
    except ProfileError:
        return False


def load_ipython_extension(shell: Any) -> None:
    shell.register_magics(ProfilerMagics)
    warm_up_unless_recording()

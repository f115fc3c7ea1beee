"""The `%tfprof` magic."""

from typing import Any

from IPython.core.error import UsageError
from IPython.core.magic import Magics, line_magic, magics_class
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring
from IPython.display import display

import tfprof_widgets
from tfprof_widgets.errors import ProfileError


def _unquoted(word: str) -> str:
    """IPython keeps the quotes, so that a Windows path keeps its backslashes."""
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word


@magics_class
class ProfilerMagics(Magics):
    @magic_arguments()
    @argument(
        "path",
        nargs="*",
        type=_unquoted,
        help="a log directory, run directory or file; by default, the current directory",
    )
    @argument("--run", type=_unquoted, help="the run to open; by default, the newest")
    @argument("--host", type=_unquoted, help="the host to show; by default, all")
    @line_magic
    def tfprof(self, line: str) -> None:
        """Show the dashboard of a capture."""
        options = parse_argstring(self.tfprof, line)
        try:
            display(tfprof_widgets.ProfileDashboard(" ".join(options.path) or ".", run=options.run, host=options.host))
        except ProfileError as error:
            raise UsageError(str(error)) from None


def load_ipython_extension(shell: Any) -> None:
    shell.register_magics(ProfilerMagics)

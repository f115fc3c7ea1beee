"""The one exception that callers are expected to handle."""

import difflib
from collections.abc import Iterable

_CHOICES_SHOWN = 30


class ProfileError(Exception):
    """A capture cannot be found, read or asked this question. The message says what to do."""


def unknown_choice(what: str, given: object, choices: Iterable[str]) -> ProfileError:
    names = list(choices)
    if (more := len(names) - _CHOICES_SHOWN) > 0:
        names = [*difflib.get_close_matches(str(given), names, _CHOICES_SHOWN, 0), f"and {more:,} less like it"]
    listed = ", ".join(name if name.isprintable() else repr(name) for name in names)
    return ProfileError(f"There is no {what} {given!r}. Choose from: {listed or 'none in this capture'}.")

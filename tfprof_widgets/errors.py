"""The one exception that callers are expected to handle."""

from collections.abc import Iterable


class ProfileError(Exception):
    """A capture cannot be found, read or asked this question. The message says what to do."""


def unknown_choice(what: str, given: object, choices: Iterable[str]) -> ProfileError:
    return ProfileError(f"There is no {what} {given!r}. Choose from: {', '.join(choices) or 'none in this capture'}.")

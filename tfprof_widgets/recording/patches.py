"""Replacing attributes so that they can be put back exactly."""

from typing import Any

_ABSENT = object()


class Patches:
    def __init__(self) -> None:
        self._originals: dict[tuple[int, str], tuple[object, object]] = {}

    def has(self, owner: object, name: str) -> bool:
        return (id(owner), name) in self._originals

    def put(self, owner: object, name: str, value: Any) -> None:
        self._originals[id(owner), name] = owner, vars(owner).get(name, _ABSENT)
        setattr(owner, name, value)

    def undo(self) -> None:
        while self._originals:
            (_, name), (owner, original) = self._originals.popitem()
            if original is _ABSENT:
                delattr(owner, name)
            else:
                setattr(owner, name, original)

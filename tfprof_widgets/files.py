"""Writing a file so that it appears whole or not at all."""

import os
import uuid
from collections.abc import Iterable
from pathlib import Path

from tfprof_widgets.errors import ProfileError


def write_whole(path: str | os.PathLike[str], parts: Iterable[str]) -> Path:
    if "://" in os.fspath(path):
        raise ProfileError("Cannot write to a URL. Write to a local file, and copy that.")
    target = Path(path).expanduser()
    if target.name.endswith((".xplane.pb", ".xplane.pb.gz")):
        raise ProfileError(f"Will not write over {target}, which is named like a capture.")
    partial = target.parent / f".{uuid.uuid4().hex}.partial"
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
                file.writelines(parts)
            os.replace(partial, target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise ProfileError(f"Cannot write {target}: {error.strerror}.") from error
    return target

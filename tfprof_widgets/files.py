"""Writing a file so that it appears whole or not at all."""

import os
import re
import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path

from tfprof_widgets.errors import ProfileError

_CAPTURE_OR_ARCHIVE = re.compile(r"\.(pb|pt\.trace\.json|gz|zip|tar|tgz|bz2|xz)$", re.IGNORECASE)


def write_whole(path: str | os.PathLike[str], parts: Iterable[str]) -> Path:
    if "://" in os.fspath(path):
        raise ProfileError("Cannot write to a URL. Write to a local file, and copy that.")
    target = Path(path).expanduser()
    real = Path(os.path.realpath(target))  # a link stays one
    exists = os.path.exists(real)
    if target.name.endswith(".xplane.pb") or (exists and _CAPTURE_OR_ARCHIVE.search(real.name)):
        raise ProfileError(f"Will not write over {target}, which is named like a capture. Choose another name.")
    if exists and not real.is_file():
        raise ProfileError(f"Cannot write {target}: it is a directory, a pipe or a device. Give the name of a file.")
    partial = real.parent / f".{uuid.uuid4().hex}.partial"
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
                file.writelines(parts)
            if exists:
                shutil.copymode(real, partial)
            os.replace(partial, real)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise ProfileError(f"Cannot write {target}: {error.strerror}.") from error
    return target

"""A little disk space held back, since on a full disk SQLite cannot even delete."""

import shutil
from contextlib import suppress
from pathlib import Path

_NAME = "ballast"
_BYTES = 4_000_000


def hold_ballast(history: Path, min_free_mb: int) -> None:
    """Once the history is large enough to have anything to delete, and while there is room."""
    ballast = history.with_name(_NAME)
    if ballast.exists() or history.stat().st_size < _BYTES:
        return
    if shutil.disk_usage(history.parent).free > min_free_mb * 1e6 + _BYTES:
        with suppress(OSError):
            ballast.write_bytes(bytes(_BYTES))


def drop_ballast(history: Path) -> None:
    history.with_name(_NAME).unlink(missing_ok=True)

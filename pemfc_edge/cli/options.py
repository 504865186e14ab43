"""Options that several commands share."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import click

from pemfc_edge.errors import UserError

DEFAULT_CONFIG = Path("/etc/pemfc-edge/config.yaml")

config_option = click.option(
    "--config",
    "config_path",
    type=click.Path(path_type=Path),
    default=DEFAULT_CONFIG,
    show_default=True,
    metavar="FILE",
    help="The daemon's configuration.",
)


@contextmanager
def open_out(out: Path, *inputs: Path | None) -> Iterator[TextIO]:
    """A text file for --out, which takes the place of an old one only when it is complete."""
    try:
        if out.exists() and any(each and each.exists() and out.samefile(each) for each in inputs):
            raise UserError(f"--out {out} would overwrite the input. Choose another name.")
        if out.exists() and not out.is_file():
            # A pipe or a device, such as /dev/stdout, is written to and never replaced.
            with out.open("w", encoding="utf-8", newline="") as file:
                yield file
            return
        target = out.resolve()
        draft = target.with_name(f".{target.name}.{os.getpid()}")
        try:
            with draft.open("w", encoding="utf-8", newline="") as file:
                yield file
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UserError(f"Cannot write {out}: {error.strerror}. Choose another --out.") from error

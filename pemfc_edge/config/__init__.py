"""The configuration: one section a module."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pemfc_edge.config.root import Config


def load_config(path: Path) -> "Config":
    """Raises a UserError that lists every mistake in the file."""
    # Building the schema would double the time of `status`, which needs only `document`.
    from pemfc_edge.config.document import read_document
    from pemfc_edge.config.root import parse_config

    return parse_config(read_document(path), path)

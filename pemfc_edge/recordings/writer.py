"""Writes CSV files that the reader, and a spreadsheet, take as they are."""

from pathlib import Path

import numpy as np
import pandas as pd

from pemfc_edge.errors import UserError
from pemfc_edge.recordings.marks import cell_from_marks
from pemfc_edge.recordings.recording import MARK, MONITOR_STATE, PROVOKED, Recording, provoked_flags
from pemfc_edge.signals import FAULTS, NAMES


def write_recording(recording: Recording, path: Path) -> None:
    write_csv(to_frame(recording), path)


def to_frame(recording: Recording) -> pd.DataFrame:
    seconds = len(recording.values)
    frame = pd.DataFrame(recording.values, columns=list(NAMES))
    frame.insert(0, "time", _times(recording))
    if recording.labels is not None:
        frame[list(FAULTS)] = recording.labels.astype(np.int8)
    if recording.labels is not None or recording.episodes:
        frame[list(PROVOKED)] = provoked_flags(recording.episodes, seconds).astype(np.int8)
    if recording.marks:
        texts = pd.Series([m.text for m in recording.marks], [m.at_s for m in recording.marks])
        frame[MARK] = texts.groupby(level=0).agg(cell_from_marks)
    if recording.monitor_states:
        frame[MONITOR_STATE] = pd.Series(dict(recording.monitor_states))
    return frame


def _times(recording: Recording) -> pd.Index:
    seconds = np.arange(len(recording.values))
    if recording.start is None:
        return pd.Index(seconds)
    start = recording.start.isoformat(timespec="seconds")
    clock, zone = start[:19], start[19:]
    return pd.Index(np.char.add(np.datetime_as_string(np.datetime64(clock) + seconds), zone))


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """The file appears whole or not at all."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        frame.to_csv(partial, index=False)
        partial.replace(path)
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror or error}. Choose another path."
        ) from error
    finally:
        if partial.exists():
            partial.unlink()

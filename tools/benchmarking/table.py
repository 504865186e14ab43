"""The results, as Markdown."""

import os
import platform
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    """A measured value, and the most that its goal allows."""

    measure: str
    value: float
    limit: float
    unit: str
    # Where the limit is relative: how it follows from what was measured beside the product.
    basis: str = ""


def number(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def goals_table(figures: Iterable[Figure]) -> str:
    rows = (
        (
            each.measure,
            f"{number(each.value)} {each.unit}",
            f"{number(each.limit)} {each.unit}" + (f": {each.basis}" if each.basis else ""),
            "yes" if each.value <= each.limit else "**no**",
        )
        for each in figures
    )
    return markdown(("Measure", "Result", "Goal, at most", "Met"), rows)


def markdown(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (columns, ["---"] * len(columns), *rows)
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def machine() -> str:
    # A Pi names its board under "Model"; a PC its processor under "model name".
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    info = {key.strip(): value.strip() for key, _, value in (n.partition(":") for n in lines)}
    return (
        f"{info.get('Model') or info.get('model name', 'Unknown processor')}, "
        f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}, "
        f"onnxruntime {version('onnxruntime')}. Load at the start: {os.getloadavg()[0]:.1f}."
    )


def span(seconds: int) -> str:
    hours = seconds / 3600
    return f"{hours / 24:g} days" if hours >= 48 else f"{hours:.3g} h"

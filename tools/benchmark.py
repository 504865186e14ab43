"""Measures pemfc-edge beside a plain lab script. See docs/performance.md."""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    from tools.benchmarking.command import main

    main()

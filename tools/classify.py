"""Compares classifiers of a stack's state, and applies the chosen one. See docs/classifier.md."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # Run as a script, Python looks only in this folder, and `tools` is the one above.
    sys.path[0] = str(Path(__file__).resolve().parents[1])
    from tools.classifying.cli import main

    main()

"""The classifier study: seven classifiers, five ways to balance their training data."""

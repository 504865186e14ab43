"""The one-second loop and its wiring."""

"""Measures the product beside a plain lab script. docs/performance.md gives the method."""

"""Simulated stacks and scenarios."""

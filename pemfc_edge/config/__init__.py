"""The configuration: one section a module."""

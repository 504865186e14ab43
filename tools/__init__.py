"""Offline tools for a PC: training, the classifier study and benchmarks."""

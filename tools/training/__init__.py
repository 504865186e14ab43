"""Training of the fault model: on the simulator, or on a lab's own recordings."""

"""The soak benchmark: the whole daemon, for a long time, while things break at random."""

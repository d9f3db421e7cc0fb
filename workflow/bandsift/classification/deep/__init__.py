"""Neural networks: the only code that imports torch, and only once a network is trained or run."""

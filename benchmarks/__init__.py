"""Side-by-side timings and accuracy checks. Run one with `python -m benchmarks.NAME`."""

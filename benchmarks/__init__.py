"""Side-by-side timings of the laboratory and its peers. Run `python -m benchmarks`."""

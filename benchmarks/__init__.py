"""Speed, side by side with the best peer. `python -m benchmarks --help` lists the parts."""

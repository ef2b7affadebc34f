"""Sweeps on Ray Tune. A trial is the run's ordinary stages with some settings changed."""

"""Measure every method, beside people's replies and two that any measure should rank low."""

"""Stages, the one training loop, and its launchers."""

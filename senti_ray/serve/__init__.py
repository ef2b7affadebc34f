"""Serving: an ingress in front of one Ray Serve deployment for each model."""

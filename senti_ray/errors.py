"""Errors whose message is one line for the user."""


class SentiRayError(Exception):
    """Something the user can put right. The message names the cause and the fix."""


class TrainingError(SentiRayError):
    """A stage ran but gave no usable model."""

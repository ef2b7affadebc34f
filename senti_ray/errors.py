"""Errors whose message is one line for the user."""


class SentiRayError(Exception):
    """Something the user can put right. The message names the cause and the fix."""


class TrainingError(SentiRayError):
    """A stage ran but gave no usable model."""


class OverloadedError(Exception):
    """Too many requests are waiting, or a deployment has no replica just now."""


class UpstreamError(SentiRayError):
    """The upstream bot gave no usable answer. `status` is what to tell an HTTP client."""

    def __init__(self, message: str, status: int = 502, retry_after: str | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after

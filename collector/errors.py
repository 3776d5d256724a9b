"""Exceptions for invalid input and for unavailable external services."""


class InputError(ValueError):
    """Invalid input. Commands print `detail`; the API responds with `code` and `detail`."""

    code = "invalid"
    status = 400

    def __init__(self, detail: str, code: str | None = None, status: int | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code or self.code
        self.status = status or self.status


class Outage(Exception):
    """An external service or disk is temporarily unavailable. Jobs retry; the API returns 503."""

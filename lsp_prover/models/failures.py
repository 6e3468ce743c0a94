"""Why a model gave no usable reply. None of these says anything about the goal, and none holds a key."""

import os
import re
from typing import Any

from lsp_prover.core.errors import CannotRun

_SECRET_NAME = re.compile(r"^(ANTHROPIC|OPENAI)_.*(KEY|TOKEN|SECRET|HEADERS)")
_TOO_LONG = re.compile(r"context[ _](length|window|size)|prompt is too long|too many tokens", re.IGNORECASE)
_STREAM_STATUS = {"overloaded_error": 529, "rate_limit_error": 429, "rate_limit_exceeded": 429}


class ModelFailure(CannotRun):
    """The provider cannot serve this run now."""


class Outage(ModelFailure):
    """The same request may work a little later."""

    def __init__(self, code: str, message: str, retry_after: float | None = None) -> None:
        super().__init__(code, message)
        self.retry_after = retry_after


class Unusable(ModelFailure):
    """This one conversation cannot go on. Others may."""


class BudgetSpent(CannotRun):
    def __init__(self, message: str) -> None:
        super().__init__("budget-spent", message)


def key_variable(model: str) -> str:
    return "ANTHROPIC_API_KEY" if model.startswith("anthropic:") else "OPENAI_API_KEY"


def no_key(model: str) -> ModelFailure:
    return ModelFailure("no-key", f"{model} needs a key. Set {key_variable(model)}, or choose no model.")


def cut_stream(model: str) -> Outage:
    return Outage("cut-stream", f"The reply of {model} broke off. Check the connection and try again.")


def too_long(model: str) -> Unusable:
    return Unusable("too-long", f"The request is too long for {model}. Use a model with a larger context.")


def from_sdk(model: str, error: Exception, *, streaming: bool) -> ModelFailure:
    """Both SDKs raise errors of one shape, and let the transport's own errors through mid-stream."""
    response: Any = getattr(error, "response", None)
    body: Any = getattr(error, "body", None)
    if response is None and body is None:
        if streaming:
            return cut_stream(model)
        variable = key_variable(model).replace("API_KEY", "BASE_URL")
        return Outage("unreachable", f"Cannot reach the server of {model}. Check the network and {variable}.")
    body = body.get("error", body) if isinstance(body, dict) else body
    body = body if isinstance(body, dict) else {"message": body}
    wait = response.headers.get("retry-after", "") if response is not None else ""
    return from_status(
        model,
        200 if response is None else response.status_code,
        str(body.get("code") or body.get("type") or ""),
        str(body.get("message") or ""),
        float(wait) if re.fullmatch(r"\d+(\.\d+)?", wait) else None,
    )


def from_status(model: str, status: int, code: str, said: str, wait: float | None = None) -> ModelFailure:
    """Status 200 stands for an error inside a stream."""
    said = without_secrets(said)[:300].rstrip(". ") or "no reason given"
    if status == 200:
        status = _STREAM_STATUS.get(code, 400 if code.startswith("invalid") else 500)
    if status == 401:
        # The provider's own words are left out, since they quote part of the key.
        return ModelFailure("wrong-key", f"The key for {model} was rejected. Check {key_variable(model)}.")
    if status == 402 or code == "insufficient_quota":
        return ModelFailure("no-credit", f"The account for {model} has no credit left. Add some.")
    if status == 403:
        return ModelFailure("forbidden", f"The key may not use {model} ({said}). Check its permissions.")
    if status == 404:
        return ModelFailure("no-such-model", f"{model} was not found ({said}). Check its name and base URL.")
    if status == 413 or _TOO_LONG.search(f"{code} {said}"):
        return too_long(model)
    if status == 429:
        return Outage("rate-limited", f"{model} is rate-limited (429). Wait, or run fewer jobs.", wait)
    if status >= 500 or status in (408, 409):
        return Outage("overloaded", f"{model} is overloaded or down ({status}: {said}). Try later.", wait)
    return ModelFailure("bad-request", f"{model} rejected the request ({said}). Try another model or effort.")


def without_secrets(text: str) -> str:
    for name, value in os.environ.items():
        if _SECRET_NAME.match(name) and len(value.strip()) >= 6:
            text = text.replace(value.strip(), "[key]")
    return text

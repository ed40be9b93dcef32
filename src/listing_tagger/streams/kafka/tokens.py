"""Logins by a token that expires: Amazon MSK's IAM login, or a function that the user names."""

import logging
import os
import pkgutil
import re
import threading
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from listing_tagger.errors import UserError, needs_extra
from listing_tagger.streams.settings import KafkaSettings

logger = logging.getLogger(__name__)

# The token and when it expires, in seconds since 1970. A principal and extensions may follow.
Token = tuple[Any, ...]

_LONGEST_LIFE_SECONDS = 100 * 365 * 86_400
_MSK_REGION = re.compile(r"\.kafka(?:-serverless)?\.([a-z0-9-]+)\.amazonaws\.com")


class TokenCallback:
    """An `oauth_cb` for confluent-kafka. A command makes many clients, which share its token."""

    def __init__(self, source: Callable[[], object], name: str) -> None:
        self._source, self._name = source, name
        self._lock = threading.Lock()
        self._token: Token = ("", 0.0)
        self._renew_at = 0.0

    def __call__(self, _config: str | None = None) -> Token:
        with self._lock:
            if (now := time.time()) >= self._renew_at:
                try:
                    self._token = _checked(self._source(), now)
                    self._renew_at = (now + self._token[1]) / 2
                except Exception as error:
                    failure = f"{self._name} gave no Kafka token: {error}"
                    if self._token[1] <= time.time():
                        raise UserError(f"{failure}. See docs/clusters.md on tokens.") from None
                    logger.warning("%s. Using the last one until it expires", failure)
            return self._token


def token_callback(settings: KafkaSettings, config: str | None) -> TokenCallback | None:
    """None where the login needs no token from us. The user's function is given `config`."""
    if settings.sasl_token_callback:
        return _named_callback(settings.sasl_token_callback, config)
    if settings.sasl_mechanism == "AWS_MSK_IAM":
        return _msk_callback(_aws_region(settings))
    return None


@cache
def _named_callback(name: str, config: str | None) -> TokenCallback:
    try:
        return TokenCallback(partial(pkgutil.resolve_name(name), config), name)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise UserError(
            f"Cannot load --sasl-token-callback {name}: {error}. "
            "Write it as MODULE:FUNCTION, and put the module's folder in PYTHONPATH."
        ) from None


@cache
def _msk_callback(region: str) -> TokenCallback:
    with needs_extra("msk", "Amazon MSK's IAM login"):
        from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token
    # botocore would name each session by the time, and Kafka refuses a renewal under a new name.
    os.environ.setdefault("AWS_ROLE_SESSION_NAME", "listing-tagger")
    return TokenCallback(partial(_signed, generate_auth_token, region), "Amazon's signer")


def _signed(sign: Callable[[str], tuple[str, int]], region: str) -> Token:
    try:
        token, expiry_ms = sign(region)
    except AttributeError as error:  # This is how the signer fails when it finds no credentials.
        raise LookupError("no AWS credentials were found, such as a role or AWS_PROFILE") from error
    return token, expiry_ms / 1_000


def _aws_region(settings: KafkaSettings) -> str:
    in_address = _MSK_REGION.search(settings.bootstrap_servers)
    in_environment = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    if region := in_address[1] if in_address else in_environment:
        return region
    raise UserError(
        f"The address {settings.bootstrap_servers} does not show the cluster's AWS region. "
        "Give it in the variable AWS_REGION."
    )


def _checked(token: object, now: float) -> Token:
    """Its errors never show what was returned, which may be a secret."""
    match token:
        case (str(), int() | float() as expiry, *_):
            if now < expiry < now + _LONGEST_LIFE_SECONDS:
                return tuple(token)
            raise ValueError("its expiry must be a time to come, in seconds since 1970")
    raise TypeError("it must return the token and its expiry, as a pair")

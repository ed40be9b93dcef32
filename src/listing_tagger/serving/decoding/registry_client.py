"""The Schema Registry's client, with its failures sorted by whose fault they are."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

from confluent_kafka.schema_registry import SchemaRegistryClient, SchemaRegistryError

from listing_tagger.errors import UserError
from listing_tagger.serving.decoding.failures import Reason, RegistryUnavailable, Unusable
from listing_tagger.serving.decoding.settings import DecodingSettings

# The worker does the retrying, so that it goes on polling Kafka meanwhile.
_DEFAULTS = {"timeout": 4, "max.retries": 0}
_NUMERIC = ("timeout", "retries", "capacity", ".ms", ".sec")

# No such subject, version or schema. A bare 404 comes from a wrong URL or a proxy.
_NOT_REGISTERED = (40401, 40402, 40403)

_LOGIN_IN_URL = re.compile(r"(?<=//)([^/]*)@")


class RegistryClient(SchemaRegistryClient):
    def __init__(self, settings: DecodingSettings) -> None:
        address = _address(settings.schema_registry_url or "")
        try:
            super().__init__(
                _DEFAULTS | dict(map(_option, settings.schema_registry_option)) | address
            )
        except (OSError, TypeError, ValueError) as error:
            raise UserError(f"A --schema-registry-option is wrong: {error}.") from None

    def get_schema(self, *args: Any, **kwargs: Any) -> Any:
        with _sorted_failures():
            return super().get_schema(*args, **kwargs)

    def get_version(self, *args: Any, **kwargs: Any) -> Any:
        with _sorted_failures():
            return super().get_version(*args, **kwargs)


def _address(urls: str) -> dict[str, str]:
    """Takes any login out of the URLs, because the HTTP client logs them."""
    if not all(url.strip().startswith(("http://", "https://")) for url in urls.split(",")):
        raise UserError("--schema-registry-url must start with https:// or http://.")
    address = {"url": _LOGIN_IN_URL.sub("", urls)}
    if login := _LOGIN_IN_URL.search(urls):
        address["basic.auth.user.info"] = unquote(login[1])
    return address


def _option(pair: str) -> tuple[str, str | int]:
    name, equals, value = (part.strip() for part in pair.partition("="))
    if not equals:
        raise ValueError("write it as NAME=VALUE")
    return name, int(value) if name.endswith(_NUMERIC) else value


@contextmanager
def _sorted_failures() -> Iterator[None]:
    """Only the registry's own word that it lacks a schema counts against a record."""
    try:
        yield
    except SchemaRegistryError as error:
        if error.error_code in _NOT_REGISTERED:
            raise Unusable(Reason.UNKNOWN_SCHEMA, error.error_message) from None
        if error.http_status_code in (401, 403):
            raise UserError(
                f"The Schema Registry refused the login (HTTP {error.http_status_code}). "
                "Give --schema-registry-option basic.auth.user.info=USER:PASSWORD."
            ) from None
        raise _unavailable(f"HTTP {error.http_status_code}") from None
    except Exception as error:
        raise _unavailable(f"{type(error).__name__}: {error}") from None


def _unavailable(cause: str) -> RegistryUnavailable:
    return RegistryUnavailable(
        f"The Schema Registry gave no schema ({cause}). "
        "Check that it is running, and --schema-registry-url."
    )

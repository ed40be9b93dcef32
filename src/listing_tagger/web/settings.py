"""Where a web server listens, and who may call it."""

import ipaddress
import logging
import re
from dataclasses import dataclass, field

from listing_tagger.errors import UserError

logger = logging.getLogger(__name__)

SHORTEST_TOKEN = 16

_ORIGIN = re.compile(r"https?://[^/\s*]+")


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    host: str = "127.0.0.1"
    """The address to listen on. Any but a loopback one needs --token or --behind-proxy."""
    port: int = 8080
    """The port to listen on. 0 takes a free one."""
    token: str | None = field(default=None, repr=False)
    """A secret that callers send as `Authorization: Bearer TOKEN`. Give it in
    LISTING_TAGGER_TOKEN, since other users of a machine can see a command line."""
    behind_proxy: bool = False
    """Your word that a proxy decides who gets in, and that nothing else can reach this port."""
    allow_origin: list[str] = field(default_factory=list)
    """A site whose pages may call from a browser, such as https://shop.example. May be repeated."""

    def __post_init__(self) -> None:
        if not 0 <= self.port < 2**16:
            raise UserError(f"--port is {self.port}. Give a port up to 65535.")
        if self.token is not None and not re.fullmatch(r"[!-~]+", self.token):
            raise UserError("The token is empty, or has spaces or characters that are not ASCII.")
        if self.token and len(self.token) < SHORTEST_TOKEN:
            logger.warning("A token of under %d characters can be guessed.", SHORTEST_TOKEN)
        if not (is_loopback(self.host) or self.token or self.behind_proxy):
            raise UserError(
                f"Other machines can reach --host {self.host!r}. Set LISTING_TAGGER_TOKEN to a "
                "secret, or give --behind-proxy if a proxy decides who gets in."
            )
        for origin in self.allow_origin:
            if not _ORIGIN.fullmatch(origin.rstrip("/")):
                raise UserError(
                    f"--allow-origin is {origin!r}. Name one site, such as https://shop.example."
                )

    @property
    def origins(self) -> list[str]:
        """As a browser writes them."""
        return [origin.rstrip("/").lower() for origin in self.allow_origin]


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"

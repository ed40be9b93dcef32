"""librdkafka's own log, without its noise."""

import logging
import math

_QUIET_SECONDS = 10.0


class _Noise(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._last_failure = -math.inf

    def filter(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        # While a broker is down, each client reports a failed connection many times a second.
        if message.startswith("FAIL "):
            if record.created < self._last_failure + _QUIET_SECONDS:
                return False
            self._last_failure = record.created
        # An option with no scope goes to every client, and those with no use for it complain.
        return "will be ignored by this" not in message


librdkafka_log = logging.getLogger("librdkafka")
librdkafka_log.addFilter(_Noise())
# librdkafka sends debug lines only when its `debug` option asks for them.
librdkafka_log.setLevel(logging.DEBUG)

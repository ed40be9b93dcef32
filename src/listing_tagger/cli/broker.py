import signal
from contextlib import suppress
from pathlib import Path

from listing_tagger.errors import UserError


def broker(
    *, port: int = 9092, data_dir: Path | None = None, property: tuple[str, ...] = ()
) -> None:
    """Run Apache Kafka on loopback until interrupted, and print its address once it is ready.

    For example:

    ```
    listing-tagger broker --port 9092 --data-dir kafka-data
    ```

    Parameters
    ----------
    port
        The port that clients connect to.
    data_dir
        Keep topics here between runs. Without it they are deleted on exit.
    property
        A broker property as KEY=VALUE, such as offsets.retention.minutes=1; repeatable.
    """
    from listing_tagger.streams.broker import LocalKafka

    properties = {}
    for setting in property:
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not (key and equals):
            raise UserError("Write each --property as KEY=VALUE, such as log.retention.hours=1.")
        if key in ("log.dir", "log.dirs"):
            raise UserError(f"--property cannot set {key}. Name the folder with --data-dir.")
        properties[key] = value
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), LocalKafka(port, data_dir, properties=properties) as kafka:
        print(kafka.bootstrap_servers, flush=True)
        kafka.serve_forever()

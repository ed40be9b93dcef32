import signal
from contextlib import suppress
from pathlib import Path


def broker(*, port: int = 9092, data_dir: Path | None = None) -> None:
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
    """
    from listing_tagger.streams.broker import LocalKafka

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), LocalKafka(port, data_dir) as kafka:
        print(kafka.bootstrap_servers, flush=True)
        kafka.serve_forever()

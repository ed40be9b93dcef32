from typing import Annotated

from cyclopts import Parameter

from listing_tagger.cli.kafka_options import (
    DEFAULT_DECODING,
    LOCAL_KAFKA,
    Decoding,
    KafkaOptions,
    Workers,
)
from listing_tagger.cli.options import Models, RulesFile, TitleRulesFile
from listing_tagger.streams.monitoring.settings import DriftSettings, MetricsSettings

_NO_METRICS = MetricsSettings()
_DEFAULT_DRIFT = DriftSettings()


def run(
    *,
    models: Models,
    workers: Workers = 1,
    model_version: str | None = None,
    title_rules: TitleRulesFile = None,
    rules: RulesFile = None,
    kafka: KafkaOptions = LOCAL_KAFKA,
    decoding: Decoding = DEFAULT_DECODING,
    metrics: Annotated[MetricsSettings, Parameter(name="*", group="Monitoring")] = _NO_METRICS,
    drift: Annotated[DriftSettings, Parameter(name="*", group="Monitoring")] = _DEFAULT_DRIFT,
) -> None:
    """Tag listings from Kafka as they arrive.

    Each listing gives one category event and one quality event, exactly once for readers that
    set `isolation.level=read_committed`. SIGTERM or Ctrl-C finishes the batch in hand and exits.

    For example:

    ```
    listing-tagger run --models models --bootstrap-servers kafka:9092 --workers 2
    ```

    Parameters
    ----------
    model_version
        Serve this version as a shadow deployment, beside the live one. It needs a --group, a
        --category-topic and a --quality-topic of its own.
    """
    from listing_tagger.streams.worker.supervisor import stop_on_signals

    with stop_on_signals() as stop:
        from listing_tagger.streams.worker.service import Service

        service = Service(
            kafka,
            models,
            workers,
            title_rules,
            decoding,
            metrics,
            drift,
            model_version,
            rules=rules,
        )
        service.run(stop)

from typing import Annotated

from cyclopts import Parameter

from listing_tagger.cli.kafka_options import LOCAL_KAFKA, Flag, KafkaOptions
from listing_tagger.cli.options import Models
from listing_tagger.streams.monitoring.settings import MetricsSettings
from listing_tagger.streams.retraining.triggers import Schedule

_DAILY = Schedule()
_NO_METRICS = MetricsSettings()


def retrainer(
    *,
    models: Models,
    schedule: Annotated[Schedule, Parameter(name="*")] = _DAILY,
    take_over: Flag = False,
    metrics: Annotated[MetricsSettings, Parameter(name="*")] = _NO_METRICS,
    kafka: KafkaOptions = LOCAL_KAFKA,
) -> None:
    """Retrain from the labels topic, and make each candidate live that passes the gate.

    For example:

    ```
    listing-tagger retrainer --models models --retrain-every 6h --retrain-after-labels 500
    ```

    Parameters
    ----------
    take_over
        Start although these topics have served another model store, which this one replaces.
    """
    from listing_tagger.lifecycle.decision import Outcome
    from listing_tagger.serving.live_model import LiveModel
    from listing_tagger.streams.kafka.failures import explained
    from listing_tagger.streams.monitoring.retrainer import RetrainerMetrics
    from listing_tagger.streams.monitoring.server import serve_metrics
    from listing_tagger.streams.retraining.retrainer import Retrainer
    from listing_tagger.streams.worker.supervisor import stop_on_signals

    readings = RetrainerMetrics(list(Outcome))
    with (
        stop_on_signals() as stop,
        serve_metrics(readings, metrics),
        LiveModel(models) as live,
        explained(),
    ):
        Retrainer(kafka, live, schedule, readings, stop, take_over).run()

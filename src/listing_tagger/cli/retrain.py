import logging

from listing_tagger.cli.kafka_options import LOCAL_KAFKA, KafkaOptions

logger = logging.getLogger(__name__)


def retrain(*, kafka: KafkaOptions = LOCAL_KAFKA) -> None:
    """Ask the retrainer to learn from the new labels now.

    For example:

    ```
    listing-tagger retrain --bootstrap-servers kafka:9092
    ```
    """
    from listing_tagger.streams.kafka.publish import deliver
    from listing_tagger.streams.kafka.topics import ensure_topics
    from listing_tagger.streams.retraining.triggers import Trigger, trigger_record

    ensure_topics(kafka, kafka.retrain_topic)
    deliver(kafka, [trigger_record(kafka.retrain_topic, Trigger("manual"))])
    logger.info("Sent a trigger. The retrainer's decision will be on %s.", kafka.models_topic)

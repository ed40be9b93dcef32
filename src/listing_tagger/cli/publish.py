from listing_tagger.cli.kafka_options import LOCAL_KAFKA, Flag, KafkaOptions
from listing_tagger.cli.options import DEFAULT_READING, InputFile, Reading


def publish(
    file: InputFile,
    /,
    *,
    labels: Flag = False,
    reading: Reading = DEFAULT_READING,
    kafka: KafkaOptions = LOCAL_KAFKA,
) -> None:
    """Send a file's rows to Kafka, as listings or as labels.

    For example:

    ```
    listing-tagger publish catalogue.csv --bootstrap-servers kafka:9092
    listing-tagger publish corrections.csv --labels
    ```

    Parameters
    ----------
    labels
        Send each row with its category and grades, to the labels topic.
    """
    from listing_tagger.catalogues.reader import read_labels, read_listings
    from listing_tagger.progress import step
    from listing_tagger.streams.kafka.publish import publish as publish_events

    topic = kafka.labels_topic if labels else kafka.listings_topic
    events = read_labels(file, reading) if labels else read_listings(file, reading)
    with step(f"Sending {file} to {topic}"):
        count = publish_events(kafka, topic, events)
    print(f"Sent {count:,} {'labels' if labels else 'listings'} to {topic}")

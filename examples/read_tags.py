"""Prints category and quality events as they arrive, with kafka-python.

python examples/read_tags.py 127.0.0.1:9092
"""

import json
import sys
from contextlib import closing, suppress

from kafka import KafkaConsumer

consumer = KafkaConsumer(
    "listings.category",
    "listings.quality",
    bootstrap_servers=sys.argv[1],
    auto_offset_reset="earliest",
    # The default also shows aborted transactions, whose events then seem to come twice.
    isolation_level="read_committed",
)
with closing(consumer), suppress(KeyboardInterrupt):
    for record in consumer:
        if record.value is None:
            tags = "withdrawn"
        elif record.topic == "listings.category":
            tags = json.loads(record.value)["path"]
        else:
            tags = [issue["code"] for issue in json.loads(record.value)["issues"]]
        # JSON escapes any control characters that a seller put in the id.
        print(json.dumps([record.key.decode(errors="replace"), record.topic, tags]), flush=True)

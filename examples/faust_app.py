"""A Faust app that tags listings. Needs the `faust` extra.

LISTING_TAGGER_MODELS=models python examples/faust_app.py worker
"""

import os

import faust

from listing_tagger import Tagger
from listing_tagger.streams.faust_agent import add_tagging_agent
from listing_tagger.streams.outputs import prepare_outputs
from listing_tagger.streams.settings import KafkaSettings

kafka = KafkaSettings(
    bootstrap_servers=os.environ.get("LISTING_TAGGER_BOOTSTRAP_SERVERS", "127.0.0.1:9092")
)
app = faust.App(
    "marketplace",
    broker=[f"kafka://{server}" for server in kafka.bootstrap_servers.split(",")],
    topic_disable_leader=True,
    web_enabled=False,
)
add_tagging_agent(
    app,
    Tagger.load(os.environ["LISTING_TAGGER_MODELS"]),
    kafka.listings_topic,
    prepare_outputs(kafka),
)

if __name__ == "__main__":
    app.main()

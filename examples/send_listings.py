"""Sends two listings with kafka-python, and withdraws one of them.

python examples/send_listings.py 127.0.0.1:9092
"""

import json
import sys

from kafka import KafkaProducer

TOPIC = "listings.new"
LISTINGS = [
    {
        "id": "M-1",
        "title": "Wireless mouse mouse with USB receiver",
        "price": 12,
        "currency": "EUR",
    },
    {"id": "K-2", "title": "Steel electric kettle 1.7 l", "description": "<p>Boils fast.</p>"},
]

producer = KafkaProducer(bootstrap_servers=sys.argv[1], acks="all")
# The id as the key keeps a listing's edits in order.
deliveries = [
    producer.send(TOPIC, key=listing["id"].encode(), value=json.dumps(listing).encode())
    for listing in LISTINGS
]
deliveries.append(producer.send(TOPIC, key=b"K-2", value=None))
for delivery in deliveries:
    delivery.get(timeout=30)
producer.close()

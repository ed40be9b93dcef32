"""The names by which a recipe asks for features."""

from typing import Literal

TermKind = Literal[
    "title",
    "pairs",
    "ends",
    "description",
    "brand",
    "branded_words",
    "seller_category",
    "price",
    "spelling",
]
Representation = Literal["gwbowv", "average_vectors", "bag_of_clusters", "tfidf"]

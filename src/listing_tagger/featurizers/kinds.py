"""The names by which a recipe asks for features."""

from typing import Literal, get_args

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
KINDS = get_args(TermKind)
TITLE, PAIRS, ENDS, DESCRIPTION, BRAND, BRANDED_WORDS, SELLER_CATEGORY, PRICE, SPELLING = range(9)

Representation = Literal["gwbowv", "average_vectors", "bag_of_clusters", "tfidf"]

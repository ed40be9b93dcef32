"""Loads a peer's models and answers for one title, as `listing-tagger tag --title` does."""

import sys

from benchmarks.peers.job import Scorer

if __name__ == "__main__":
    title, *models = sys.argv[1:]
    print(Scorer(*models).tag([{"id": "1", "title": title}]))

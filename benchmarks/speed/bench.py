"""One catalogue's listings and models, and the systems that compete on them."""

import subprocess
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks.peers import training
from benchmarks.peers.category import Row
from benchmarks.peers.job import Job, Scorer
from benchmarks.speed.listings import unseen_listings
from benchmarks.speed.table import OURS
from listing_tagger import Listing, Tagger
from listing_tagger.events import Source
from listing_tagger.streams.broker import free_ports

COMMAND = (sys.executable, "-m", "listing_tagger")
QUIX_STREAMS = "quixstreams==3.28.1"
WARM_UP = 2_000

json_lines = msgspec.json.Encoder().encode_lines


class Peer(NamedTuple):
    module: str
    classifier: str


FASTTEXT = "confluent-kafka + fastText"
# It stands beside us wherever one peer is enough.
FASTEST = "confluent-kafka + hierarchical fastText"
FAUST = "Faust + TF-IDF and SVM"
BARE = "bare loop, no model"
PEERS = {
    FASTTEXT: Peer("loop", "fasttext"),
    FASTEST: Peer("loop", "fasttext-hs"),
    "confluent-kafka + napkinXC": Peer("loop", "napkinxc"),
    "Quix Streams + hierarchical fastText": Peer("quix_app", "fasttext-hs"),
    FAUST: Peer("faust_app", "svm"),
}


@dataclass
class Bench:
    name: str
    data: Path
    work: Path
    ready_made_models: Path | None
    servers: str
    size: int
    """Listings in one timed run."""
    repeats: int

    @cached_property
    def listings(self) -> list[Row]:
        train = training.read_rows(self.data, self.name, "train")
        return unseen_listings(train, self.dev, WARM_UP + self.size * self.repeats)

    @cached_property
    def dev(self) -> list[Row]:
        return training.read_rows(self.data, self.name, "dev")

    @cached_property
    def models(self) -> Path:
        folder = self.ready_made_models or self.work / "models" / self.name
        if not folder.exists():
            files = [self.data / f"{self.name}.train.jsonl.gz", self._grades()]
            subprocess.run([*COMMAND, "train", *files, "--models", folder], check=True, stdout=2)
        return folder

    @cached_property
    def tagger(self) -> Tagger:
        return Tagger.load(self.models)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(*self.peer_models(FASTEST))

    def runs(self, size: int) -> list[list[Row]]:
        """Other listings for each run, and the same ones for each system."""
        starts = range(WARM_UP, len(self.listings), self.size)
        return [self.listings[start : start + size] for start in starts]

    def peer_models(self, system: str) -> list[Path]:
        classifier = training.classifier_file(
            PEERS[system].classifier, self.data, self.name, self.work
        )
        return [classifier, training.quality_file(self.data, self.work)]

    def command(self, system: str, job: Job) -> list[str | Path]:
        if system == OURS:
            metrics = ["--metrics-port", str(*free_ports(1))]
            return [*COMMAND, "run", "--models", self.models, *metrics, *kafka_arguments(job)]
        module = "bare_loop" if system == BARE else PEERS[system].module
        inputs = [self._ready_made_events()] if system == BARE else self.peer_models(system)
        command = [sys.executable, "-m", f"benchmarks.peers.{module}", job.to_argument()]
        if module == "quix_app":
            command = ["env", f"PYTHONPATH={self._quix_streams()}", *command]
        return [*command, *inputs]

    def _grades(self) -> Path:
        """Without their categories, which belong to another taxonomy and which no peer gets."""
        rows = training.read_rows(self.data, training.GRADED_SET, "train")
        file = self.work / "grades.jsonl"
        file.write_bytes(json_lines([row | {"category": None} for row in rows]))
        return file

    def _ready_made_events(self) -> Path:
        """Our own events, so that the bare loop writes as many bytes as we do."""
        listings = msgspec.convert(self.listings[:WARM_UP], list[Listing])
        tagged = self.tagger.tag_as_json(
            listings, [Source(self.name, 0, self.size)] * len(listings)
        )
        pairs = zip(tagged.category, tagged.quality, strict=True)
        file = self.work / "ready-made-events.jsonl"
        file.write_bytes(b"\n".join(event for pair in pairs for event in pair))
        return file

    def _quix_streams(self) -> Path:
        """It pins an older confluent-kafka, so it is installed apart."""
        folder = self.work / "quix"
        if not folder.exists():
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", folder]
            subprocess.run([*pip, QUIX_STREAMS], check=True)
        return folder


def kafka_arguments(job: Job, output_prefix: str = "") -> list[str]:
    return [
        *("--bootstrap-servers", job.servers),
        *("--group", job.group),
        *("--listings-topic", job.listings_topic),
        *(f"--{output_prefix}category-topic", job.category_topic),
        *(f"--{output_prefix}quality-topic", job.quality_topic),
    ]

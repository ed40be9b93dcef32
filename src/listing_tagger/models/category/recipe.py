"""What a recipe can say about the category ensemble."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from listing_tagger.featurizers.terms import MOST_DESCRIPTION_WORDS, TermKind
from listing_tagger.featurizers.word_vectors import Representation

Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0)]
Share = Annotated[float, Meta(gt=0, le=1)]

Target = Literal["path", "node", "depth"]
FeatureBlock = Literal[TermKind, Representation]
Connectivity = Literal["weak", "strong", "biconnected"]


class Settings(Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class WordVectorSettings(Settings):
    dimensions: Count = 50
    clusters: Count = 40
    file: str | None = None
    """Pretrained vectors, in place of skip-gram."""


class LinearMember(Settings):
    model: Literal["svm", "bayes", "centroid"]
    features: dict[FeatureBlock, Positive]
    """The blocks that it reads, and the weight of each."""
    target: Target = "path"
    depths: list[Count] | None = None
    """For a depth-wise member. By default, all but the deepest, which repeats a path-wise one."""
    cost: Positive = 0.5
    positive_weight: Positive = 3.0
    hard_negatives: Count = 16
    """How many of the wrong paths that score highest for a row an SVM learns against."""
    most_rows: Annotated[int, Meta(ge=0)] | None = None
    """It also learns from the paths' names, and from those alone where this is 0."""
    weights_per_term: Count = 32
    smallest_effect: float = 0.005
    """A weight that usually moves a score by less is dropped. Each one kept costs serving time."""


class LinearLayer(Settings, tag_field="kind", tag="linear"):
    members: Annotated[dict[str, LinearMember], Meta(min_length=1)]
    """The first must be path-wise: it proposes the candidates."""
    most_terms: Count = 2_500_000
    description_words: Annotated[int, Meta(ge=1, le=MOST_DESCRIPTION_WORDS)] = 200
    idf_power: float = 0.7

    def __post_init__(self) -> None:
        if next(iter(self.members.values())).target != "path":
            raise ValueError("the first member proposes the candidates, so its target is `path`")


class ExpertSettings(Settings):
    threshold: Share = 0.2
    connectivity: Connectivity = "weak"


class ForestLayer(Settings, tag_field="kind", tag="forests"):
    members: Annotated[list[Target | Literal["experts"]], Meta(min_length=1)]
    representation: Representation = "gwbowv"
    tfidf_words: Count = 2_000
    trees: Count = 20
    most_rows: Count = 20_000
    """The size of the sample that each tree grows on."""
    experts: ExpertSettings = field(default_factory=ExpertSettings)
    final_classifier: bool = True
    selection: Literal["anova", "mutual_information"] = "anova"
    selected_features: Count = 2_700

    def __post_init__(self) -> None:
        if not self.final_classifier and self.members not in (["path"], ["experts"]):
            raise ValueError("with no final classifier, the one member is `path` or `experts`")


class RankerSettings(Settings):
    candidates: Annotated[int, Meta(ge=6)] = 10
    hidden_units: Annotated[int, Meta(ge=0)] = 31
    penalty: Positive = 12.0
    most_rows: Count = 60_000


class RerankerSettings(Settings):
    encoder: str
    """A Hugging Face model name, or a folder."""
    share: Share = 0.4
    """How much of the catalogue, the least certain first, is worth the encoder's time."""
    most_tokens: Count = 48
    most_examples: Count = 40_000


class CategoryRecipe(Settings):
    first_layer: LinearLayer | ForestLayer
    word_vectors: WordVectorSettings = field(default_factory=WordVectorSettings)
    ranker: RankerSettings = field(default_factory=RankerSettings)
    reranker: RerankerSettings | None = None
    precision_target: Share = 0.95

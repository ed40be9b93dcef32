"""The quality half of a recipe: the features, the members of two layers, and the top."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from listing_tagger.featurizers.title.features import FeatureSettings, Size, SizeOrNone

Positive = Annotated[float, Meta(gt=0, le=1e9)]
Weight = Annotated[float, Meta(ge=0, le=1e9)]
NotEmpty = Meta(min_length=1)
Selection = Literal["all", "recursive"] | Size
"""Every feature, those that survive recursive elimination, or a random forest's top n."""


class Between(Struct, forbid_unknown_fields=True):
    between: tuple[float, float]


class MemberBase(Struct, tag_field="model", forbid_unknown_fields=True, kw_only=True):
    copies: SizeOrNone = 1
    """Each copy is a member of its own, and makes its own random draws."""


class TreesRecipe(MemberBase, kw_only=True):
    trees: Size
    bags: Size = 1
    features: Selection | Annotated[list[Selection], NotEmpty] = "all"
    parameters: dict[
        str, bool | int | float | str | Annotated[list[int | float | str], NotEmpty] | Between
    ] = {}
    """In the library's own terms. Each bag draws from a list or a range."""


class LightGbmRecipe(TreesRecipe, tag="lightgbm"):
    pass


class XgBoostRecipe(TreesRecipe, tag="xgboost"):
    pass


class RandomForestRecipe(TreesRecipe, tag="random_forest"):
    pass


class ExtraTreesRecipe(TreesRecipe, tag="extra_trees"):
    pass


class LogisticRecipe(MemberBase, tag="logistic"):
    """The weight of each block of its input."""

    table: Weight
    words: Weight = 0
    characters: Weight = 0


class KernelRecipe(MemberBase, tag="kernel"):
    landmarks: Size
    sharpness: Positive
    vector_weight: Weight
    alpha: Positive


class NetworkRecipe(MemberBase, kw_only=True):
    length: Size | Annotated[list[Size], NotEmpty]
    hidden: Size
    dropout: Annotated[float, Meta(ge=0, lt=1)]
    epochs: Size
    learning_rate: Annotated[float, Meta(gt=0, le=1)]
    marked: bool = False


class LstmRecipe(NetworkRecipe, tag="lstm"):
    units: Size


class CnnRecipe(NetworkRecipe, tag="cnn"):
    filters: Size
    widths: Annotated[list[Size], NotEmpty]


MemberRecipe = (
    LightGbmRecipe
    | XgBoostRecipe
    | RandomForestRecipe
    | ExtraTreesRecipe
    | LogisticRecipe
    | KernelRecipe
    | LstmRecipe
    | CnnRecipe
)


class TopRecipe(Struct, forbid_unknown_fields=True):
    alphas: Annotated[list[Positive], NotEmpty]
    calibrations: Annotated[list[Literal["isotonic", "platt"]], NotEmpty]
    reads_first_layer: bool


class QualityRecipe(Struct, forbid_unknown_fields=True):
    features: FeatureSettings
    first_layer: dict[str, MemberRecipe]
    second_layer: dict[str, MemberRecipe]
    top: TopRecipe
    prior_strength: Positive = 40
    """How many graded listings a category needs before they count as much as its parent's."""
    prior_noise: Weight = 0.01
    most_rows: Annotated[int, Meta(ge=100)] = 200_000
    scale: Annotated[float, Meta(gt=0, le=1)] = 1
    """Keeps this share of the trees, bags and copies."""

    def __post_init__(self) -> None:
        for name, layer in (("first_layer", self.first_layer), ("second_layer", self.second_layer)):
            if not any(member.copies for member in layer.values()):
                raise ValueError(f"{name} needs a member with copies above 0")

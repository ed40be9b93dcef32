import pytest

from listing_tagger import UserError
from listing_tagger.lifecycle.recipe import BUILT_IN, load_recipe
from listing_tagger.models.category.recipe import LinearMember
from listing_tagger.models.quality.recipe import LogisticRecipe, XgBoostRecipe

FAST = load_recipe("fast")


@pytest.fixture
def recipe(tmp_path):
    def from_text(text):
        (tmp_path / "mine.toml").write_text(text + "\n")
        return load_recipe(tmp_path / "mine.toml")

    return from_text


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_recipe_file_changes_only_what_it_names(recipe, name):
    mine = recipe(f'extends = "{name}"\n[category]\nprecision_target = 0.9')
    base = load_recipe(name)
    assert (mine.name, mine.category.precision_target) == ("mine", 0.9)
    assert (mine.category.first_layer, mine.quality) == (base.category.first_layer, base.quality)


def test_a_quality_member_with_another_model_drops_the_old_ones_parameters(recipe):
    def changed(text):
        layer = recipe(f"[quality.first_layer.lightgbm]\n{text}").quality.first_layer
        return layer["lightgbm"]

    old = FAST.quality.first_layer["lightgbm"]
    assert changed('model = "xgboost"') == XgBoostRecipe(trees=old.trees)
    assert changed('model = "logistic"\ntable = 1') == LogisticRecipe(table=1)
    assert changed('model = "lightgbm"') == old


def test_a_category_member_with_another_model_keeps_only_what_it_reads_and_predicts(recipe):
    mine = recipe('[category.first_layer.members.depth]\nmodel = "bayes"')
    old = FAST.category.first_layer.members["depth"]
    assert mine.category.first_layer.members["depth"] == LinearMember(
        model="bayes", features=old.features, target="depth", most_rows=old.most_rows
    )


@pytest.mark.parametrize("removal", ["false", "{ copies = 0 }"])
def test_a_member_of_either_ensemble_can_be_removed(recipe, removal):
    mine = recipe(
        f"category.first_layer.members.words = {removal}\nquality.first_layer.terms = {removal}"
    )
    left = [name for name in FAST.category.first_layer.members if name != "words"]
    assert list(mine.category.first_layer.members) == left
    assert list(mine.quality.first_layer) == ["lightgbm"]


def test_false_removes_a_reranker_or_a_feature_and_still_turns_a_switch_off(recipe):
    mine = recipe("""
        extends = "accurate"
        category.reranker = false
        category.first_layer.members.names.features.spelling = false
        quality.top.reads_first_layer = false
    """)
    assert mine.category.reranker is None
    assert mine.category.first_layer.members["names"].features == {"title": 0.5}
    assert mine.quality.top.reads_first_layer is False


def test_the_first_releases_names_mean_what_they_meant(recipe):
    text = """
        extends = "accurate"
        [category.{reranker}]
        share = 0.6
        [category.{first_layer}]
        {idf_power} = 0.5
        [category.{first_layer}.members.clusters]
        {model} = "svm"
        {hard_negatives} = 4
        features = {{ bag_of_clusters = 1.0 }}
    """
    old_names = {
        "reranker": "second_opinion",
        "first_layer": "first_level",
        "idf_power": "rarity_power",
        "model": "learner",
        "hard_negatives": "rivals",
    }
    new_names = {name: name for name in old_names}
    assert recipe(text.format(**old_names)) == recipe(text.format(**new_names))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fold = 3", "fold"),
        ('extends = "slow"', "slow"),
        ("folds = 1", "folds"),
        ("[[", "line 1"),
        ("category = 3", "category"),
        ("category.first_layer.members.wrods = false", "members"),
        ("category.first_layer.members.path = false", "proposes the candidates"),
        ('quality.first_layer.terms.model = "xgboost"', "trees"),
        ('quality.first_layer.terms.model = "nonesuch"', "nonesuch"),
        ("quality.first_layer.terms.model = []", "model"),
        ("category.first_level.most_terms = 9\ncategory.first_layer.most_terms = 8", "first_level"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(recipe, text, cause):
    with pytest.raises(UserError, match=cause):
        recipe(text)

import random
from itertools import product

import numpy as np
import pytest

from listing_tagger import Label
from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.featurizers.batch import Batch
from listing_tagger.models.families import find_families
from listing_tagger.models.stacking import assign_folds

# Letters for invented names, then the title's form, its nouns, colours and sizes.
LANGUAGES = {
    "English": ("abdeiklmnorstu", "{0} {1}-{3}-{2}", "Hoodie Tee", "Black Red Teal", "S M Large"),
    "French": ("aéilnorstu", "{1} {2} {0}, taille {3}", "Robe Pull", "noir bleu écru", "S M L"),
    "Russian": ("авдеиклмнорст", "{1} {0} {2} {3}", "Плащ Худи", "синий серый хаки", "42 44 46"),
    "Arabic": ("ابتدرسعفكلمن", "{1} {0} {2} {3}", "قميص فستان", "أسود أحمر أزرق", "صغير وسط كبير"),
    "Chinese": ("安北春东风海华金兰林美山", "{0}{1}{2}{3}", "卫衣 衬衫",
                "黑色 深蓝 米白", "大号 小码 加长"),
    "Japanese": ("アカサタナハマヤラワキシ", "{0}{1}（{2}／{3}）", "シャツ 帽子",
                 "黒 赤 紺色", "S M L"),
    "Thai": ("กขคงจชดตนบปมยรลวส", "{1}{0} {2} {3}", "เสื้อ กางเกง", "สีดำ สีแดง สีขาว", "S M L"),
}  # fmt: skip


def names(count, letters="abdeiklmnorstu", seed=0):
    chance = random.Random(seed)
    return ["".join(chance.choices(letters, k=7)) for _ in range(count)]


def families_of(titles, **columns):
    fields = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    fields = fields or [{}] * len(titles)
    rows = [Label(f"r{at}", title, **fields[at]) for at, title in enumerate(titles)]
    return find_families(rows).tolist()


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_colours_and_sizes_of_a_product_are_one_family_in_any_order(language):
    letters, form, *words = LANGUAGES[language]
    nouns, colours, sizes = map(str.split, words)
    rows = [
        (number, form.format(name, nouns[number % 2], colour, size))
        for number, name in enumerate(names(40, letters))
        for colour, size in product(colours, sizes)
    ]
    random.Random(0).shuffle(rows)
    products, titles = zip(*rows, strict=True)
    assert families_of(titles) == [products.index(number) for number in products]


def test_a_group_id_joins_rows_that_share_no_word():
    titles = ["Dawn", "Dusk", "Noon", "Night", "Morning"]
    # The parent in the third row is named by its id.
    assert families_of(titles, group_id=["a", "a", None, "r2", "b"]) == [0, 0, 2, 2, 4]


def test_ids_and_group_ids_that_each_count_from_one_do_not_chain():
    titles = names(40)
    rows = [Label(str(at), title, group_id=str(at // 2)) for at, title in enumerate(titles)]
    assert find_families(rows).tolist() == [at - at % 2 for at in range(40)]


def test_variants_titled_by_their_options_alone_do_not_join_their_products():
    titles = [title for name in names(20) for title in (f"{name} Hoodie", "Large / Red")]
    groups = [str(at // 2) for at in range(40)]
    assert families_of(titles, group_id=groups) == [at - at % 2 for at in range(40)]


def test_a_description_joins_titles_that_are_too_unlike_by_themselves():
    shades = iter(names(80, seed=1))
    titles = [f"{next(shades)} {name}" for name in names(20) for _ in "ab"]
    descriptions = [" ".join(names(30, seed=2 + at // 2)) for at in range(40)]
    assert families_of(titles) == list(range(40))
    assert families_of(titles, description=descriptions) == [at - at % 2 for at in range(40)]


def test_boilerplate_joins_nothing():
    titles = [f"{name} {noun}" for name, noun in zip(names(60), names(3, seed=1) * 20, strict=True)]
    notices = ["Free returns within thirty days.", "All our goods are made to last a lifetime."]
    assert families_of(titles, description=notices * 30) == list(range(60))


def test_a_chain_of_like_titles_does_not_become_one_family():
    words = names(300)
    families = families_of([" ".join(words[at : at + 8]) for at in range(292)])
    assert 1 < np.bincount(families).max() <= 8


def test_titles_with_no_words_are_families_of_their_own():
    assert families_of(["", "!!!", "\ud800", "Oak table", "<br>"]) == [0, 1, 2, 3, 4]
    assert families_of([]) == []


def test_few_rows_change_their_fold_when_rows_are_added():
    def folds(rows):
        return assign_folds(Batch(rows).titles, 5)[find_families(rows)]

    rows = sample_labels(1_050)
    assert np.mean(folds(rows)[:1_000] == folds(rows[:1_000])) > 0.93

"""Small trainings on real listings, which are harder than the sample and fail in other ways."""

import gzip
import random

import msgspec
import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from listing_tagger import Label, Tagger
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.training import train
from listing_tagger.sklearn import GwBoWVVectorizer


@pytest.fixture
def read(data_dir):
    def shuffled_labels(name):
        with gzip.open(data_dir / f"{name}.jsonl.gz") as lines:
            labels = [msgspec.json.decode(line, type=Label) for line in lines]
        random.Random(0).shuffle(labels)
        return labels

    return shuffled_labels


def tagged(labels, unseen):
    recipe = msgspec.structs.replace(load_recipe("fast"), folds=3)
    return Tagger(train(labels, recipe).model, "test").tag(unseen)


def svm_accuracy(vectorizer, labels, unseen):
    def examples(rows):
        return [f"{r.brand or ''} {r.title}" for r in rows], [str(r.category) for r in rows]

    pipeline = make_pipeline(vectorizer, LinearSVC(C=0.5, random_state=0))
    return pipeline.fit(*examples(labels)).score(*examples(unseen))


@pytest.mark.parametrize("name", ["bigbasket", pytest.param("lazada", marks=pytest.mark.slow)])
def test_categories_beat_tfidf_and_an_svm_and_their_confidence_is_honest(read, name):
    labels, unseen = read(f"{name}.train")[:1_500], read(f"{name}.dev")
    events = [result.category for result in tagged(labels, unseen)]
    right = np.array([e.path == label.category for e, label in zip(events, unseen, strict=True)])
    tfidf = make_union(
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), min_df=2, sublinear_tf=True),
    )

    print(
        "ACC",
        right.mean(),
        svm_accuracy(tfidf, labels, unseen),
        np.mean([event.confidence for event in events]),
    )
    assert right.mean() > svm_accuracy(tfidf, labels, unseen) > 0.5
    assert np.mean([event.confidence for event in events]) == pytest.approx(right.mean(), abs=0.06)


@pytest.mark.slow
def test_quality_scores_beat_the_mean_grade(read):
    rows = read("lazada-quality.train")
    labels, unseen = rows[:2_000], rows[2_000:]
    scores = [(r.quality.clarity, r.quality.conciseness) for r in tagged(labels, unseen)]
    grades = np.array([(row.clarity, row.conciseness) for row in unseen])
    clarity, conciseness = np.sqrt(np.mean((scores - grades) ** 2, axis=0)) / grades.std(axis=0)

    assert clarity < 0.97
    assert conciseness < 0.78


@pytest.mark.slow
def test_the_vectorizer_learns_from_titles_alone(read):
    labels, unseen = read("lazada.train")[:2_500], read("lazada.dev")
    assert svm_accuracy(GwBoWVVectorizer(), labels, unseen) > 0.48

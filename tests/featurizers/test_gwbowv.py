import numpy as np
import pytest
from gensim.models import KeyedVectors

from listing_tagger import Listing, UserError
from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.gwbowv import bag_of_clusters, gwbowv, word_counts
from listing_tagger.featurizers.text import tokenize
from listing_tagger.featurizers.vocabulary import Vocabulary
from listing_tagger.featurizers.word_vector_training import learn_word_vectors, read_pretrained
from listing_tagger.featurizers.word_vectors import WordVectors

DOCUMENT = " ".join(f"w{number}" for number in range(1, 11))
CLUSTERS = [[4, 3, 10, 5], [9], [1, 6, 2], [8, 7]]


@pytest.fixture
def words():
    """The ten words and four clusters of the paper's worked example."""
    generator = np.random.default_rng(0)
    cluster_of = {word: number for number, members in enumerate(CLUSTERS) for word in members}
    return WordVectors(
        Vocabulary.of(tokenize([DOCUMENT]).hashes),
        generator.normal(size=(10, 3)).astype(np.float32),
        generator.uniform(1, 5, 10).astype(np.float32),
        np.array([cluster_of[word] for word in range(1, 11)]),
        len(CLUSTERS),
    )


def vector_of(words, title, description=None, representation=gwbowv):
    counts = word_counts(Batch([Listing("1", title, description)]), words)
    return (counts @ representation(words)).toarray()[0]


def test_the_papers_worked_example(words):
    cluster_vectors = [sum(words.vectors[w - 1] for w in members) for members in CLUSTERS]
    icf = [sum(words.idf[w - 1] for w in members) for members in CLUSTERS]
    expected = np.concatenate([*cluster_vectors, icf])
    assert vector_of(words, "", DOCUMENT) == pytest.approx(expected, abs=1e-5)


def test_a_title_counts_as_three_descriptions(words):
    assert vector_of(words, "w1 w9") == pytest.approx(vector_of(words, "", "w1 w9 " * 3))


def test_a_bag_of_clusters_counts_known_words(words):
    assert vector_of(words, "", DOCUMENT + " w11", bag_of_clusters).tolist() == [4, 1, 3, 2]


def test_idf_follows_the_papers_formula():
    learned = learn_word_vectors([tokenize(["a a b", "a b", "a c c", "d"])], 4, 2, seed=0)
    a, b, c, d = learned.vocabulary.numbers(tokenize(["a b c d"]).hashes)
    assert learned.idf[[a, b, c]] == pytest.approx(np.log([5 / 3, 5 / 2, 5 / 1]))
    assert d == -1


@pytest.mark.parametrize("name", ["vectors.txt", "vectors.bin", "vectors.bin.gz"])
def test_pretrained_vectors_decide_the_clusters(tmp_path, name):
    known = KeyedVectors(2)
    known.add_vectors(["cat", "dog", "red", "blue"], [[1, 0], [1, 0.1], [0, 1], [0.1, 1]])
    known.save_word2vec_format(tmp_path / name, binary=".bin" in name)
    titles = tokenize(["red cat", "blue dog"])
    learned = learn_word_vectors([titles], 2, 2, 0, read_pretrained(tmp_path / name))
    red, cat, blue, dog = learned.clusters[learned.vocabulary.numbers(titles.hashes)]
    assert red == blue != cat == dog


def test_an_unreadable_vector_file_is_named(tmp_path):
    (tmp_path / "vectors.txt").write_text("not vectors at all\n")
    with pytest.raises(UserError, match=r"vectors\.txt"):
        read_pretrained(tmp_path / "vectors.txt")

import gzip

import numpy as np
import pytest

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
    known = {b"cat": (1, 0), b"dog": (1, 0.1), b"red": (0, 1), b"blue": (0.1, 1)}
    content = b"4 2\n"
    for word, vector in known.items():
        numbers = np.array(vector, "<f4").tobytes() if ".bin" in name else b"%f %f " % vector
        content += b"%s %s\n" % (word, numbers)
    (tmp_path / name).write_bytes(gzip.compress(content) if ".gz" in name else content)
    titles = tokenize(["red cat", "blue dog"])
    learned = learn_word_vectors([titles], 2, 2, 0, read_pretrained(tmp_path / name))
    red, cat, blue, dog = learned.clusters[learned.vocabulary.numbers(titles.hashes)]
    assert red == blue != cat == dog


@pytest.mark.parametrize("content", ["not vectors at all\n", "2 2\ncat 1 0\n", "1 2\ncat 1\n"])
@pytest.mark.parametrize("name", ["vectors.txt", "vectors.bin"])
def test_an_unreadable_vector_file_is_named(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match=name):
        read_pretrained(tmp_path / name)


def test_skip_gram_puts_words_with_the_same_neighbours_in_one_cluster():
    dice = np.random.default_rng(0)
    topics = [[f"{topic}{number}" for number in range(100)] for topic in "abc"]
    titles = tokenize([" ".join(dice.choice(topics[row % 3], 8)) for row in range(1_500)])
    learned, again = (learn_word_vectors([titles], 16, 3, seed=0) for _ in range(2))
    numbers = learned.vocabulary.numbers(tokenize([" ".join(words) for words in topics]).hashes)
    clusters = learned.clusters[numbers].reshape(3, 100)
    assert sorted(map(set, clusters.tolist()), key=min) == [{0}, {1}, {2}]
    assert np.array_equal(learned.vectors, again.vectors)

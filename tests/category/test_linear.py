import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize

from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.term_training import learn_terms
from listing_tagger.featurizers.word_vector_training import learn_word_vectors
from listing_tagger.models.category.linear.expansion import expansion
from listing_tagger.models.category.linear.folding import fold, pack
from listing_tagger.models.category.linear.members import LinearMembers
from listing_tagger.models.category.linear.svm import fit_svms
from listing_tagger.models.category.shortlist import Shortlist


@pytest.mark.parametrize(
    "blocks", [{"gwbowv": 1.0}, {"title": 0.7, "spelling": 1.0, "pairs": 0.5, "tfidf": 1.0}]
)
def test_the_folded_form_scores_as_the_plain_formula_does(blocks):
    taught, unseen = Batch(sample_labels(200)), Batch(sample_labels(50, seed=5))
    learned = learn_terms(taught, 100_000, 200, 0.7)
    words = learn_word_vectors([taught.titles, taught.descriptions], 8, 4, seed=0)
    expand = expansion(blocks, learned, words)
    weights = np.random.default_rng(0).normal(size=(expand.shape[1], 7)).astype(np.float32)
    plain = (learned.matrix(unseen) @ expand).toarray() @ weights

    table = pack(
        [
            fold(
                expand,
                sparse.csr_array(weights),
                np.full(expand.shape[0], 7),
                np.zeros(expand.shape[0]),
            )
        ]
    )
    columns = np.arange(7, dtype=np.int32).reshape(7, 1, 1)
    members = LinearMembers(learned.terms, table, columns, np.zeros((7, 0), np.float32), ["one"])
    shortlist = members.score(unseen, Shortlist.blank(len(unseen), 7))

    assert np.abs(plain).max() > 2
    served = shortlist.scores[:, :, 0]
    assert served == pytest.approx(np.take_along_axis(plain, shortlist.paths, 1), abs=0.02)
    assert (np.diff(served) <= 0).all()


def test_folding_keeps_each_terms_largest_weights():
    weights = sparse.csr_array(np.array([[0.5, -3, 2, 0.01], [0.2, 0, 0.01, 0]], np.float32))
    folded = fold(
        sparse.eye_array(2, dtype=np.float32, format="csr"), weights, np.full(2, 2), np.full(2, 0.1)
    )
    assert folded.toarray() == pytest.approx(np.array([[0, -3, 2, 0], [0.2, 0, 0, 0]]))


def test_the_svm_reaches_the_optimum_that_a_general_optimiser_finds():
    generator = np.random.default_rng(0)
    features = sparse.random_array((300, 80), density=0.05, rng=generator, dtype=np.float32).tocsr()
    signs = np.where(features @ generator.normal(size=80) > 0.5, 1, -1).astype(np.int8)
    ours = fit_svms(features, sparse.csr_array(signs[None]), 0.5, 1.0).toarray()[:, 0]

    def objective(weights):
        slack = np.maximum(0, 1 - signs * (features @ weights - 1))
        return weights @ weights / 2 + 0.5 * slack @ slack

    assert objective(ours) == pytest.approx(minimize(objective, np.zeros(80)).fun, rel=0.01)

"""The category ensemble as it serves."""

import numpy as np

from listing_tagger.featurizers.batch import Batch
from listing_tagger.models.category.acceptance import Acceptance
from listing_tagger.models.category.few_labels.member import FewLabelMember
from listing_tagger.models.category.forests.members import ForestMembers
from listing_tagger.models.category.linear.members import LinearMembers
from listing_tagger.models.category.novelty import Novelty
from listing_tagger.models.category.ranker import Ranker, listing_context
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.category.similarity import SimilarityMember
from listing_tagger.models.predictions import CANDIDATE_COUNT, CategoryPredictions
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array, Part

Member = LinearMembers | ForestMembers | SimilarityMember | FewLabelMember
"""Each has `score(batch, shortlist)`, which returns the shortlist with its own scores added."""


class Stage(Part):
    """Two layers: a member scores the candidates, and a ranker turns scores into probabilities."""

    member: Member
    ranker: Ranker
    below_confidence: float = 1.0
    """A reranker is costly, so it reads only the listings that are less certain than this."""


class CategoryStack(Part):
    stages: list[Stage]
    """The first chooses the candidates. Any others are rerankers, which also read its scores."""
    shortlist_size: int
    acceptance: Acceptance
    novelty: Novelty | None = None
    """None where training could hide no category."""


class CategoryModel(Part):
    taxonomy: Taxonomy
    stack: CategoryStack | None
    """None for a model trained on grades alone, which abstains on everything."""

    def predict(self, batch: Batch) -> CategoryPredictions:
        if (stack := self.stack) is None:
            return abstentions(len(batch))
        first, *rerankers = stack.stages
        shortlist = first.member.score(batch, Shortlist.blank(len(batch), stack.shortlist_size))
        context = listing_context(batch, shortlist.unknown_word_rate)
        probabilities = first.ranker.probabilities(shortlist.scores, context)
        for stage in rerankers:
            rows = np.flatnonzero(is_unsure(shortlist, probabilities, stage.below_confidence))
            rescored = stage.member.score(batch.take(rows), shortlist.take(rows))
            probabilities[rows] = stage.ranker.probabilities(rescored.scores, context[rows])
        if stack.novelty:
            stack.novelty.adjust(shortlist.scores, context, probabilities)
        return stack.acceptance.predictions(shortlist, probabilities, self.taxonomy)


def is_unsure(shortlist: Shortlist, probabilities: Array, below_confidence: float) -> Array:
    return (probabilities.max(axis=1) < below_confidence) & shortlist.recognised


def abstentions(count: int) -> CategoryPredictions:
    return CategoryPredictions(
        candidates=np.full((count, CANDIDATE_COUNT), -1, np.int32),
        probabilities=np.zeros((count, CANDIDATE_COUNT), np.float32),
        accepted_depth=np.zeros(count, np.uint8),
        needs_review=np.ones(count, np.bool_),
        unknown_word_rate=np.zeros(count, np.float32),
    )

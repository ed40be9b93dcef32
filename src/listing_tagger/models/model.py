"""Both ensembles together: all that a worker loads."""

from msgspec import field

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.title.usage import Usage
from listing_tagger.models.category.model import CategoryModel
from listing_tagger.models.predictions import Predictions
from listing_tagger.models.quality.model import QualityModel
from listing_tagger.parts import Part


class Model(Part):
    category: CategoryModel
    quality: QualityModel
    usage: Usage = field(default_factory=Usage)

    def predict(self, batch: Batch) -> Predictions:
        category = self.category.predict(batch)
        clarity, conciseness = self.quality.predict(batch, category)
        return Predictions(category, clarity, conciseness, batch.title_lengths)

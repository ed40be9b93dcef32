"""The fastText and LightGBM peer as an MLServer runtime. Each listing is one JSON string."""

import msgspec
from mlserver import MLModel
from mlserver.types import InferenceRequest, InferenceResponse, ResponseOutput

from benchmarks.peers.job import Scorer


class Peer(MLModel):
    async def load(self) -> bool:
        self.scorer = Scorer(*self.settings.parameters.extra["files"])
        return True

    async def predict(self, payload: InferenceRequest) -> InferenceResponse:
        rows = list(map(msgspec.json.decode, payload.inputs[0].data))
        answers = [
            msgspec.json.encode(
                {"id": row["id"], "category": category, "quality": quality}
            ).decode()
            for row, (category, quality) in zip(rows, self.scorer.tag(rows), strict=True)
        ]
        output = ResponseOutput(name="tags", shape=[len(rows), 1], datatype="BYTES", data=answers)
        return InferenceResponse(model_name=self.name, outputs=[output])

"""The category paper's own ensemble: random forests over gwBoWV."""

"""The models that a layer can hold. Each gives rows × targets probabilities."""

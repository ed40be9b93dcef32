"""The models that a layer can hold. Each has `score(features)`: rows × targets probabilities."""

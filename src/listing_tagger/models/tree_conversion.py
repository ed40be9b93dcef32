"""Turns the trees that LightGBM, XGBoost and scikit-learn grow into a `Forest`."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from listing_tagger.models.trees import Forest
from listing_tagger.parts import Array


class Tree(NamedTuple):
    """Node 0 is the root, and a leaf's children are negative."""

    features: Array
    thresholds: Array
    left: Array
    right: Array
    values: Array


def from_lightgbm(booster: Any) -> Forest:
    """Predicts the raw score of a booster with one output and numerical splits."""
    blocks = booster.model_to_string().partition("end of trees")[0].split("\nTree=")[1:]
    return _join([_lightgbm_tree(block) for block in blocks])


def from_xgboost(booster: Any) -> Forest:
    """Predicts the margin of a booster with the objective `binary:logistic`."""
    learner = json.loads(booster.save_raw("json"))["learner"]
    base = float(learner["learner_model_param"]["base_score"].strip("[]"))
    no_node = np.array([-1])
    trees = [Tree(no_node, np.zeros(1), no_node, no_node, np.log([base / (1 - base)]))]
    for tree in learner["gradient_booster"]["model"]["trees"]:
        conditions = np.array(tree["split_conditions"], np.float32)
        # XGBoost sends a value equal to the threshold to the right.
        thresholds = np.nextafter(conditions, np.float32(-np.inf))
        left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
        trees.append(Tree(np.array(tree["split_indices"]), thresholds, left, right, conditions))
    return _join(trees)


def from_scikit_learn(forest: Any) -> Forest:
    """Predicts a regressor's value, or a classifier's probability of its last class.

    Nodes keep their numbers, tree after tree, so `Forest.leaves` indexes the concatenation of
    every `tree_.value`.
    """
    trees = [estimator.tree_ for estimator in forest.estimators_]
    splits = [(t.feature, t.threshold, t.children_left, t.children_right) for t in trees]
    values = [tree.value[:, 0, -1] / len(trees) for tree in trees]
    return _join([Tree(*split, value) for split, value in zip(splits, values, strict=True)])


def average(forests: Sequence[Forest]) -> Forest:
    """One forest that predicts the mean of several."""
    sizes = np.array([len(forest.values) for forest in forests])
    placed = list(zip(forests, (sizes.cumsum() - sizes).tolist(), strict=True))
    return _forest(
        np.concatenate([forest.features for forest in forests]),
        np.concatenate([forest.thresholds for forest in forests]),
        np.concatenate([forest.children + start for forest, start in placed]),
        np.concatenate([forest.values for forest in forests]) / len(forests),
        np.concatenate([forest.roots + start for forest, start in placed]),
    )


def _join(trees: Sequence[Tree]) -> Forest:
    sizes = np.array([len(tree.left) for tree in trees])
    roots = sizes.cumsum() - sizes
    features, thresholds, left, right, values = map(np.concatenate, zip(*trees, strict=True))
    is_leaf = left < 0
    children = np.column_stack([left, right]) + roots.repeat(sizes)[:, None]
    children[is_leaf] = np.flatnonzero(is_leaf)[:, None]
    return _forest(
        np.where(is_leaf, 0, features), _rounded_down(thresholds), children, values, roots
    )


def _forest(
    features: Array, thresholds: Array, children: Array, values: Array, roots: Array
) -> Forest:
    depths = np.zeros(len(roots), np.int64)
    level, trees = roots, np.arange(len(roots))
    while (splits := children[level, 0] != level).any():
        depths[trees[splits]] += 1
        level, trees = children[level[splits]].ravel(), trees[splits].repeat(2)
    return Forest(
        features.astype(np.uint32),
        thresholds,
        children.astype(np.uint32),
        values.astype(np.float32),
        roots[np.argsort(-depths, kind="stable")].astype(np.uint32),
        (depths > np.arange(depths.max())[:, None]).sum(axis=1).astype(np.uint32),
    )


def _rounded_down(thresholds: Array) -> Array:
    """The 32-bit thresholds that split 32-bit features exactly as the 64-bit ones do."""
    limit = np.finfo(np.float32).max
    nearest = thresholds.clip(-limit, limit).astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, -limit), nearest)


def _lightgbm_tree(block: str) -> Tree:
    fields = dict(line.split("=", 1) for line in block.splitlines() if "=" in line)

    def column(name: str, dtype: type) -> Array:
        return np.array(fields[name].split(), dtype)

    values = column("leaf_value", np.float64)
    split_count = len(values) - 1

    def children(name: str) -> Array:
        # LightGBM numbers splits and leaves apart, and writes leaf `n` as `~n`.
        numbers = column(name, np.int64)
        numbers = np.where(numbers < 0, split_count + ~numbers, numbers)
        return np.concatenate([numbers, np.full(len(values), -1)])

    return Tree(
        np.pad(column("split_feature", np.int64), (0, len(values))),
        np.pad(column("threshold", np.float64), (0, len(values))),
        children("left_child"),
        children("right_child"),
        np.pad(values, (split_count, 0)),
    )

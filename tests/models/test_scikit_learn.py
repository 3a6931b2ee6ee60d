"""Models that skl2onnx converted predict what scikit-learn does, on rows held out of training."""

import numpy as np
import pytest
from skl2onnx import to_onnx
from sklearn import datasets
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from agreement import BothBackEnds, relative_error

BOUND = 1e-6


def wines_with_gaps():
    wines = datasets.load_wine()
    rows = np.where(np.random.default_rng(0).random(wines.data.shape) < 0.05, np.nan, wines.data)
    return rows, wines.target_names[wines.target]


def train_and_run(estimator, rows, targets):
    """Returns the held-out rows, their targets, and the converted model's outputs on them."""
    train, test, train_targets, test_targets = train_test_split(
        rows.astype(np.float32), targets, random_state=0
    )
    model = to_onnx(estimator.fit(train, train_targets), train[:1])
    return test, test_targets, BothBackEnds(model.SerializeToString()).run(None, {"X": test})


CLASSIFIERS = {
    "pipeline": lambda: (
        make_pipeline(SimpleImputer(), StandardScaler(), PCA(6), LogisticRegression()),
        wines_with_gaps(),
    ),
    "forest": lambda: (
        RandomForestClassifier(25, min_samples_leaf=3, random_state=0),
        datasets.load_digits(return_X_y=True),
    ),
    "two-class forest": lambda: (
        RandomForestClassifier(25, min_samples_leaf=3, random_state=0),
        datasets.load_breast_cancer(return_X_y=True),
    ),
}


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_classifier_gives_scikit_learns_labels_and_probabilities(name, report):
    classifier, data = CLASSIFIERS[name]()
    rows, truth, (labels, maps) = train_and_run(classifier, *data)
    probabilities = np.array([[row[label] for label in classifier.classes_] for row in maps])
    error = relative_error(probabilities, classifier.predict_proba(rows).astype(np.float64))
    accuracy = np.mean(labels == truth)
    report(f"{name}: {error:.1e} from scikit-learn, right on {accuracy:.1%} of {len(rows)} rows")
    assert labels.tolist() == classifier.predict(rows).tolist()
    assert error <= BOUND
    assert accuracy > 0.9


def test_a_regression_forest_gives_scikit_learns_values(report):
    forest = RandomForestRegressor(25, max_depth=8, random_state=0)
    rows, _, (values,) = train_and_run(forest, *datasets.load_diabetes(return_X_y=True))
    error = relative_error(values.ravel().astype(np.float64), forest.predict(rows))
    report(f"regression forest: {error:.1e} from scikit-learn")
    assert error <= BOUND

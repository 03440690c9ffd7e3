"""The probe's solvers agree with scikit-learn's, and its choice of L2 is as good."""

import importlib.util
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.preprocessing import StandardScaler

spec = importlib.util.spec_from_file_location("probe_bench", Path(__file__).parents[2] / "bench/probe.py")
bench = sys.modules["probe_bench"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(bench)


def ours(problem, l2, **options):
    return bench.fit_vit22(str(Path(os.environ["VIT22_BUILD"]) / "probe_driver"), problem, l2, 1, **options)


def uneven_problem(rows, width):
    """Five classes, of which the first has three times the others' rows."""
    problem = bench.make_problem(rows, 0, width, 7)
    problem.labels[problem.labels >= 5] = 0
    return problem


def assert_same_head(fit, model, problem, tolerance):
    """Compared on standardised features. Adding one number to every class's bias changes nothing."""
    x = problem.features.astype(np.float64)
    weight, bias = fit.weight * x.std(axis=0), fit.bias + fit.weight @ x.mean(axis=0)
    assert np.abs(weight - model.coef_).max() <= tolerance * np.abs(model.coef_).max()
    assert np.ptp(bias - model.intercept_) <= tolerance * np.abs(model.intercept_).max()


def standardised(problem):
    return StandardScaler().fit_transform(problem.features.astype(np.float64))


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize(("rows", "width", "l2"), [(2000, 48, 1e-3), (2000, 48, 0.3), (70, 120, 0.03)])
def test_logistic_regression_has_the_same_weights(rows, width, l2, balanced):
    problem = uneven_problem(rows, width)
    model = LogisticRegression(C=1 / (l2 * rows), tol=1e-10, max_iter=10000)
    model.set_params(class_weight="balanced" if balanced else None).fit(standardised(problem), problem.labels)
    assert_same_head(ours(problem, l2, balanced=balanced), model, problem, 1e-2)


@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize(("rows", "width", "l2"), [(500, 48, 0.02), (35, 120, 0.02), (35, 120, 5), (49, 49, 0.5)])
def test_ridge_regression_has_the_same_weights(rows, width, l2, balanced):
    problem = uneven_problem(rows, width)
    model = RidgeClassifier(alpha=l2 * rows, class_weight="balanced" if balanced else None)
    model.fit(standardised(problem), problem.labels)
    assert_same_head(ours(problem, l2, solver="ridge", balanced=balanced), model, problem, 1e-3)


def digits():
    x, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    return bench.Problem(x[order].astype(np.float32), y[order].astype(np.int64), 700)


PROBLEMS = {
    "digits": digits,
    "many rows": lambda: bench.make_problem(2000, 10000, 48, 10),
    "few rows": lambda: bench.make_problem(150, 10000, 200, 10),
    "two classes": lambda: bench.make_problem(600, 10000, 48, 2),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_tuned_accuracy_is_within_half_a_point(name):
    problem = PROBLEMS[name]()
    want = bench.accuracy(problem, bench.fit_sklearn(problem, 0, 1))
    assert 2 / (problem.classes + 1) < want < 1
    assert bench.accuracy(problem, ours(problem, 0)) >= want - 0.005

"""GrowingNeuralGas among scikit-learn's tools, and in files."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from engine import EngineError, GrowingNeuralGas
from support import cut_short

X, Y = make_moons(2000, noise=0.04, random_state=0)
MODES = ["batch", "online"]


def test_it_is_a_step_of_a_searched_pipeline():
    pipeline = make_pipeline(StandardScaler(), GrowingNeuralGas(random_state=0), LogisticRegression())
    search = GridSearchCV(pipeline, {"growingneuralgas__max_nodes": [1, 20]}, cv=3).fit(X, Y)
    assert search.best_params_ == {"growingneuralgas__max_nodes": 20}
    assert search.score(X, Y) > 0.99


def test_it_ends_a_pipeline_and_its_parts_are_clusters():
    pipeline = make_pipeline(StandardScaler(), GrowingNeuralGas(40, np.random.RandomState(0))).fit(X)
    gas = pipeline[-1]
    np.testing.assert_array_equal(pipeline.transform(X).argmin(axis=1), pipeline.predict(X))
    assert (gas.n_components_, adjusted_rand_score(Y, gas.predict_component(pipeline[0].transform(X)))) == (2, 1)
    assert pipeline.score(X) == pytest.approx(-len(X) * gas.error_**2, rel=1e-3)
    np.testing.assert_array_equal(gas.labels_, pipeline.predict(X))
    assert not hasattr(clone(gas), "nodes_")
    with pytest.raises(EngineError, match="no setting nodes"):
        gas.set_params(nodes=3)


@pytest.mark.parametrize("mode", MODES)
def test_a_saved_or_pickled_gas_goes_on_as_the_first_would(tmp_path, mode):
    gas = GrowingNeuralGas(np.int64(30), 0, mode).fit(X)
    gas.save(tmp_path / "gas")
    twins = GrowingNeuralGas.load(tmp_path / "gas"), pickle.loads(pickle.dumps(gas))
    answers = [(each.predict(X), each.edges_, each.partial_fit(X[:100] + 0.3).nodes_) for each in (gas, *twins)]
    np.testing.assert_equal(answers[1:], answers[:1] * 2)
    cut_short(tmp_path / "gas")
    with pytest.raises(EngineError, match="damaged"):
        GrowingNeuralGas.load(tmp_path / "gas")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    "rows", [X[:1], X[:1].repeat(50, 0), X[:5], X[:5].repeat(9, 0)], ids=["one", "same", "few", "repeats"]
)
def test_few_and_repeated_rows_have_an_answer(mode, rows):
    gas, distinct = GrowingNeuralGas(20, 0, mode).fit(rows), len(np.unique(rows, axis=0))
    assert len(gas.nodes_) == distinct if mode == "batch" else 2 <= len(gas.nodes_) <= max(len(rows), 2)
    assert gas.transform(rows).min(axis=1).max() < (1e-6 if mode == "batch" else 0.5)
    assert len(gas.predict_component(rows)) == len(rows)


def test_nan_and_an_unfitted_gas_are_refused():
    with pytest.raises(ValueError, match="row 1"):
        GrowingNeuralGas().fit([[0, 0], [np.nan, 0]])
    with pytest.raises(ValueError, match="fit first"):
        GrowingNeuralGas().transform(X)

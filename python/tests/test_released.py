"""Programs and pickles from the released package keep working. `released/` has the record."""

import importlib
import json
import pickle
import pkgutil

import pytest
from released import record
from scipy import sparse
from sklearn import neighbors
from sklearn.exceptions import EfficiencyWarning

RELEASED = json.loads(record.INTERFACE.read_text())
PICKLES = pickle.loads(record.ESTIMATORS.read_bytes())


def test_every_name_is_still_public():
    for path in RELEASED["names"]:
        pkgutil.resolve_name(path)
        owner, _, name = path.rpartition(".")
        if owner in record.MODULES:
            assert name in importlib.import_module(owner).__all__


def by_position(parameters):
    return [name for name, kind in parameters.items() if kind.startswith("POSITIONAL")]


@pytest.mark.parametrize("path", RELEASED["signatures"])
def test_a_signature_has_only_gained_optional_parameters(path):
    then, now = RELEASED["signatures"][path], record.parameters(pkgutil.resolve_name(path))
    assert {name: now.get(name) for name in then} == then
    assert by_position(now)[: len(by_position(then))] == by_position(then)
    for name in now.keys() - then.keys():
        assert " = " in now[name] or now[name].startswith("VAR_"), f"{name} is new and required"


def test_results_keep_their_fields_types_and_order():
    now = record.results()
    assert {name: now.get(name) for name in RELEASED["results"]} == RELEASED["results"]


@pytest.mark.parametrize(("mistake", "exception"), RELEASED["exceptions"].items())
def test_the_same_except_clause_catches_a_mistake(mistake, exception):
    assert exception in record.raised_by(record.MISTAKES[mistake])


@pytest.mark.parametrize("case", range(len(PICKLES)))
def test_pickles_load_and_answer_the_same(case):
    unfitted, fitted, columns, expected = PICKLES[case]
    points, queries = (record.as_input(x, columns) for x in (record.ROWS, record.ROWS[:2] + 0.5))
    loaded = pickle.loads(fitted)
    saved_again = pickle.loads(pickle.dumps(loaded))
    for estimator in (loaded, saved_again, pickle.loads(unfitted).fit(points)):
        found = record.answers(estimator, queries)
        assert {name: found.get(name) for name in expected} == expected


@pytest.mark.filterwarnings("ignore:X .*feature names")
@pytest.mark.parametrize("case", range(len(PICKLES)))
def test_a_pickle_loads_with_all_that_a_new_fit_has(case):
    _, fitted, columns, _ = PICKLES[case]
    loaded = pickle.loads(fitted)
    new = type(loaded)(**loaded.get_params()).fit(record.as_input(record.ROWS, columns))
    assert vars(loaded).keys() == vars(new).keys()
    options = {"metric": loaded.metric, "p": loaded.p, "include_self": True}
    graph = neighbors.kneighbors_graph(loaded, 2, **options)
    assert (graph != new.kneighbors_graph(record.ROWS)).nnz == 0
    if loaded.metric != "jaccard":
        with pytest.warns(EfficiencyWarning, match="sparse queries"):
            assert (graph != loaded.kneighbors_graph(sparse.csr_array(record.ROWS))).nnz == 0

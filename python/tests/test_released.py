"""Programs, pickles and files from the released package keep working. `released/` has the record."""

import importlib
import json
import pickle
import pkgutil

import pytest
from released import record, stored
from scipy import sparse
from sklearn import neighbors
from sklearn.exceptions import EfficiencyWarning

import clknn
from clknn import faiss

RELEASED = json.loads(record.INTERFACE.read_text())
PICKLES = pickle.loads(stored.ESTIMATORS.read_bytes())
OBJECTS = pickle.loads(stored.OBJECTS.read_bytes())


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


def without_additions(found, expected):
    if not (isinstance(found, dict) and isinstance(expected, dict)):
        return found
    return {name: without_additions(found.get(name), each) for name, each in expected.items()}


def assert_answers(held, expected):
    assert without_additions(stored.answers(held), expected) == expected


@pytest.mark.filterwarnings("ignore:X .*feature names, but LocalOutlierFactor")
@pytest.mark.parametrize("name", OBJECTS)
def test_a_pickle_of_each_class_loads_and_answers_the_same(name):
    pickled, expected = OBJECTS[name]
    assert_answers(pickle.loads(pickled), expected)
    assert_answers(pickle.loads(pickle.dumps(pickle.loads(pickled))), expected)


@pytest.mark.parametrize("dtype", stored.DTYPES)
def test_a_saved_collection_opens(dtype):
    collection = clknn.Collection.load(stored.FILES / f"{dtype}.clknn", device="host")
    assert (collection.dtype, collection.metric) == (dtype, "manhattan")
    assert_answers(collection, OBJECTS["Collection"][1])


@pytest.mark.parametrize("name", [*stored.FLAT, "IndexIDMap"])
def test_a_written_index_opens_as_its_own_class(name):
    index = faiss.read_index(stored.FILES / f"{name}.clknn", device="host")
    assert_answers(index, OBJECTS[name][1])


@pytest.mark.parametrize("case", range(len(PICKLES)))
def test_older_estimators_load_and_answer_the_same(case):
    unfitted, fitted, columns, expected = PICKLES[case]
    loaded, points = pickle.loads(fitted), stored.as_input(stored.ROWS, columns)
    saved_again = pickle.loads(pickle.dumps(loaded))
    for estimator in (loaded, saved_again, pickle.loads(unfitted).fit(points)):
        assert_answers(estimator, expected)


@pytest.mark.filterwarnings("ignore:X .*feature names")
@pytest.mark.parametrize("case", range(len(PICKLES)))
def test_a_pickle_loads_with_all_that_a_new_fit_has(case):
    _, fitted, columns, _ = PICKLES[case]
    loaded = pickle.loads(fitted)
    new = type(loaded)(**loaded.get_params()).fit(stored.as_input(stored.ROWS, columns))
    assert vars(loaded).keys() == vars(new).keys()
    options = {"metric": loaded.metric, "p": loaded.p, "include_self": True}
    graph = neighbors.kneighbors_graph(loaded, 2, **options)
    assert (graph != new.kneighbors_graph(stored.ROWS)).nnz == 0
    if loaded.metric != "jaccard":
        with pytest.warns(EfficiencyWarning, match="sparse queries"):
            assert (graph != loaded.kneighbors_graph(sparse.csr_array(stored.ROWS))).nnz == 0

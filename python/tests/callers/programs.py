"""Programs that use Faiss or torch_cluster through another library. None of them names clknn.

    python programs.py PROGRAM FOLDER [MODULE STAND-IN]

A program yields its results, which go to `FOLDER/results.pickle`. The run on the stand-in also
loads what the run on the real module has saved in `FOLDER/../real`.
"""

import importlib
import pickle
import sys
from pathlib import Path

import numpy as np

D = 16


def vectors(count, seed):
    return np.random.default_rng(seed).normal(size=(count, D)).astype(np.float32)


def langchain(folders):
    from langchain_community.vectorstores import FAISS
    from langchain_community.vectorstores.utils import DistanceStrategy
    from langchain_core.embeddings import Embeddings

    class Numbered(Embeddings):
        def embed_query(self, text):
            return vectors(1, int(text))[0].tolist()

        def embed_documents(self, texts):
            return list(map(self.embed_query, texts))

    def documents(first, last):
        texts = list(map(str, range(first, last)))
        return {"texts": texts, "ids": texts, "metadatas": [{"odd": int(t) % 2} for t in texts]}

    def answers(store):
        query = Numbered().embed_query("9999")
        for found in (
            store.similarity_search_with_score("9999", k=5),
            store.similarity_search_with_score("7", k=500),
            store.similarity_search_with_score("9999", k=4, filter={"odd": 1}),
            store.max_marginal_relevance_search_with_score_by_vector(query, k=4),
        ):
            yield np.array([int(document.page_content) for document, _ in found])
            yield np.array([score for _, score in found])

    products = {"distance_strategy": DistanceStrategy.MAX_INNER_PRODUCT}
    trusting = {"allow_dangerous_deserialization": True}
    for nth, options in enumerate([{}, {"normalize_L2": True}, products]):
        store = FAISS.from_texts(embedding=Numbered(), **documents(0, 300), **options)
        yield from answers(store)
        store.delete(["0", "7", "299", "150"])
        store.add_texts(**documents(300, 340))
        store.merge_from(FAISS.from_texts(embedding=Numbered(), **documents(400, 420), **options))
        yield from answers(store)
        store.save_local(folders[0], str(nth))
        loaded = [FAISS.load_local(f, Numbered(), str(nth), **trusting, **options) for f in folders]
        stored = store.serialize_to_bytes()
        loaded.append(FAISS.deserialize_from_bytes(stored, Numbered(), **trusting, **options))
        for each in loaded:
            each.delete(["12", "410"])
            yield from answers(each)


def llama_index(folders):
    import faiss
    from llama_index.core.schema import TextNode
    from llama_index.core.vector_stores.types import VectorStoreQuery
    from llama_index.vector_stores.faiss import FaissMapVectorStore, FaissVectorStore

    def nodes(first, last):
        rows = enumerate(vectors(last - first, first).tolist(), first)
        return [TextNode(id_=str(number), text="", embedding=row) for number, row in rows]

    def answers(store):
        for k, query in zip((3, 500), vectors(2, 9999).tolist(), strict=True):
            found = store.query(VectorStoreQuery(query_embedding=query, similarity_top_k=k))
            yield np.array(list(map(int, found.ids)))
            yield np.array(found.similarities)

    stores = [
        FaissVectorStore(faiss.IndexFlatL2(D)),
        FaissVectorStore(faiss.index_factory(D, "Flat", faiss.METRIC_INNER_PRODUCT)),
        FaissMapVectorStore(faiss.IndexIDMap2(faiss.IndexFlatL2(D))),
        FaissMapVectorStore(faiss.IndexIDMap(faiss.IndexFlatIP(D))),
    ]
    for nth, store in enumerate(stores):
        store.add(nodes(0, 300))
        yield from answers(store)
        if isinstance(store, FaissMapVectorStore):
            store.delete("7")
            store.delete_nodes(["0", "150"])
        # A map takes its number of rows for the next id, so after a removal its ids repeat.
        store.add(nodes(300, 320))
        yield from answers(store)
        store.persist(str(folders[0] / str(nth) / "index"))
        for folder in folders:
            loaded = type(store).from_persist_path(str(folder / str(nth) / "index"))
            loaded.add(nodes(400, 405))
            yield from answers(loaded)


def metric_learning(folders):
    import faiss
    import torch
    from pytorch_metric_learning.utils.accuracy_calculator import AccuracyCalculator
    from pytorch_metric_learning.utils.inference import FaissKNN, InferenceModel

    labels = torch.arange(400) % 8
    points = torch.from_numpy(vectors(400, 0) + vectors(8, 1)[labels] / 2)
    split = points[:100], labels[:100], points[100:], labels[100:]
    products = FaissKNN(index_init_fn=faiss.IndexFlatIP)
    for options in [
        {},
        {"k": "max_bin_count", "avg_of_avgs": True},
        {"k": 5, "knn_func": products},
    ]:
        calculator = AccuracyCalculator(exclude=("NMI", "AMI"), **options)
        for scores in calculator.get_accuracy(points, labels), calculator.get_accuracy(*split):
            yield np.array([scores[name] for name in sorted(scores)])

    model = InferenceModel(torch.nn.Identity(), data_device="cpu")
    model.train_knn(points[:300])
    model.add_to_knn(points[300:])
    yield from (part.numpy() for part in model.get_nearest_neighbors(points[:9], 6))
    model.save_knn_func(str(folders[0] / "index"))
    for folder in folders:
        model.load_knn_func(str(folder / "index"))
        yield from (part.numpy() for part in model.get_nearest_neighbors(points[9:20], 6))


def geometric_indexes(_):
    import torch
    from torch_geometric.nn import L2KNNIndex, MIPSKNNIndex

    points, queries = torch.from_numpy(vectors(300, 0)), torch.from_numpy(vectors(9, 1))
    for index in L2KNNIndex(points[:200]), MIPSKNNIndex(points[:200]):
        index.add(points[200:])
        links = torch.stack([torch.arange(9), index.search(queries, 1).index[:, 0]])
        yield from (part.numpy() for part in index.search(queries, 5, exclude_links=links))
        yield index.get_emb().numpy()


def geometric(_):
    import torch
    from torch_geometric import nn, transforms
    from torch_geometric.data import Data

    def as_set(edges):
        """torch_cluster gives the edges within a radius in the order in which it meets them."""
        return edges.numpy()[:, np.lexsort(edges.numpy())]

    torch.manual_seed(0)
    x, y = torch.rand(300, 3), torch.rand(90, 3)
    batch_x = torch.tensor([0, 1, 3, 4]).repeat_interleave(torch.tensor([150, 4, 100, 46]))
    batch_y = torch.tensor([0, 1, 3]).repeat_interleave(30)
    # Whole numbers put many pairs at exactly the radius.
    lattice, no_cap = torch.randint(8, (200, 2)).float(), {"max_num_neighbors": 1000}
    for own, other in (None, None), (batch_x, batch_y):
        yield nn.knn(x, y, 6, own, other).numpy()
        yield as_set(nn.radius(x, y, 0.3, own, other, **no_cap))
        yield as_set(nn.radius(x, y, 0.1, own, other, batch_size=None if own is None else 5))
        for loop, flow in (False, "source_to_target"), (True, "target_to_source"):
            yield nn.knn_graph(x, 6, own, loop, flow).numpy()
            yield as_set(nn.radius_graph(x, 0.3, own, loop, flow=flow, **no_cap))
    yield as_set(nn.radius(lattice, lattice[:50], 5, **no_cap))
    yield as_set(nn.radius_graph(lattice, 2, **no_cap))
    yield transforms.KNNGraph(5, force_undirected=True)(Data(pos=x)).edge_index.numpy()
    yield as_set(transforms.RadiusGraph(0.15)(Data(pos=x)).edge_index)

    edge_conv = nn.DynamicEdgeConv(torch.nn.Linear(6, 4), 5)
    yield edge_conv((x, y), (batch_x, batch_y)).detach().numpy()
    yield nn.GravNetConv(3, 4, 3, 5, 6)(x, batch_x).detach().numpy()
    yield nn.XConv(3, 4, 3, 4, 4)(x, x, batch_x).detach().numpy()


def main(program, folder, module=None, stand_in=None):
    if module:
        sys.modules[module] = importlib.import_module(stand_in)
    folder = Path(folder)
    folder.mkdir()
    results = list(globals()[program]([folder, folder.with_name("real")]))
    modules = {getattr(each, "__name__", None) for each in list(sys.modules.values())}
    (folder / "results.pickle").write_bytes(pickle.dumps((results, modules)))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The names of the metrics, where Python knows more than the engine does."""

ON_BITS = ("hamming", "jaccard")
OTHER_NAMES = {"l2": "euclidean", "ip": "dot", "angular": "cosine", "cityblock": "manhattan"}


def metric_named(name: str) -> str:
    """The engine's name for a metric that other libraries may call otherwise."""
    if not isinstance(name, str):
        raise TypeError(f"the metric must be a name, not {type(name).__name__}")
    return OTHER_NAMES.get(name.lower(), name.lower())

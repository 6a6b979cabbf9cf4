"""Faiss's flat indexes, with clknn's exact search under them. Faiss itself is not needed.

>>> import clknn.faiss as faiss
>>> index = faiss.IndexFlatL2(2)
>>> index.add([[0, 0], [3, 4]])
>>> distances, ids = index.search([[3, 3]], 2)
>>> distances.tolist(), ids.tolist()
([[1.0, 18.0]], [[1, 0]])

For a library that imports Faiss itself, first set `sys.modules["faiss"] = clknn.faiss`.
"""

from clknn.faiss import _factories, _files, _functions, _gpus, _indexes, _kinds, _selectors
from clknn.faiss._factories import *
from clknn.faiss._files import *
from clknn.faiss._functions import *
from clknn.faiss._gpus import *
from clknn.faiss._indexes import *
from clknn.faiss._kinds import *
from clknn.faiss._kinds import Kind  # noqa: F401 - released pickles look for it here.
from clknn.faiss._refused import refusing_class as __getattr__  # noqa: F401
from clknn.faiss._rows import Rows
from clknn.faiss._selectors import *

__version__ = "1.16.1"
"""The release of Faiss whose interface this follows. Some libraries check it."""

__all__ = []
__all__ += _factories.__all__
__all__ += _files.__all__
__all__ += _functions.__all__
__all__ += _gpus.__all__
__all__ += _indexes.__all__
__all__ += _kinds.__all__
__all__ += _selectors.__all__

# Pickles name a class by its module, and should outlast the files of this package.
for _public in [Rows, *filter(callable, map(vars().get, __all__))]:
    _public.__module__ = __name__

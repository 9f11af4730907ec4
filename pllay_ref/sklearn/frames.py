"""A data frame's index, carried through the steps that give `Diagrams`.

With `set_output(transform="pandas")`, `ColumnTransformer` and `FeatureUnion` join their parts by
index. Rows that had lost theirs would be joined to those of other samples.
"""

import sys
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ..diagrams import Diagrams


@dataclass(frozen=True, eq=False, repr=False)
class IndexedDiagrams(Diagrams):
    """`Diagrams` with the pandas index of their first axis."""

    index: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return IndexedDiagrams, tuple(getattr(self, field.name) for field in fields(self))

    def __getitem__(self, key: Any) -> Diagrams:
        picked, index = super().__getitem__(key), None
        if self.index is not None and picked.shape and picked.size:
            rows = np.broadcast_to(np.indices(self.shape, sparse=True)[0], self.shape)[key]
            index = self.index[rows.reshape(len(rows), -1)[:, 0]]
        return replace(picked, index=index)  # type: ignore[call-arg]


def with_index_of(X: Any, output: Any) -> Any:
    """A transformer's `output` for `X`, with the index of `X` if both can hold one."""
    pandas = sys.modules.get("pandas")  # Without it, there is no index.
    if pandas is None or not isinstance(X, pandas.DataFrame | pandas.Series | IndexedDiagrams):
        return output
    if isinstance(output, Diagrams):
        columns = {field.name: getattr(output, field.name) for field in fields(Diagrams)}
        return IndexedDiagrams(**columns, index=X.index)
    if isinstance(output, pandas.DataFrame) and X.index is not None:
        output.index = X.index
    return output

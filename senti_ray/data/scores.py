"""The classifier's score for every reply and labelled text, computed once."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import pyarrow as pa

from senti_ray.data.corpus import Corpus, read_table, to_parquet, word_lists
from senti_ray.store import Artifact, Product

_CHUNK_ROWS = 50_000


def build_scores(corpus: Corpus, score: Callable[[list[list[str]]], list[float]]) -> Product:
    def scores_of(table: pa.Table, column: str) -> pa.Table:
        chunks = (table.slice(start, _CHUNK_ROWS) for start in range(0, len(table), _CHUNK_ROWS))
        values = [value for chunk in chunks for value in score(word_lists(chunk, column))]
        return pa.table({"score": pa.array(values, pa.float32())})

    tables = {
        "pairs": scores_of(corpus.pairs, "response_words"),
        "labelled": scores_of(corpus.labelled, "words"),
    }
    tenths = np.histogram(tables["pairs"]["score"].to_numpy(), 10, (0, 1))[0]
    files = {f"{name}.parquet": to_parquet(table) for name, table in tables.items()}
    return Product(files, {"replies_per_tenth": tenths.tolist()})


def scored(table: pa.Table, scores: Artifact, name: Literal["pairs", "labelled"]) -> pa.Table:
    """One of the corpus's whole tables, with a `score` column."""
    return table.append_column("score", read_table(scores, f"{name}.parquet")["score"])

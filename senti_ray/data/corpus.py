"""A stored corpus: its tables, and the rows of each split and fold."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from senti_ray.store import Artifact
from senti_ray.text.lexicon import Lexicon
from senti_ray.text.vocabulary import Vocabulary

_TEXT, _IDS = pa.string(), pa.list_(pa.int32())

# `split` is train, valid or test. `fold` says which side may train on a row: reward or judge for
# pairs (generators use both), steering or judge for labelled texts. `words` are joined by spaces.
PAIRS = pa.schema(
    {
        "post": _TEXT,
        "response": _TEXT,
        "context": pa.list_(_TEXT),
        "post_words": _TEXT,
        "response_words": _TEXT,
        "post_ids": _IDS,
        "response_ids": _IDS,
        "split": _TEXT,
        "fold": _TEXT,
    }
)
LABELLED = pa.schema(
    {
        "text": _TEXT,
        "label": pa.float32(),
        "words": _TEXT,
        "ids": _IDS,
        "split": _TEXT,
        "fold": _TEXT,
    }
)


def to_parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd")
    return bytes(sink.getvalue())


def read_table(artifact: Artifact, name: str) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(artifact.read(name))).read()


def select(table: pa.Table, **values: str | None) -> pa.Table:
    """The rows whose columns have these values. None matches anything."""
    for column, value in values.items():
        if value is not None:
            table = table.filter(pc.equal(table[column], value))
    return table


def word_lists(table: pa.Table, column: str) -> list[list[str]]:
    return [line.split() for line in table[column].to_pylist()]


def sample(table: pa.Table, size: int, seed: int = 0) -> pa.Table:
    return table.take(np.random.default_rng(seed).permutation(len(table))[:size])


class Corpus:
    def __init__(self, artifact: Artifact) -> None:
        self.artifact = artifact

    @cached_property
    def pairs(self) -> pa.Table:
        return read_table(self.artifact, "pairs.parquet")

    def pairs_for(self, fold: str | None) -> pa.Table:
        """The training pairs of one fold, or of both, with all the validation pairs."""
        train = select(self.pairs, split="train", fold=fold)
        return pa.concat_tables([train, select(self.pairs, split="valid")])

    @cached_property
    def labelled(self) -> pa.Table:
        return read_table(self.artifact, "labelled.parquet")

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(**self.artifact.read_json("vocabulary.json"))

    @cached_property
    def lexicon(self) -> Lexicon:
        """The user's lexicon; empty if they gave none."""
        return dict(self.artifact.read_json("lexicon.json"))

    @property
    def max_reply_tokens(self) -> int:
        return int(self.artifact.origin.settings["max_reply_tokens"])

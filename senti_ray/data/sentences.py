"""Single sentences, from replies and labelled texts, for the models that read no post."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from senti_ray.data.corpus import Corpus, select
from senti_ray.data.scores import scored
from senti_ray.store import Artifact


def sentences(corpus: Corpus, scores: Artifact, fold: str | None = None) -> pa.Table:
    """The replies in `fold` and the steering side's labelled texts, as `ids`, `split` and `score`.

    The score is the classifier's, or 0.5 where a label contradicts it.
    """
    pairs = scored(corpus.pairs, scores, "pairs")
    labelled = scored(corpus.labelled, scores, "labelled")
    score, label = labelled["score"].to_numpy(), labelled["label"].to_numpy()
    agreed = np.where((score - 0.5) * (label - 0.5) > 0, score, np.float32(0.5))
    labelled = labelled.drop_columns("score").append_column("score", pa.array(agreed))
    columns = ["ids", "split", "score"]
    replies = select(pairs, fold=fold).rename_columns({"response_ids": "ids"})
    both = pa.concat_tables(t.select(columns) for t in (replies, select(labelled, fold="steering")))
    fits = pc.less_equal(pc.list_value_length(both["ids"]), corpus.max_reply_tokens)
    return both.filter(pc.and_(fits, pc.not_equal(both["split"], "test")))

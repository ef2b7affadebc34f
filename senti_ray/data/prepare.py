"""Build the corpus from the users' files: a vocabulary, and tables of encoded rows."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import AfterValidator, Field, PositiveInt

from senti_ray.data.cleaning import Cleaner
from senti_ray.data.corpus import LABELLED, PAIRS, select, to_parquet
from senti_ray.data.corpus_language import corpus_language
from senti_ray.data.formats.word_files import dictionary_words
from senti_ray.data.poles import Pairing, in_triples
from senti_ray.data.readers import CHUNK_ROWS, Reading, Source
from senti_ray.data.sources import DataFile
from senti_ray.data.stand_in_labels import ScoreTexts, labelled_by_lexicon, labelled_by_scorer
from senti_ray.data.synthetic import synthetic_sources
from senti_ray.errors import SentiRayError
from senti_ray.store import Product, to_json
from senti_ray.text.files import read_text, split_lines
from senti_ray.text.foreign import has_other_languages
from senti_ray.text.language import Language
from senti_ray.text.lexicon import Lexicon, build_lexicon
from senti_ray.text.terms import Terms, as_term
from senti_ray.text.tokens import Unit
from senti_ray.text.vocabulary import Vocabulary

MIN_PAIRS = 50
MIN_LABELLED = 10  # of each polarity
_LANGUAGE_SAMPLE = 2000
_FORM_SAMPLE = 100_000


class CorpusConfig(Reading):
    language: Language | None = None  # told from the data; picks the built-in corpus
    unit: Unit = "word"
    vocabulary_size: int = Field(10_000, ge=50)
    min_count: PositiveInt = 2
    max_post_tokens: PositiveInt = 40
    max_reply_tokens: PositiveInt = 24
    valid_share: float = Field(0.03, gt=0, le=0.3)
    test_share: float = Field(0.05, gt=0, le=0.3)
    user_dictionary: Annotated[str, AfterValidator(os.path.abspath)] | None = None
    triples: Pairing | None = None  # set, every model and the test posts have only those


def _spread(column: pa.ChunkedArray, count: int) -> list[str]:
    """At most `count` texts, evenly spaced."""
    return column.take(np.arange(0, len(column), 1 + len(column) // count)).to_pylist()


def _texts(source: Source) -> list[str]:
    return _spread(
        source.table["response" if source.kind == "dialogues" else "text"], _LANGUAGE_SAMPLE
    )


def _lines(column: pa.ChunkedArray | pa.Array) -> Iterable[list[str]]:
    starts = range(0, len(column), CHUNK_ROWS)
    return (line.split() for at in starts for line in column[at : at + CHUNK_ROWS].to_pylist())


def _vocabulary(
    pairs: pa.Table, labelled: pa.Table, language: Language, config: CorpusConfig, lexicon: Lexicon
) -> Vocabulary:
    path = config.user_dictionary
    entries = dictionary_words(split_lines(read_text(path, config.encoding))) if path else []
    terms = sorted(set(filter(None, map(as_term, entries))))
    training = pc.equal(pairs["split"], "train")
    labelled = select(labelled, fold="steering", split="train")
    sides = (pairs[side].filter(training).chunks for side in ("post_words", "response_words"))
    distinct = pa.chunked_array(list(chain.from_iterable(sides)), pa.string()).unique()
    lines = chain(_lines(distinct), _lines(labelled["words"]))
    vocabulary = Vocabulary.build(
        Counter(chain.from_iterable(map(Terms(terms).regroup, lines))),
        language,
        size=config.vocabulary_size,
        min_count=config.min_count,
        unit=config.unit,
        favoured={*lexicon, *terms},
    )
    vocabulary = replace(vocabulary, terms=[term for term in terms if term in vocabulary.ids])
    voice = pairs["response"].filter(training) if len(pairs) else labelled["text"]
    return vocabulary.with_forms_from(_spread(voice, _FORM_SAMPLE))


def token_ids(column: pa.ChunkedArray, vocabulary: Vocabulary) -> pa.Array:
    return pa.array(map(vocabulary.encode_words, _lines(column)), pa.list_(pa.int32()))


def _encoded(
    pairs: pa.Table, source: Source, vocabulary: Vocabulary, config: CorpusConfig, lexicon: Lexicon
) -> pa.Table:
    """Overlong pairs are left out, since cutting a reply short would teach false endings."""
    for side, name in (("response", "reply"), ("post", "post")):
        ids, limit = token_ids(pairs[f"{side}_words"], vocabulary), f"max_{name}_tokens"
        fits = pc.less_equal(ids.value_lengths(), getattr(config, limit))
        source.skipped.update({f"{name} longer than corpus.{limit}": fits.false_count})
        pairs = pairs.append_column(f"{side}_ids", ids).filter(fits)
    if config.triples:
        before, pairs = len(pairs), in_triples(pairs, lexicon, config.triples)
        source.skipped.update({"in no triple (corpus.triples)": before - len(pairs)})
    return pairs.select(PAIRS.names)


def _labelled_replies(source: Source) -> Source:
    table = source.table.select(["response", "label"]).rename_columns(["text", "label"])
    return Source(f"{source.name} (labels)", "sentiment", table.drop_null())


def _counts(column: pa.ChunkedArray) -> dict[str, int]:
    return {entry["values"]: entry["counts"] for entry in column.value_counts().to_pylist()}


def _require_pairs(pairs: pa.Table, sources: Sequence[Source]) -> None:
    splits = _counts(pairs["split"])
    if splits.get("train", 0) < MIN_PAIRS or len(splits) < 3:
        dropped = sum((source.skipped for source in sources), Counter[str]()).most_common(1)
        why = "".join(f" ({count:,} were left out for: {reason})" for reason, count in dropped)
        raise SentiRayError(
            f"too little data: {len(pairs)} usable dialogue pairs{why}; give at least {MIN_PAIRS} "
            "to train on, with enough different posts to hold some out"
        )


def _require_labels(labelled: pa.Table) -> None:
    labels = labelled["label"].to_numpy()
    negative, positive = (labels < 0.5).sum(), (labels > 0.5).sum()
    if min(negative, positive) < MIN_LABELLED:
        raise SentiRayError(
            f"too little data: {positive} positive and {negative} negative labelled texts; give "
            f"at least {MIN_LABELLED} of each with --sentiment-data or --dialogue-labels, or a "
            "--lexicon to label the replies by"
        )


def prepare_corpus(
    files: Sequence[DataFile], config: CorpusConfig, packaged_scorer: ScoreTexts
) -> Product:
    """With no dialogue or sentiment files, the built-in synthetic corpus."""
    if any(file.split for file in files) and not any(file.kind == "dialogues" for file in files):
        raise SentiRayError("held-out dialogues need others to train on; add --dialogues FILE")
    # The official splits come first, so that a pair which is also in training stays in them.
    files = sorted(files, key=lambda file: file.split or "~")
    sources = [file.read(config) for file in files]
    synthetic = all(source.kind == "lexicon" for source in sources)
    if synthetic:
        sources += synthetic_sources(config.language or "en")
    prose = [source for source in sources if source.kind != "lexicon"]
    language = corpus_language({source.name: _texts(source) for source in prose}, config.language)
    mixed = any(has_other_languages(_texts(source)) for source in prose)
    dialogues = [source for source in sources if source.kind == "dialogues"]
    official: list[str | None] = [file.split for file in files if file.split]
    if config.dialogue_labels:
        sources += map(_labelled_replies, dialogues[len(official) :])
    official += [None] * (len(dialogues) - len(official))
    rows_read = [len(source.table) + source.skipped.total() for source in sources]
    lexicon = lexicon_from(source for source in sources if source.kind == "lexicon")
    if config.triples and not lexicon:
        raise SentiRayError("corpus.triples pairs replies by their words; add --lexicon FILE")

    cleaner = Cleaner(language, config.valid_share, config.test_share)
    cleaned = cleaner.pairs(dialogues, official)
    pairs = pa.concat_tables(cleaned or [PAIRS.empty_table()])
    labels = "given"
    if not any(source.kind == "sentiment" for source in sources):
        _require_pairs(pairs, dialogues)
        if lexicon or mixed:  # the packaged scorer knows only English and Chinese
            labels, replies = "lexicon", labelled_by_lexicon(pairs, lexicon)
        else:
            labels, replies = "packaged", labelled_by_scorer(pairs, packaged_scorer)
        sources.append(replies)
        rows_read.append(len(sources[-1].table))
    labelled = cleaner.labelled(source for source in sources if source.kind == "sentiment")
    del cleaner

    vocabulary = _vocabulary(pairs, labelled, language, config, lexicon)
    encoded = (
        _encoded(*both, vocabulary, config, lexicon)
        for both in zip(cleaned, dialogues, strict=True)
    )
    pairs = pa.concat_tables([PAIRS.empty_table(), *encoded])
    labelled = labelled.append_column("ids", token_ids(labelled["words"], vocabulary))
    if dialogues:
        _require_pairs(pairs, dialogues)
    _require_labels(labelled)

    summary: dict[str, Any] = {
        "language": language,
        "mixed": mixed,
        "synthetic": synthetic,
        "labels": labels,
        "vocabulary": len(vocabulary),
        "pairs": _counts(pairs["split"]),
        "labelled": _counts(labelled["fold"]),
        "lexicon": len(lexicon),
        "sources": [
            {"name": Path(source.name).name, "rows": rows, "dropped": dict(+source.skipped)}
            for source, rows in zip(sources, rows_read, strict=True)
        ],
    }
    content = {
        "pairs.parquet": to_parquet(pairs),
        "labelled.parquet": to_parquet(labelled.select(LABELLED.names)),
        "vocabulary.json": to_json(asdict(vocabulary)),
        "lexicon.json": to_json(lexicon),
    }
    return Product(content, summary)


def lexicon_from(sources: Iterable[Source]) -> Lexicon:
    return build_lexicon(
        (record["word"], 1 if record["label"] > 0.5 else -1)
        for source in sources
        for record in source.records
        if record["label"] != 0.5
    )

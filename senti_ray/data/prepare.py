"""Build the corpus: clean, deduplicate, split, and encode."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import pyarrow as pa
from pydantic import ConfigDict, Field, PositiveInt

from senti_ray.data.corpus import LABELLED, PAIRS, to_parquet
from senti_ray.data.readers import Record, Source
from senti_ray.data.sources import DataFile
from senti_ray.data.synthetic import synthetic_sources
from senti_ray.errors import SentiRayError
from senti_ray.settings import Settings
from senti_ray.store import Product, to_json
from senti_ray.text.language import LANGUAGE_NAMES, Language, detect_language, is_chinese
from senti_ray.text.lexicon import Lexicon, build_lexicon
from senti_ray.text.tokens import Unit, identity, words
from senti_ray.text.vocabulary import Vocabulary

MIN_ROWS = 100
JUDGES_SHARE = 0.2
_FORM_SAMPLE = 100_000


class CorpusConfig(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    language: Language | None = None  # told from the data; picks the built-in corpus
    unit: Unit = "word"
    vocabulary_size: int = Field(10_000, ge=50)
    min_count: PositiveInt = 2
    max_post_tokens: PositiveInt = 40
    max_reply_tokens: PositiveInt = 24
    valid_share: float = Field(0.03, gt=0, le=0.3)
    test_share: float = Field(0.05, gt=0, le=0.3)
    labels: dict[str, Annotated[float, Field(ge=0, le=1)]] = {}
    dialogue_labels: bool = False


def _draws(key: str) -> tuple[float, float]:
    """Two independent numbers in [0, 1) that depend on nothing but the key."""
    hashed = hashlib.blake2b(key.encode(), digest_size=8).digest()
    return int.from_bytes(hashed[:4]) / 2**32, int.from_bytes(hashed[4:]) / 2**32


def _texts(source: Source) -> list[str]:
    return [record.get("response") or record.get("text") or "" for record in source.records]


def _language_of(sources: Sequence[Source], stated: Language | None) -> Language:
    found = {s.name: detect_language(_texts(s)) for s in sources if s.kind != "lexicon"}
    language = stated or next(iter(found.values()))
    for name, other in found.items():
        if other != language:
            raise SentiRayError(
                f"{name} is in {LANGUAGE_NAMES[other]}, but this run is in "
                f"{LANGUAGE_NAMES[language]}; give each language its own run"
            )
    return language


class _Preparation:
    """Rows on their way into the corpus. Each one left out is counted on its source."""

    def __init__(self, config: CorpusConfig, language: Language) -> None:
        self.config, self.language = config, language
        self.pairs: list[tuple[Source, Record]] = []
        self.labelled: list[Record] = []
        self._held_out: set[str] = set()
        # A post comes once per reply, and is often the reply of the row before.
        self._analyse = lru_cache(maxsize=65_536)(lambda t: (identity(t), " ".join(words(t))))

    def add_dialogues(self, sources: Iterable[Source]) -> None:
        seen: set[tuple[str, str]] = set()
        for source in sources:
            for record in source.records:
                post, post_words = self._analyse(record["post"])
                reply, reply_words = self._analyse(record["response"])
                if not post or not reply:
                    source.skipped["no visible text"] += 1
                elif self._is_foreign(record["post"]) or self._is_foreign(record["response"]):
                    source.skipped["another language"] += 1
                elif (post, reply) in seen:
                    source.skipped["duplicate"] += 1
                else:
                    seen.add((post, reply))
                    record |= self._placement(post)
                    record |= {"post_words": post_words, "response_words": reply_words}
                    self.pairs.append((source, record))
                    if record["split"] != "train":
                        self._held_out |= {post, reply}

    def add_labelled(self, sources: Iterable[Source]) -> None:
        groups: dict[str, list[tuple[Source, Record]]] = {}
        for source in sources:
            for record in source.records:
                groups.setdefault(identity(record["text"]), []).append((source, record))
        for key, group in groups.items():
            first = group[0][1]
            labels = [record["label"] for _, record in group]
            reason = "duplicate"
            if not key:
                reason = "no visible text"
            elif min(labels) < 0.5 < max(labels):
                reason = "conflicting labels"
            elif key in self._held_out:
                reason = "also a held-out post or reply"
            else:
                owner, split = _draws(key)
                first |= {
                    "label": sum(labels) / len(labels),
                    "words": " ".join(words(first["text"])),
                    "fold": "judge" if owner < JUDGES_SHARE else "steering",
                    "split": "valid" if split < 0.06 else "train",
                }
                self.labelled.append(first)
                group = group[1:]
            for source, _ in group:
                source.skipped[reason] += 1

    def vocabulary(self, lexicon: Lexicon) -> Vocabulary:
        pairs = [record for _, record in self.pairs if record["split"] == "train"]
        labelled = [r for r in self.labelled if (r["fold"], r["split"]) == ("steering", "train")]
        counts: Counter[str] = Counter()
        for line in {r[side] for r in pairs for side in ("post_words", "response_words")}:
            counts.update(line.split())
        for record in labelled:
            counts.update(record["words"].split())
        vocabulary = Vocabulary.build(
            counts,
            self.language,
            size=self.config.vocabulary_size,
            min_count=self.config.min_count,
            unit=self.config.unit,
            favoured=lexicon,
        )
        voice = [record["response"] for record in pairs] or [record["text"] for record in labelled]
        return vocabulary.with_forms_from(voice[:: 1 + len(voice) // _FORM_SAMPLE])

    def encoded_pairs(self, vocabulary: Vocabulary) -> list[Record]:
        kept = []
        for source, record in self.pairs:
            post = vocabulary.encode_words(record["post_words"].split())
            reply = vocabulary.encode_words(record["response_words"].split())
            # Cutting a reply short would teach false endings.
            if len(reply) > self.config.max_reply_tokens:
                source.skipped["reply longer than corpus.max_reply_tokens"] += 1
            elif len(post) > self.config.max_post_tokens:
                source.skipped["post longer than corpus.max_post_tokens"] += 1
            else:
                record |= {"post_ids": post, "response_ids": reply}
                kept.append(record)
        return kept

    def _is_foreign(self, text: str) -> bool:
        return self.language == "en" and is_chinese(text)

    def _placement(self, post: str) -> Record:
        split, fold = _draws(post)
        valid, test = self.config.valid_share, self.config.test_share
        return {
            "split": "test" if split < test else "valid" if split < test + valid else "train",
            "fold": "reward" if fold < 0.5 else "judge",
        }


def _labelled_replies(source: Source) -> Source:
    records = [
        {"text": record["response"], "label": record["label"]}
        for record in source.records
        if record.get("label") is not None
    ]
    return Source(f"{source.name} (labels)", "sentiment", records)


def _require_enough(pairs: list[Record], labelled: list[Record], has_dialogues: bool) -> None:
    splits = Counter(record["split"] for record in pairs)
    if has_dialogues and (splits["train"] < MIN_ROWS or len(splits) < 3):
        raise SentiRayError(
            f"too little data: {len(pairs)} usable dialogue pairs; give at least {MIN_ROWS} to "
            "train on, with enough different posts to hold some out"
        )
    negative = sum(record["label"] < 0.5 for record in labelled)
    positive = sum(record["label"] > 0.5 for record in labelled)
    if min(negative, positive) < MIN_ROWS // 2:
        raise SentiRayError(
            f"too little data: {positive} positive and {negative} negative labelled texts; give "
            f"at least {MIN_ROWS // 2} of each with --sentiment-data or --dialogue-labels"
        )


def prepare_corpus(files: Sequence[DataFile], config: CorpusConfig) -> Product:
    """With no dialogue or sentiment files, the built-in synthetic corpus."""
    sources = [file.read(config.labels, dialogue_labels=config.dialogue_labels) for file in files]
    synthetic = all(source.kind == "lexicon" for source in sources)
    if synthetic:
        sources += synthetic_sources(config.language or "en")
    language = _language_of(sources, config.language)
    dialogues = [source for source in sources if source.kind == "dialogues"]
    if config.dialogue_labels:
        sources += map(_labelled_replies, dialogues)
    rows_read = [len(source.records) + source.skipped.total() for source in sources]

    preparation = _Preparation(config, language)
    preparation.add_dialogues(dialogues)
    preparation.add_labelled(source for source in sources if source.kind == "sentiment")
    lexicon = lexicon_from(source for source in sources if source.kind == "lexicon")
    vocabulary = preparation.vocabulary(lexicon)
    pairs, labelled = preparation.encoded_pairs(vocabulary), preparation.labelled
    _require_enough(pairs, labelled, bool(dialogues))
    for record in labelled:
        record["ids"] = vocabulary.encode_words(record["words"].split())

    summary: dict[str, Any] = {
        "language": language,
        "synthetic": synthetic,
        "vocabulary": len(vocabulary),
        "pairs": dict(Counter(record["split"] for record in pairs)),
        "labelled": dict(Counter(record["fold"] for record in labelled)),
        "lexicon": len(lexicon),
        "sources": [
            {"name": Path(source.name).name, "rows": rows, "dropped": dict(source.skipped)}
            for source, rows in zip(sources, rows_read, strict=True)
        ],
    }
    content = {
        "pairs.parquet": to_parquet(pa.Table.from_pylist(pairs, PAIRS)),
        "labelled.parquet": to_parquet(pa.Table.from_pylist(labelled, LABELLED)),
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

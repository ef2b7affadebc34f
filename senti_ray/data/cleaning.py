"""Deduplicate rows, cut them into words, and give each its split. Those left out are counted."""

import hashlib
from collections.abc import Iterable
from functools import lru_cache

import pyarrow as pa

from senti_ray.data.corpus import LABELLED, PAIRS
from senti_ray.data.readers import CHUNK_ROWS, Record, Source
from senti_ray.text.language import Language, is_chinese
from senti_ray.text.tokens import identity_and_words

JUDGES_SHARE = 0.2  # of the labelled texts
_LABELLED_VALID_SHARE = 0.06
_NO_KEY = b""


def _analyse(text: str) -> tuple[bytes, str]:
    """A short key that equal texts share, and the text's words."""
    identity, found = identity_and_words(text)
    key = hashlib.blake2b(identity.encode(), digest_size=8).digest() if identity else _NO_KEY
    return key, " ".join(found)


def _draws(key: bytes) -> tuple[float, float]:
    """Two independent numbers in [0, 1) that depend on nothing but the key."""
    return int.from_bytes(key[:4]) / 2**32, int.from_bytes(key[4:]) / 2**32


class Cleaner:
    def __init__(self, language: Language, valid_share: float, test_share: float) -> None:
        self._language, self._valid_share, self._test_share = language, valid_share, test_share
        self._seen: set[bytes] = set()
        self._held_out: set[bytes] = set()
        # A post comes once per reply, and is often the reply of the row before.
        self._analyse = lru_cache(maxsize=65_536)(_analyse)

    def pairs(self, source: Source) -> pa.Table:
        """With every column of `PAIRS` but the ids."""
        chunks = []
        for batch in source.table.to_batches(CHUNK_ROWS):
            texts = (batch[side].to_pylist() for side in ("post", "response"))
            added = [self._pair(source, *both) for both in zip(*texts, strict=True)]
            kept = pa.Table.from_batches([batch]).filter(pa.array(map(bool, added), pa.bool_()))
            for place, name in enumerate(("post_words", "response_words", "split", "fold")):
                kept = kept.append_column(
                    PAIRS.field(name), pa.array((row[place] for row in added if row), pa.string())
                )
            chunks.append(kept.drop_columns("label"))
        return pa.concat_tables(chunks)

    def _pair(self, source: Source, post: str, reply: str) -> tuple[str, str, str, str] | None:
        post_key, post_words = self._analyse(post)
        reply_key, reply_words = self._analyse(reply)
        if _NO_KEY in (post_key, reply_key):
            source.skipped["no visible text"] += 1
        elif self._language == "en" and (is_chinese(post) or is_chinese(reply)):
            source.skipped["another language"] += 1
        elif post_key + reply_key in self._seen:
            source.skipped["duplicate"] += 1
        else:
            self._seen.add(post_key + reply_key)
            place, fold = _draws(post_key)
            held_out = place < self._test_share + self._valid_share
            if held_out:
                self._held_out |= {post_key, reply_key}
            split = "test" if place < self._test_share else "valid" if held_out else "train"
            return post_words, reply_words, split, "reward" if fold < 0.5 else "judge"
        return None

    def with_every_split(self, tables: list[pa.Table]) -> list[pa.Table]:
        """Among few posts, chance may leave a split empty. It then gets one post's pairs."""
        for split in ("valid", "test"):
            if any(split in table["split"].unique().to_pylist() for table in tables):
                continue
            rows = [row for table in tables for row in table.to_pylist()]
            # The shortest pair is the likeliest to fit the limits on length.
            training = (row for row in rows if row["split"] == "train")
            if shortest := min(
                training, key=lambda r: len(r["post"] + r["response"]), default=None
            ):
                key, _ = self._analyse(shortest["post"])
                tables = [self._moved(table, key, split) for table in tables]
        return tables

    def _moved(self, table: pa.Table, post_key: bytes, split: str) -> pa.Table:
        rows = table.to_pylist()
        for row in rows:
            if self._analyse(row["post"])[0] == post_key:
                row["split"] = split
                self._held_out |= {post_key, self._analyse(row["response"])[0]}
        return pa.Table.from_pylist(rows, table.schema)

    def labelled(self, sources: Iterable[Source]) -> pa.Table:
        """With every column of `LABELLED` but the ids. Call it after the last `pairs`."""
        groups: dict[bytes, tuple[str, str, list[tuple[Source, float]]]] = {}
        for source in sources:
            texts, labels = (source.table[name].to_pylist() for name in ("text", "label"))
            for text, label in zip(texts, labels, strict=True):
                key, found = _analyse(text)
                groups.setdefault(key, (text, found, []))[2].append((source, label))
        kept: list[Record] = []
        for key, (text, found, group) in groups.items():
            labels, reason = [label for _, label in group], "duplicate"
            if key == _NO_KEY:
                reason = "no visible text"
            elif min(labels) < 0.5 < max(labels):
                reason = "conflicting labels"
            elif key in self._held_out:
                reason = "also a held-out post or reply"
            else:
                owner, split = _draws(key)
                kept.append(
                    {
                        "text": text,
                        "label": sum(labels) / len(labels),
                        "words": found,
                        "split": "valid" if split < _LABELLED_VALID_SHARE else "train",
                        "fold": "judge" if owner < JUDGES_SHARE else "steering",
                    }
                )
                group = group[1:]
            for source, _ in group:
                source.skipped[reason] += 1
        return pa.Table.from_pylist(kept, LABELLED).drop_columns("ids")

"""The files that a run's corpus is made from."""

import hashlib
from pathlib import Path

from senti_ray.data.columns import Kind
from senti_ray.data.readers import Source, read_source
from senti_ray.errors import SentiRayError
from senti_ray.settings import Settings

OPTIONS = {"dialogues": "--dialogues", "sentiment": "--sentiment-data", "lexicon": "--lexicon"}


def file_digest(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise SentiRayError(f"cannot read {path}: {error.strerror}; check the path") from None


class DataFile(Settings):
    kind: Kind
    path: str
    digest: str

    @classmethod
    def at(cls, path: str | Path, kind: Kind) -> "DataFile":
        path = str(Path(path).expanduser().absolute())
        return cls(kind=kind, path=path, digest=file_digest(path))

    def refreshed(self) -> "DataFile":
        """A file that has gone keeps its digest: the corpus made from it is still good."""
        return self.at(self.path, self.kind) if Path(self.path).exists() else self

    def read(self, labels: dict[str, float], *, dialogue_labels: bool = False) -> Source:
        source = read_source(self.path, labels, dialogue_labels=dialogue_labels)
        if source.kind != self.kind:
            raise SentiRayError(
                f"{self.path} holds {source.kind} rows; pass it with {OPTIONS[source.kind]}, "
                f"not {OPTIONS[self.kind]}"
            )
        return source

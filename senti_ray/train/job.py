"""One stage, with everything needed to build it in another process."""

import zlib
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from senti_ray.data.corpus import Corpus
from senti_ray.data.sources import DataFile
from senti_ray.settings import Settings
from senti_ray.store import Artifact, Origin, Run

Precision = Literal["auto", "fp32", "bf16"]
Section = TypeVar("Section", bound=Settings, covariant=True)


@dataclass(frozen=True)
class Job(Generic[Section]):
    run: Run
    stage: str
    config: Section
    inputs: dict[str, Artifact]
    origin: Origin
    run_seed: int
    precision: Precision
    files: tuple[DataFile, ...]

    @property
    def seed(self) -> int:
        """Differs between stages, so a judge never shares a reward model's start."""
        return zlib.crc32(f"{self.run_seed}/{self.stage}".encode())

    @property
    def scratch(self) -> str:
        """The folder for checkpoints. The key is in its name, so only the same job resumes."""
        return f"checkpoints/{self.stage}/{self.origin.key}"

    def corpus(self) -> Corpus:
        return Corpus(self.inputs["corpus"])

"""A run on disk or S3. Artifacts are never overwritten; a small pointer puts one in service."""

import hashlib
import json
import os
import posixpath
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pyarrow import fs

from senti_ray.errors import SentiRayError

FORMAT_VERSION = 1
STARTER = Path(__file__).parent / "starter" / "run"

Location = str | os.PathLike[str]
Json = dict[str, Any]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def to_json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=1).encode()


@dataclass(frozen=True)
class Product:
    """What a stage made: its files, and facts about them for `status` and reports."""

    files: Mapping[str, bytes]
    summary: Json


@dataclass(frozen=True)
class Origin:
    """All that a stage's result depends on."""

    settings: Json
    inputs: dict[str, str]  # name -> digest

    @property
    def key(self) -> str:
        return digest(json.dumps([self.settings, self.inputs], sort_keys=True).encode())[:16]


@dataclass(frozen=True)
class Artifact:
    """One published result. It keeps reading the same files when the pointer moves on."""

    run: "Run"
    stage: str
    folder: str
    origin: Origin
    files: dict[str, str]  # name -> digest
    summary: Json

    @property
    def digest(self) -> str:
        return digest(to_json(dict(sorted(self.files.items()))))

    def record(self) -> Json:
        return {"folder": self.folder, "files": self.files, "summary": self.summary} | asdict(
            self.origin
        )

    def read(self, name: str) -> bytes:
        path = f"{self.folder}/{name}"
        if not self.run.exists(path) or digest(content := self.run.read(path)) != self.files[name]:
            raise SentiRayError(
                f"{self.run}/{path} is damaged or missing; "
                f"restore it, or rebuild it with `senti-ray train {self.run}`"
            )
        return content

    def read_json(self, name: str) -> Any:
        return json.loads(self.read(name))

    def verify(self) -> None:
        for name in self.files:
            self.read(name)


class Run:
    def __init__(self, location: Location) -> None:
        location = os.fspath(location)
        self.is_local = "://" not in location
        if self.is_local:
            self.location = str(Path(location).expanduser().resolve())
            self.filesystem, self.root = fs.LocalFileSystem(), self.location
            return
        self.location = location.rstrip("/")
        try:
            self.filesystem, self.root = fs.FileSystem.from_uri(self.location)
        except (OSError, ValueError) as error:
            raise SentiRayError(f"cannot open {location}: {error}") from None

    @classmethod
    def open(cls, location: Location) -> "Run":
        """A run that exists already."""
        run = cls(location)
        if not run.exists("run.json"):
            raise SentiRayError(f"no run at {run}; make one with `senti-ray train {location}`")
        return run

    def __reduce__(self) -> tuple[type["Run"], tuple[str]]:
        """Another process opens it afresh, with its own credentials."""
        return Run, (self.location,)

    def __str__(self) -> str:
        return self.location

    def exists(self, path: str) -> bool:
        return bool(self.filesystem.get_file_info(self._full(path)).type != fs.FileType.NotFound)

    def names_in(self, folder: str) -> list[str]:
        found = self.filesystem.get_file_info(
            fs.FileSelector(self._full(folder), allow_not_found=True)
        )
        return sorted(info.base_name for info in found if not info.base_name.startswith("."))

    def read(self, path: str) -> bytes:
        with self.filesystem.open_input_stream(self._full(path), compression=None) as stream:
            return bytes(stream.read())

    def write(self, path: str, content: bytes) -> None:
        """A reader sees all of `content` or none of it."""
        folder = posixpath.dirname(self._full(path))
        partial = f"{folder}/.{uuid.uuid4().hex}"
        try:
            self.filesystem.create_dir(folder)
            with self.filesystem.open_output_stream(partial, compression=None) as stream:
                stream.write(content)
            self.filesystem.move(partial, self._full(path))
        except OSError as error:
            with suppress(OSError):
                self.filesystem.delete_file(partial)
            reason = os.strerror(error.errno) if error.errno else error
            raise SentiRayError(
                f"cannot write {self}/{path} ({reason}); finished models are safe, and the same "
                "command goes on once that is put right"
            ) from None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps out a second trainer. S3 has no locks."""
        from filelock import FileLock, Timeout

        with ExitStack() as held:
            if self.is_local:
                try:
                    held.enter_context(FileLock(self._full(".lock"), blocking=False))
                except Timeout:
                    raise SentiRayError(
                        f"another command is training {self}; wait for it, or use another run"
                    ) from None
            yield

    def remove(self, path: str) -> None:
        kind = self.filesystem.get_file_info(self._full(path)).type
        if kind == fs.FileType.Directory:
            self.filesystem.delete_dir(self._full(path))
        elif kind == fs.FileType.File:
            self.filesystem.delete_file(self._full(path))

    def write_record(self, path: str, record: Json) -> None:
        self.write(path, to_json({"format": FORMAT_VERSION, **record}))

    def read_record(self, path: str) -> Json | None:
        if not self.exists(path):
            return None
        try:
            record: Json = json.loads(self.read(path))
            version = int(record.pop("format"))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise SentiRayError(
                f"{self}/{path} is damaged; restore it, or delete it and train again"
            ) from None
        if version > FORMAT_VERSION:
            raise SentiRayError(
                f"{self} has format version {version}, and this senti-ray reads up to "
                f"{FORMAT_VERSION}; upgrade senti-ray"
            )
        return record

    def store(self, stage: str, origin: Origin, product: Product) -> Artifact:
        """Keep a product in a new folder, without putting it in service."""
        folder = f"artifacts/{stage}/{origin.key}-{uuid.uuid4().hex[:8]}"
        for name, content in product.files.items():
            self.write(f"{folder}/{name}", content)
        files = {name: digest(content) for name, content in product.files.items()}
        artifact = Artifact(self, stage, folder, origin, files, product.summary)
        self.write_record(f"{folder}/artifact.json", artifact.record())
        return artifact

    def put_in_service(self, artifact: Artifact) -> None:
        self.write_record(f"stages/{artifact.stage}.json", artifact.record())

    def withdraw(self, stage: str) -> None:
        """Take a stage out of service. Its files stay."""
        self.remove(f"stages/{stage}.json")

    def publish(self, stage: str, origin: Origin, product: Product) -> None:
        self.put_in_service(self.store(stage, origin, product))

    def stored(self, stage: str, folder: str) -> Artifact:
        if artifact := self._artifact(stage, f"{folder}/artifact.json"):
            return artifact
        raise SentiRayError(f"{self}/{folder} is missing; delete {self}/sweeps to sweep afresh")

    def artifact(self, stage: str) -> Artifact | None:
        """The one in service."""
        return self._artifact(stage, f"stages/{stage}.json")

    def artifacts(self) -> dict[str, Artifact]:
        """Every stage in service now."""
        stages = (name.removesuffix(".json") for name in self.names_in("stages"))
        return {stage: found for stage in stages if (found := self.artifact(stage))}

    def _artifact(self, stage: str, path: str) -> Artifact | None:
        if (record := self.read_record(path)) is None:
            return None
        origin = Origin(record["settings"], record["inputs"])
        return Artifact(self, stage, record["folder"], origin, record["files"], record["summary"])

    def _full(self, path: str) -> str:
        return f"{self.root}/{path}".rstrip("/")

"""A run on disk or S3. Artifacts are never overwritten; a small pointer puts one in service."""

import hashlib
import json
import os
import posixpath
import random
import time
import uuid
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pyarrow import fs

from senti_ray.errors import SentiRayError

FORMAT_VERSION = 1
STARTER = Path(__file__).parent / "starter" / "run"

_SETTINGS = "run.json"
_JOURNAL = "commit.json"
_CLAIM_SECONDS = 120  # a claim that is older was left by a crash
_WRITE_BYTES = 200 * 2**20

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


@dataclass(frozen=True)
class State:
    """A run's settings and pointers, as they were at one moment."""

    settings: Json | None
    pointers: dict[str, Json]

    def after(self, journal: Json) -> "State":
        pointers = sorted((self.pointers | journal["pointers"]).items())
        return State(journal["settings"] or self.settings, {k: v for k, v in pointers if v})

    def of_training(self) -> "State":
        """Without the last evaluation, which nothing is built on."""
        return self.after({"settings": None, "pointers": {"evaluation": None}})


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
        if not run.exists(_SETTINGS):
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
        found = self._listing(folder)
        return sorted(info.base_name for info in found if not info.base_name.startswith("."))

    def read(self, path: str) -> bytes:
        # Not as a stream, which would ask S3 for each 256 KiB apart.
        with self.filesystem.open_input_file(self._full(path)) as file:
            return bytes(file.read())

    def write(self, path: str, content: bytes) -> None:
        """A reader sees all of `content` or none of it."""
        write = self._upload if self.filesystem.type_name == "s3" else self._write_and_move
        try:
            write(self._full(path), content)
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else error
            raise SentiRayError(
                f"cannot write {self}/{path} ({reason}); finished models are safe, and the same "
                "command goes on once that is put right"
            ) from None

    def _write_and_move(self, target: str, content: bytes) -> None:
        folder = posixpath.dirname(target)
        partial = f"{folder}/.{uuid.uuid4().hex}"
        try:
            self.filesystem.create_dir(folder)
            self._write_in_place(partial, content)
            self.filesystem.move(partial, target)
        except BaseException:
            with suppress(OSError):
                self.filesystem.delete_file(partial)
            raise

    def _upload(self, target: str, content: bytes) -> None:
        """S3 shows an object once its stream closes, and cannot move one of over 5 GiB."""
        # In a thread, since Ctrl-C here would close the stream while it is still empty.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(self._write_in_place, target, content).result()

    def _write_in_place(self, target: str, content: bytes) -> None:
        with self.filesystem.open_output_stream(target, compression=None) as stream:
            for start in range(0, len(content), _WRITE_BYTES):
                if start:
                    stream.flush()  # or Arrow holds a second copy of all that S3 has yet to take
                stream.write(memoryview(content)[start : start + _WRITE_BYTES])

    def size(self, folder: str) -> int:
        return sum(info.size or 0 for info in self._listing(folder, recursive=True))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Turns a second trainer away from a folder. On S3, `commit` turns it away at its end."""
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
        try:
            record: Json = json.loads(self.read(path))
            version = int(record.pop("format"))
        except (FileNotFoundError, NotADirectoryError):
            return None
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

    def publish(self, stage: str, origin: Origin, product: Product) -> None:
        self.commit([self.store(stage, origin, product)])

    def commit(
        self,
        artifacts: Collection[Artifact] = (),
        *,
        withdrawn: Collection[str] = (),
        settings: Json | None = None,
        since: State | None = None,
    ) -> State:
        """Change what is in service, all at once, unless another trainer has `since`.

        One record holds the whole change, and readers honour it until it has been applied.
        """
        pointers = dict.fromkeys(withdrawn) | {a.stage: a.record() for a in artifacts}
        journal = json.loads(to_json({"settings": settings, "pointers": pointers}))
        with self.alone():
            if unfinished := self.read_record(_JOURNAL):
                self._apply(unfinished)
            state = self._read_state()
            if since and since.of_training() != state.of_training():
                raise SentiRayError(
                    f"another command changed {self} meanwhile, so nothing was put in service; "
                    "the same command again reuses what this one built"
                )
            for artifact in artifacts:
                if not self.exists(f"{artifact.folder}/artifact.json"):
                    raise SentiRayError(f"{self}/{artifact.folder} was pruned; train it again")
            self.write_record(_JOURNAL, journal)
            with suppress(SentiRayError):  # it counts already, and the next commit applies it
                self._apply(journal)
        return state.after(journal)

    def _apply(self, journal: Json) -> None:
        for stage, pointer in journal["pointers"].items():
            if pointer:
                self.write_record(f"stages/{stage}.json", pointer)
            else:
                self.remove(f"stages/{stage}.json")
        if journal["settings"]:
            self.write_record(_SETTINGS, journal["settings"])
        self.remove(_JOURNAL)

    @contextmanager
    def alone(self) -> Iterator[None]:
        """A lock for a few seconds that needs only files: claim it, then look for other claims."""
        name = uuid.uuid4().hex
        try:
            while True:
                self.write(f"claims/{name}", b"")
                claims = {info.base_name: info.mtime for info in self._listing("claims")}
                now = claims.pop(name)  # by the storage's clock, as the others are
                if all((now - made).total_seconds() > _CLAIM_SECONDS for made in claims.values()):
                    break
                self.remove(f"claims/{name}")
                time.sleep(random.SystemRandom().uniform(0.05, 1))
            yield
        finally:
            self.remove(f"claims/{name}")

    def state(self) -> State:
        """Read until two readings agree, since a commit may pass between two of the files."""
        earlier, state = None, self._read_state()
        while state != earlier:
            earlier, state = state, self._read_state()
        return state

    def _read_state(self) -> State:
        stages = (name.removesuffix(".json") for name in self.names_in("stages"))
        pointers = {s: found for s in stages if (found := self.read_record(f"stages/{s}.json"))}
        state = State(self.read_record(_SETTINGS), pointers)
        return state.after(journal) if (journal := self.read_record(_JOURNAL)) else state

    def settings(self) -> Json | None:
        journal = self.read_record(_JOURNAL)
        return (journal and journal["settings"]) or self.read_record(_SETTINGS)

    def stored(self, stage: str, folder: str) -> Artifact:
        if record := self.read_record(f"{folder}/artifact.json"):
            return self._artifact(stage, record)
        raise SentiRayError(f"{self}/{folder} is missing; delete {self}/sweeps to sweep afresh")

    def results(self, stage: str) -> Iterator[Artifact]:
        """Every finished result of a stage, starting with the one in service."""
        if first := self.artifact(stage):
            yield first
        for name in self.names_in(f"artifacts/{stage}"):
            with suppress(SentiRayError):  # unfinished, or damaged
                if (found := self.stored(stage, f"artifacts/{stage}/{name}")) != first:
                    yield found

    def artifact(self, stage: str) -> Artifact | None:
        """The one in service."""
        pending = (self.read_record(_JOURNAL) or {}).get("pointers", {})
        record = pending[stage] if stage in pending else self.read_record(f"stages/{stage}.json")
        return self._artifact(stage, record) if record else None

    def artifacts(self) -> dict[str, Artifact]:
        """Every stage in service now."""
        return {stage: self._artifact(stage, r) for stage, r in self.state().pointers.items()}

    def _artifact(self, stage: str, record: Json) -> Artifact:
        origin = Origin(record["settings"], record["inputs"])
        return Artifact(self, stage, record["folder"], origin, record["files"], record["summary"])

    def _listing(self, folder: str, *, recursive: bool = False) -> list[fs.FileInfo]:
        selector = fs.FileSelector(self._full(folder), allow_not_found=True, recursive=recursive)
        return list(self.filesystem.get_file_info(selector))

    def _full(self, path: str) -> str:
        return f"{self.root}/{path}".rstrip("/")

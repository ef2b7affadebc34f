"""What a run is meant to hold, and how far what it does hold differs from that."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, Literal

from senti_ray.data.readers import Reading
from senti_ray.data.sources import DataFile, Use, file_digest
from senti_ray.overrides import merge
from senti_ray.store import Artifact, Json, Origin, Run
from senti_ray.train.config import Config, preset
from senti_ray.train.job import Job, why_stale
from senti_ray.train.stages import Stage, stage_table


@dataclass(frozen=True)
class StageStatus:
    stage: str
    state: Literal["done", "stale", "missing"]
    detail: str = ""


@dataclass(frozen=True)
class Plan:
    run: Run
    preset: str
    config: Config
    files: tuple[DataFile, ...]
    preset_named: bool = False  # by the user, now or earlier

    @classmethod
    def make(
        cls,
        run: Run,
        paths: Mapping[Use, Sequence[str]] | None = None,
        preset_name: str | None = None,
        changes: Json | None = None,
        *,
        refresh: bool = True,
    ) -> "Plan":
        """Whatever is left out stays as the run has it, so adding a method rebuilds nothing."""
        stored = run.settings() or {"preset": None, "config": {}, "files": []}
        given = {kind: names for kind, names in (paths or {}).items() if names}
        kept = (DataFile.parse(file) for file in stored["files"] if file["kind"] not in given)
        files = [file.refreshed() if refresh else file for file in kept]

        earlier = stored["preset"]
        named = bool(preset_name or stored.get("preset_named") or earlier not in (None, "tiny"))
        first_data = bool(given and not stored["files"])
        # Only a preset that nobody asked for gives way to the one that suits real data.
        name = preset_name or ("laptop" if first_data and not named else earlier or "tiny")
        values = preset(name)
        if first_data and earlier:  # it chose the built-in corpus, and now the data tells
            stored["config"]["corpus"]["language"] = None
        if name == earlier:
            # Whole sections, or a setting that the preset has gained would make a stage stale.
            values = values | Config.as_stored(stored["config"])
        elif earlier:
            # These describe the data, whatever the size of the models.
            about_data = {"language", "user_dictionary", *Reading.model_fields}
            corpus = {k: v for k, v in stored["config"]["corpus"].items() if k in about_data}
            backbone = {"model": stored["config"].get("backbone", {}).get("model")}
            same = {
                k: v
                for k, v in stored["config"].items()
                if k in ("scorer", "steering", "dial_words", "added")
            }
            values = merge(values, {"corpus": corpus, "backbone": backbone, **same})
        config = Config.parse(merge(values, changes or {}))
        for kind, names in given.items():
            found = (DataFile.all_in(path, kind, config.corpus.encoding) for path in names)
            files += dict.fromkeys(chain.from_iterable(found))
        return cls(run, name, config, tuple(sorted(files, key=lambda file: file.kind)), named)

    def record(self) -> Json:
        return {
            "preset": self.preset,
            "preset_named": self.preset_named,
            "config": self.config.model_dump(mode="json"),
            "files": [file.model_dump() for file in self.files],
        }

    @cached_property
    def stages(self) -> dict[str, Stage]:
        return stage_table(self.config)

    @property
    def has_dialogues(self) -> bool:
        kinds = {file.kind for file in self.files}
        return "dialogues" in kinds or "sentiment" not in kinds

    def job(self, name: str, artifacts: Mapping[str, Artifact]) -> Job[Any]:
        stage, config = self.stages[name], self.config
        inputs = {parent: artifacts[parent] for parent in stage.inputs}
        # Like the number of workers, it only divides a batch, so it may change while training.
        settings = stage.config.model_dump(mode="json", exclude={"micro_batch_size"})
        digests = {parent: artifact.digest for parent, artifact in inputs.items()}
        if name == "corpus":
            digests = {f"data file {i} ({f.kind})": f.digest for i, f in enumerate(self.files, 1)}
            if config.corpus.user_dictionary:
                digests |= self._file(name, "user dictionary", config.corpus.user_dictionary)
        else:
            settings["seed"] = config.seed_of(name)
        if name == "vectors" and config.vectors.file:
            digests |= self._file(name, "vectors.file", config.vectors.file)
        if stage.recipe:
            settings["precision"] = config.precision
        origin = Origin(settings, digests)
        return Job(
            self.run,
            name,
            stage.config,
            inputs,
            origin,
            config.seed_of(name),
            config.precision,
            self.files,
        )

    def _file(self, stage: str, name: str, path: str) -> dict[str, str]:
        """A file that has gone keeps its digest: what was made from it is still good."""
        if os.path.exists(path):
            return {name: file_digest(path)}
        had = self.run.artifact(stage)
        return {name: had.origin.inputs.get(name, "missing") if had else "missing"}

    def progress(self) -> tuple[dict[str, Artifact], dict[str, Job[Any]]]:
        """The stored results that fit this plan, in service or not, and the jobs begun on them."""
        built: dict[str, Artifact] = {}
        begun = {}
        for name, stage in self.stages.items():
            if built.keys() >= set(stage.inputs):
                job = self.job(name, built)
                if result := job.stored_result():
                    built[name] = result
                elif self.run.exists(job.scratch):
                    begun[name] = job
        return built, begun

    def status(self) -> list[StageStatus]:
        artifacts, (built, begun) = self.run.artifacts(), self.progress()
        found: dict[str, StageStatus] = {}
        for name, stage in self.stages.items():
            waiting = [parent for parent in stage.inputs if found[parent].state != "done"]
            if name not in artifacts:
                detail = "built; train puts it in service" * (name in built)
                detail += "begun; train resumes it" * (name in begun)
                found[name] = StageStatus(name, "missing", detail)
            elif not waiting and built.get(name) == artifacts[name]:
                found[name] = StageStatus(name, "done")
            elif waiting:
                found[name] = StageStatus(
                    name, "stale", f"{waiting[0]} is {found[waiting[0]].state}"
                )
            else:
                reason = why_stale(artifacts[name], self.job(name, artifacts).origin)
                found[name] = StageStatus(name, "stale", reason or "")
        return list(found.values())

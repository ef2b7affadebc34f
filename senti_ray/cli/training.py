"""`train`, `inspect` and `status`."""

import json
from dataclasses import asdict
from typing import Annotated

from typer import Option

from senti_ray.cli.options import (
    AsJson,
    Assignments,
    ConfigFile,
    Gpu,
    NoRay,
    RunArgument,
    Workers,
    launcher,
    names,
)


def train(
    run: RunArgument,
    dialogues: Annotated[list[str] | None, Option(help="A table of posts and responses.")] = None,
    sentiment_data: Annotated[list[str] | None, Option(help="A table of texts and labels.")] = None,
    lexicon: Annotated[list[str] | None, Option(help="A table of words and labels.")] = None,
    preset: Annotated[str | None, Option(help="tiny, laptop or paper.")] = None,
    methods: Annotated[str | None, Option(help="Separated by commas. Default: all.")] = None,
    workers: Workers = 1,
    gpu: Gpu = False,
    no_ray: NoRay = False,
    dialogue_labels: Annotated[
        bool, Option("--dialogue-labels", help="The dialogues' labels give the reply's sentiment.")
    ] = False,
    backbone: Annotated[
        str | None, Option(help="A pretrained causal language model: a hub name or a folder.")
    ] = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
) -> None:
    """Train methods. A new run with no data uses the built-in synthetic corpus."""
    from senti_ray.overrides import merge, read_overrides
    from senti_ray.store import Run
    from senti_ray.train.pipeline import build, stages_for
    from senti_ray.train.plan import Plan

    changes = read_overrides(config, assignments or [])
    if dialogue_labels:
        changes = merge(changes, {"corpus": {"dialogue_labels": True}})
    if backbone:
        changes = merge(changes, {"backbone": {"model": backbone}})
    plan = Plan.make(
        Run(run),
        {"dialogues": dialogues or [], "sentiment": sentiment_data or [], "lexicon": lexicon or []},
        preset,
        changes,
    )
    wanted = stages_for(plan, names(methods))
    if backbone:
        wanted += stages_for(plan, ["backbone"])
    build(plan, wanted, launcher(workers, gpu, no_ray))


def inspect(file: str, as_json: AsJson = False, assignments: Assignments = None) -> None:
    """Show what a data file is read as. Takes --set corpus.labels=... as train does."""
    from senti_ray.data.prepare import CorpusConfig
    from senti_ray.data.readers import read_source
    from senti_ray.overrides import read_overrides
    from senti_ray.settings import Settings

    class Reading(Settings):
        corpus: CorpusConfig = CorpusConfig()

    config = Reading.parse(read_overrides(None, assignments or [])).corpus
    found = read_source(file, config.labels, dialogue_labels=config.dialogue_labels).describe()
    if as_json:
        print(json.dumps(found, ensure_ascii=False))
        return
    print(f"{found['kind']}: {found['rows']:,} rows, {found['skipped']:,} skipped")
    for reason, count in found["reasons"].items():
        print(f"  skipped {count:,}: {reason}")
    for record in found["head"]:
        print(json.dumps(record, ensure_ascii=False))


def status(run: RunArgument, as_json: AsJson = False) -> None:
    """List a run's stages: done, stale and why, or missing."""
    from senti_ray.store import Run
    from senti_ray.train.plan import Plan
    from senti_ray.train.summaries import describe, dropped_rows

    plan = Plan.make(Run.open(run))
    artifacts, stages = plan.run.artifacts(), plan.status()
    if as_json:
        summaries = {name: artifact.summary for name, artifact in artifacts.items()}
        print(
            json.dumps(
                [asdict(s) | {"summary": summaries.get(s.stage)} for s in stages],
                ensure_ascii=False,
            )
        )
        return
    print(f"{plan.run}: preset {plan.preset}")
    for stage in stages:
        detail = describe(artifacts[stage.stage]) if stage.state == "done" else stage.detail
        print(f"{stage.stage:<21}{stage.state:<9}{detail}".rstrip())
        if stage.stage == "corpus" and "corpus" in artifacts:
            print("\n".join(dropped_rows(artifacts["corpus"])))

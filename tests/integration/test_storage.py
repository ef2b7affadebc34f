"""Runs outlast new releases, full disks and rival trainers."""

import json
import os
import resource
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from clusters import s3_server
from running import COMMAND, cli

from senti_ray import Bot, SentiRayError
from senti_ray.store import Origin, Product, Run

FORMAT_1 = Path(__file__).parents[1] / "runs" / "format-1"


def test_a_run_of_format_1_opens_whole(tmp_path):
    run = shutil.copytree(FORMAT_1, tmp_path / "run")
    expected = json.loads((FORMAT_1.parent / "format-1.json").read_text())
    bot = Bot.load(run, int8=False)
    assert bot.methods == expected["methods"]
    for text, score in expected["scores"].items():
        assert abs(bot.score(text) - score) < 1e-3
    for method, text in expected["greedy"].items():
        assert bot.reply(expected["post"], 1, method=method, temperature=0).text == text
    assert all(bot.reply(expected["post"], 0, method=method).text for method in bot.methods)
    assert {row["state"] for row in cli("status", run, "--json").json()} <= {"done", "missing"}


def test_a_second_trainer_is_turned_away(run_copy):
    with Run(run_copy).locked():
        assert "another command is training" in cli("train", run_copy, "--no-ray").refusal()
    cli("train", run_copy, "--no-ray").succeeded()


def test_a_failed_write_leaves_the_models_in_service(run_copy, bot):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    command = [*COMMAND, "train", run_copy, "--no-ray", "--methods=base", "--set=base.steps=2"]
    ended = subprocess.run(command, capture_output=True, text=True, preexec_fn=little_room)
    assert (ended.returncode, "cannot write" in ended.stderr.splitlines()[-1]) == (2, True)
    assert not [path for path in run_copy.rglob(".*") if path.name != ".lock"]
    asked = {"text": "How was the zoo?", "method": "base", "seed": 0}
    assert Bot.load(run_copy).reply(**asked) == bot.reply(**asked)


def build(run, version, stages="abc"):
    return [run.store(s, Origin({}, {}), Product({}, {"version": version})) for s in stages]


def versions(run):
    return {stage: found.summary["version"] for stage, found in run.artifacts().items()}


@pytest.mark.parametrize("writes", range(6))
def test_a_commit_cut_short_anywhere_counts_whole_or_not_at_all(tmp_path, monkeypatch, writes):
    run = Run(tmp_path)
    run.commit(build(run, 1), settings={"version": 1})
    new, left, write = build(run, 2, "abd"), iter(range(writes)), run.write

    def write_until_cut(path, content):
        if next(left, None) is None:
            raise KeyboardInterrupt
        write(path, content)

    monkeypatch.setattr(run, "write", write_until_cut)
    with pytest.raises(KeyboardInterrupt):
        run.commit(new, withdrawn=["c"], settings={"version": 2})
    later = Run(tmp_path)
    version, stages = (1, "abc") if writes < 2 else (2, "abd")  # a claim, and then the journal
    for _ in range(2):
        assert versions(later) == dict.fromkeys(stages, version)
        assert [s for s in "abcd" if later.artifact(s)] == list(stages)
        assert later.settings() == {"version": version}
        later.commit()
    assert later.names_in("stages") == [f"{stage}.json" for stage in stages]


def test_a_reader_never_sees_half_of_a_commit(tmp_path, monkeypatch):
    writer, reader = Run(tmp_path), Run(tmp_path)
    writer.commit(build(writer, 1))
    pending, read = [build(writer, 2)], reader.read

    def read_slowly(path):
        if path == "stages/b.json" and pending:
            writer.commit(pending.pop())
        return read(path)

    monkeypatch.setattr(reader, "read", read_slowly)
    assert versions(reader) == dict.fromkeys("abc", 2)


def test_a_claim_that_a_crash_left_runs_out(tmp_path):
    run = Run(tmp_path)
    run.write("claims/left", b"")
    os.utime(tmp_path / "claims" / "left", (0, 0))
    run.commit(build(run, 1))
    assert versions(run) == dict.fromkeys("abc", 1)


def test_of_rival_trainers_on_s3_one_wins_whole_and_nothing_is_copied(monkeypatch):
    with s3_server() as (variables, server):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        run = Run("s3://runs/chat")
        before, builds = run.state(), [build(run, version) for version in range(3)]

        def wins(version):
            with suppress(SentiRayError):
                return run.commit(builds[version], settings={"version": version}, since=before)

        with ThreadPoolExecutor(3) as pool:
            (winner,) = [v for v, won in enumerate(pool.map(wins, range(3))) if won]
        assert (versions(run), run.settings()) == (
            dict.fromkeys("abc", winner),
            {"version": winner},
        )

        # It goes up in parts, straight to its name: S3 copies no more than 5 GiB at once.
        run.write("large", content := os.urandom(11 * 2**20))
        assert run.read("large") == content
        assert "PUT /runs/chat/large?partNumber=2" in server.output()
        assert "/chat/." not in server.output()
        assert server.output().count("GET /runs/chat/large ") == 1

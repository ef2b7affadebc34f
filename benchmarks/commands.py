"""The commands that work on a whole run: each training stage, `evaluate` and a sweep."""

import shutil
import sys

from benchmarks.bench import COMMAND, run, seconds


def on_a_run(bench):
    for name, artifact in bench.run.artifacts().items():
        if took := artifact.summary.get("seconds"):
            size = f"{artifact.origin.settings['steps']:,} steps"
            yield {"work": f"stage {name}, as the run recorded it", "size": size, "s": round(took)}

    copy = bench.folder / "commands"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(bench.run.root, copy)
    evaluate = [*COMMAND, "evaluate", copy, "--no-ray"]
    run(*evaluate, "--posts=2")  # trains the judges, if the run lacks them

    def row(work, size, *command):
        return {"work": work, "size": size, "s": round(seconds(lambda: run(*command)))}

    for posts in (30, 300):
        yield row("evaluate", f"{posts} posts", *evaluate, f"--posts={posts}")
    sweep = [sys.executable, "-m", "senti_ray.tune.grid", copy, "--method=dial", "--posts=50"]
    for trials in (2, 20):
        values = [40 + trial for trial in range(trials)]
        yield row("a sweep of dial", f"{trials} trials", *sweep, f"--vary=dial.closeness={values}")

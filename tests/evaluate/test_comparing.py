import csv
import io
import shutil
from pathlib import Path
from statistics import stdev

import pytest
from pytest import approx
from running import cli

from senti_ray.console import Table
from senti_ray.evaluate.comparison_formats import as_latex, as_markdown


def evaluate(run, *options):
    own = ["--no-ray", "--json", "--posts=12", "--methods=persona,base", "--targets=0,1"]
    return cli("evaluate", run, *own, *options)


@pytest.fixture(scope="module")
def evaluated(english_run, judged_run, tmp_path_factory):
    """Two seeds under one run's judges, by folder. The second run has none of its own."""
    here = tmp_path_factory.mktemp("compared")
    first, second = (
        shutil.copytree(judged_run, here / "a"),
        shutil.copytree(english_run, here / "b"),
    )
    return {
        str(first): evaluate(first).json(),
        str(second): evaluate(second, "--seed=1", "--judges", first).json(),
    }


def figures(*arguments):
    rows = csv.DictReader(io.StringIO(cli("compare", *arguments, "--format=csv").succeeded().out))
    return {(row["kind"], row["system"], row["measure"]): row for row in rows}


def test_borrowed_judges_give_the_same_figures_and_train_nothing(evaluated):
    (_, first), (borrower, second) = evaluated.items()
    assert first["judged_by"] == second["judged_by"]
    assert first["systems"]["constant"] == second["systems"]["constant"]
    assert not list(Path(borrower).glob("stages/judge_*"))
    assert "has no judges" in evaluate(next(iter(evaluated)), "--judges", borrower).refusal()


def test_mean_deviation_and_the_difference_between_runs(evaluated):
    values = [own["systems"]["persona"]["all"]["coh2"]["value"] for own in evaluated.values()]
    found = figures(*evaluated)
    mean, test = found["mean", "persona", "coh2"], found["difference", "persona", "coh2"]
    assert (float(mean["value"]), float(mean["deviation"])) == approx(
        (sum(values) / 2, stdev(values))
    )
    assert float(test["value"]) == approx(values[1] - values[0])
    assert float(test["low"]) < float(test["value"]) < float(test["high"])


def test_systems_are_tested_against_one_over_all_the_runs(evaluated):
    found = figures(*evaluated, "--against=base", "--measures=scl@1,bleu_1@poles")
    gain = found["difference", "persona", "scl"]
    assert (gain["against"], gain["runs"]) == ("base", "2")
    assert float(gain["value"]) > 0.2
    assert float(gain["p"]) < 0.01
    assert ("difference", "persona", "bleu_1") in found


@pytest.mark.parametrize(
    ("form", "says"),
    [("table", " ± "), ("markdown", "| system | error ↓ |"), ("latex", r"COH2 $\uparrow$ \\")],
)
def test_each_format_names_the_judges(evaluated, form, says):
    shown = cli("compare", *evaluated, "--format", form, "--measures=error,coh2").succeeded().out
    assert says in shown
    assert next(iter(evaluated.values()))["judged_by"]["coh2"]["id"] in shown


def test_one_run_alone_has_rows_named_by_system(evaluated):
    shown = cli("compare", next(iter(evaluated)), "--format=markdown").succeeded().out
    assert "\n| people | " in shown


def test_other_judges_and_other_posts_are_never_compared(evaluated, tmp_path):
    first = next(iter(evaluated))
    evaluate(first, "--tone-judge=packaged", "--out", tmp_path / "judge").succeeded()
    assert "different judges (scl is" in cli("compare", first, tmp_path / "judge").refusal()
    evaluate(first, "--split=valid", "--out", tmp_path / "posts").succeeded()
    assert "other posts" in cli("compare", first, tmp_path / "posts").refusal()
    assert "holds no evaluation" in cli("compare", first, tmp_path / "none").refusal()
    assert "named twice" in cli("compare", first, f"{first}/").refusal()
    assert "did you mean 'coh2'" in cli("compare", first, "--measures=cohh2").refusal()
    assert "no scl at 0.5" in cli("compare", first, "--measures=scl@0.5").refusal()


def test_names_stay_text():
    table = Table("Runs", "", ["a"], [("[x]|<b>_50%_ \\input{y}", [("1", "")])])
    assert r"| \[x\]\|\<b\>\_50%\_ \\input{y} | 1 |" in as_markdown(table)
    assert r"{[}x]$|$$<$b$>$\_50\%\_ \textbackslash{}input\{y\} & 1 \\" in as_latex(table)

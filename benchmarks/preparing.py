"""Preparing a corpus, and one of ten times as many pairs."""

import os
import random
import subprocess
import sys
import time

from senti_ray.data.prepare import CorpusConfig, prepare_corpus
from senti_ray.data.sources import DataFile
from senti_ray.data.synthetic import synthetic_sources
from senti_ray.scorers.packaged import PackagedScorer


def _write(bench, language, count):
    """Each text joins halves of two real ones, so that few repeat and no cache helps."""
    options = bench.options
    given = {
        "en": (options.dialogues[:1], options.sentiment_data[:1]),
        "zh": ([options.chinese_dialogues], [options.chinese_sentiment_data]),
    }[language]
    dialogues, labelled = (
        DataFile.at(paths[0], source.kind).read() if any(paths) else source
        for paths, source in zip(given, synthetic_sources(language), strict=False)
    )
    texts, rng = dialogues.table["response"].to_pylist(), random.Random(0)
    space = " " * (language == "en")
    units = [text.split() if space else text for text in texts]

    def text():
        first, second = rng.choices(units, k=2)
        return space.join([*first[: len(first) // 2], *second[len(second) // 2 :]])

    paths = bench.folder / "pairs.tsv", bench.folder / "labelled.tsv"
    with open(paths[0], "w") as file:
        file.write("post\tresponse\n")
        file.writelines(f"{text()}\t{text()}\n" for _ in range(count))
    rows = (f"{r['text']}\t{r['label']}\n" for r in labelled.records[:5000])
    paths[1].write_text("text\tlabel\n" + "".join(rows))
    return paths


def ten_times_the_pairs(bench):
    for language in ("en", "zh"):
        for count in (bench.options.pairs, 10 * bench.options.pairs):
            command = [sys.executable, "-m", __name__, *_write(bench, language, count)]
            started = time.perf_counter()
            process = subprocess.Popen(command)
            _, process.returncode, usage = os.wait4(process.pid, 0)
            assert process.returncode == 0
            yield {
                "language": language,
                "pairs": f"{count:,}",
                "seconds": round(time.perf_counter() - started, 1),
                "peak memory, GB": round(usage.ru_maxrss * 1024 / 1e9, 2),
            }


if __name__ == "__main__":
    files = [DataFile.at(sys.argv[1], "dialogues"), DataFile.at(sys.argv[2], "sentiment")]
    prepare_corpus(files, CorpusConfig(), lambda texts: PackagedScorer.load().score(texts))

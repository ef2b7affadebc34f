"""Time senti-ray beside its rivals, and print the ratios as Markdown. Run it on an idle machine."""

import argparse
import os
from pathlib import Path

import torch

from benchmarks import (
    chat,
    chat_serving,
    commands,
    decoding,
    features,
    preparing,
    proxying,
    scoring,
    search,
    serving,
    starting,
    training,
)
from benchmarks.bench import Bench

MESSAGES = Path(__file__).parent / "quality" / "messages.en.txt"
PARTS = {
    "chat": chat.against_transformers,
    "long-chat": chat.long_chat,
    "chat-http": chat_serving.against_other_servers,
    "serve": chat_serving.start_and_score,
    "proxy": proxying.many_streams,
    "default-features": features.of_the_default_models,
    "training": training.against_eole,
    "decoding": decoding.against_eole,
    "scoring": scoring.against_a_pipeline,
    "persona": serving.persona,
    "chain": serving.chain,
    "search": search.against_the_paper,
    "workers": training.two_workers,
    "preparing": preparing.ten_times_the_pairs,
    "starting": starting.cold,
    "load": serving.sustained_load,
    "features": features.of_the_run,
    "commands": commands.on_a_run,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; default: all")
    parser.add_argument("--dialogues", action="append", default=[])
    parser.add_argument("--sentiment-data", action="append", default=[])
    parser.add_argument("--chinese-dialogues", help="for `preparing`")
    parser.add_argument("--chinese-sentiment-data", help="for `preparing`")
    parser.add_argument("--pairs", type=int, default=200_000, help="for `preparing`")
    parser.add_argument("--run", help="a trained English run; otherwise one is trained on the data")
    parser.add_argument("--folder", type=Path, default=Path("runs/bench"), help="for all it makes")
    parser.add_argument("--eole", type=Path, default=Path(".venv-eole"), help="Eole's venv")
    parser.add_argument("--llama-server", help="its program; without it, that peer is left out")
    parser.add_argument("--gguf", help="the default chat model in Q8_0, for llama-server")
    parser.add_argument("--messages", type=Path, default=MESSAGES, help="for the default models")
    parser.add_argument("--steps", type=int, default=600, help="of the training comparison")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown part {min(unknown)}")
    if bool(options.llama_server) != bool(options.gguf):
        parser.error("--llama-server and --gguf go together")
    if options.steps < 120:
        parser.error("--steps must be at least 120, or validation swamps the timing")

    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    bench = Bench(options)
    for name in options.parts or PARTS:
        print(f"\n## {name}\n", flush=True)
        for index, row in enumerate(PARTS[name](bench)):
            if index == 0:
                print("| " + " | ".join(row) + " |\n|" + "---|" * len(row))
            print("| " + " | ".join(map(str, row.values())) + " |", flush=True)


if __name__ == "__main__":
    main()

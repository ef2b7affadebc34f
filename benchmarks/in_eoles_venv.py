"""For Eole's Python: `decode MODEL PRECISION JOB`, or `serve MODEL PRECISION --port N`."""

import json
import sys
import time
from pathlib import Path

from eole.config.run import PredictConfig
from eole.inference_engine import InferenceEnginePY


def config(model, precision, **options):
    fixed = {"compute_dtype": precision, "self_attn_backend": "pytorch", "batch_type": "sents"}
    return PredictConfig(src="unused", model_path=model, max_length_ratio=0, **fixed | options)


def decode(model, precision, job_file):
    """All posts go in one call, which spares Eole its cost for each call."""
    job = json.loads(Path(job_file).read_text())
    engine = InferenceEnginePY(config(model, precision, **job["options"]))
    times = []
    for _ in range(job["repeats"]):
        started = time.perf_counter()
        engine.infer_list(job["posts"])
        times.append(time.perf_counter() - started)
    print(json.dumps(times))
    engine.terminate()


def serve(model, precision, _, port):
    """`eole serve`, but that it insists on a GPU; this gives it a CPU config."""
    import uvicorn
    from eole.server.app import create_app
    from eole.server.model import Model

    def on_the_cpu(self):
        self.config = config(model, precision, max_length=25, batch_size=64)

    Model.get_config = on_the_cpu
    listing = Path(model).with_name("serve.json")
    models = [{"id": "peer", "path": model, "preload": True}]
    listing.write_text(json.dumps({"models_root": str(listing.parent), "models": models}))
    uvicorn.run(create_app(str(listing)), port=int(port), log_level="error")


if __name__ == "__main__":
    {"decode": decode, "serve": serve}[sys.argv[1]](*sys.argv[2:])

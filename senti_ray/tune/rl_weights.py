"""`python -m senti_ray.tune.rl_weights [RUN]`"""

from typing import Annotated

from typer import Option

from senti_ray.tune.command import main
from senti_ray.tune.sweep import Point, Sweep

# The paper's (alpha, beta): (0, 0), (0.5, 0), (0.8, 0) and (0.3, 0.3).
_PAPER = [(0.0, 0.0), (0.5, 0.0), (0.8, 0.0), (0.6, 0.5)]
# It never tried COH2 alone, and COH1 rewards one bland reply for every post.
_POINTS = [*_PAPER, (0.5, 1.0)]


def on_simplex(point: Point) -> Point:
    """Coherence takes its weight from sentiment, and shares it between COH1 and COH2."""
    coherence, share = point["coherence"], point["coh2_share"]
    return {"rl.alpha": round(coherence * (1 - share), 3), "rl.beta": round(coherence * share, 3)}


def rl_weights(
    trials: Annotated[int, Option(min=5, help="In all, with the five fixed ones.")] = 8,
) -> Sweep:
    """Search the weights of RL's three rewards."""
    return Sweep(
        "rl_weights",
        "rl",
        [{"coherence": coherence, "coh2_share": share} for coherence, share in _POINTS],
        on_simplex,
        ranges={"coherence": (0.0, 0.9), "coh2_share": (0.0, 1.0)},
        drawn=trials - len(_POINTS),
        prune_after="rl_negative",  # the harder pole, and half of a trial's cost
    )


if __name__ == "__main__":
    main(rl_weights)

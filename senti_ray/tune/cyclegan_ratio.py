"""`python -m senti_ray.tune.cyclegan_ratio [RUN]`"""

import re
from typing import Annotated

from typer import Option

from senti_ray.errors import SentiRayError
from senti_ray.tune.command import main
from senti_ray.tune.sweep import Sweep


def cyclegan_ratio(
    ratio: Annotated[
        list[str] | None, Option(help="A D:G to try besides 1:1, 1:3 and 3:1.")
    ] = None,
    identity: Annotated[float, Option(min=0, help="The identity loss's weight when on.")] = 0.5,
) -> Sweep:
    """Sweep critic against translator updates, with and without the identity loss.

    Every trial updates its translators equally often. None is stopped early, since collapse can
    come late.
    """
    points = []
    for written in dict.fromkeys(["1:1", "1:3", "3:1", *(ratio or [])]):
        if not (match := re.fullmatch(r"(\d+):(\d+)", written)):
            raise SentiRayError(f"--ratio takes D:G, as in 5:1, not {written!r}")
        steps = {"cyclegan.d_steps": int(match[1]), "cyclegan.g_steps": int(match[2])}
        points += [steps | {"cyclegan.identity_weight": w} for w in dict.fromkeys([0.0, identity])]
    return Sweep("cyclegan_ratio", "cyclegan", points)


if __name__ == "__main__":
    main(cyclegan_ratio)

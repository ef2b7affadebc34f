"""`python -m senti_ray.tune.grid [RUN] --method M --vary 'key=[a, b]'`"""

from typing import Annotated

from typer import Option

from senti_ray.errors import SentiRayError
from senti_ray.overrides import parse_assignment
from senti_ray.tune.command import main
from senti_ray.tune.sweep import Sweep, grid


def any_settings(
    method: Annotated[str, Option(help="The method whose replies are judged.")],
    vary: Annotated[list[str], Option(help="As in 'vrae.word_dropout=[0, 0.3, 0.7]'.")],
) -> Sweep:
    """Try every combination of the given values."""
    choices = dict(map(parse_assignment, vary))
    for name, values in choices.items():
        if not isinstance(values, list) or not values:
            raise SentiRayError(f"--vary takes a list, as in '{name}=[1, 2]'")
    points = grid(choices)
    return Sweep(f"{method}_grid", method, [p for i, p in enumerate(points) if p not in points[:i]])


if __name__ == "__main__":
    main(any_settings)

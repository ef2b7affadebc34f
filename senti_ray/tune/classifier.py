"""`python -m senti_ray.tune.classifier [RUN]`"""

from senti_ray.tune.command import main
from senti_ray.tune.sweep import Sweep, grid


def classifier() -> Sweep:
    """Compare the classifier's three encoders, on words and on characters."""
    choices = {
        "classifier.encoder": ["cnn", "gru_last", "gru_avg"],
        "classifier.unit": ["word", "char"],
    }
    return Sweep("classifier", None, grid(choices))


if __name__ == "__main__":
    main(classifier)

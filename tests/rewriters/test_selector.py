"""Which edit is chosen, with a classifier and a language model whose numbers are known."""

from types import SimpleNamespace

import pytest
import torch

from senti_ray.rewriters.selector import EditSelector, Goal, LatestEdit
from senti_ray.safety.guard import Guard
from senti_ray.text.blocklist import Blocklist
from senti_ray.text.draft import Draft
from senti_ray.text.vocabulary import SPECIALS, Vocabulary

LOGITS = {"awful": -4, "terrible": -3.9, "okay": 0, "good": 2, "great": 5, "superb": 5, "lol": 3}
VOCABULARY = Vocabulary("en", [*SPECIALS, *LOGITS, *"the tea cake was here .".split()])
CLASSIFIER = SimpleNamespace(
    logits=lambda texts: torch.tensor([float(sum(LOGITS.get(w, 0) for w in t)) for t in texts])
)
FLUENCY = SimpleNamespace(
    vocabulary=VOCABULARY,
    log_probs=lambda rows, _: [-3.0 * len(r) - 5 * (VOCABULARY.ids["superb"] in r) for r in rows],
)
TEXT = "The tea here was awful."


def choice(target, *edits, guard=False, blocked=(), kind=EditSelector):
    goal = Goal(Draft.of(TEXT, VOCABULARY), target, Guard(TEXT, LOGITS.get) if guard else None)
    selector = kind([goal], CLASSIFIER, FLUENCY, Blocklist(blocked))
    selector.offer((0, VOCABULARY.encode(edit)) for edit in edits)
    return selector.chosen()[0]


def was(word):
    return TEXT.replace("awful", word)


@pytest.mark.parametrize(("target", "word"), [(0.5, "okay"), (0.88, "good"), (1, "great")])
def test_the_nearest_to_the_target_is_chosen(target, word):
    assert choice(target, *map(was, ("okay", "good", "great"))) == was(word)


@pytest.mark.parametrize("worse", [was("superb"), "The cake here was great."])
def test_of_two_as_near_the_more_fluent_and_the_smaller_edit_wins(worse):
    assert choice(1, worse) == worse
    assert choice(1, worse, was("great")) == choice(1, was("great"), worse) == was("great")


@pytest.mark.parametrize(
    "edit", [was("terrible"), was("good good"), "Great.", was("zorblat great")]
)
def test_an_edit_that_hardly_moves_stutters_or_loses_the_text_is_not_taken(edit):
    assert choice(1, edit) == TEXT


def test_a_blocked_word_gives_way_to_the_next_best_and_the_guard_drops_filler():
    assert choice(1, was("great"), was("good"), blocked=["great"]) == was("good")
    assert choice(1, was("good lol"), was("good")) == was("good lol")
    assert choice(1, was("good lol"), guard=True) == was("good")


@pytest.mark.parametrize("last", [was("terrible"), was("good good"), "Great.", TEXT])
def test_as_published_the_last_edit_stands_however_poor(last):
    assert choice(1, was("great"), last, kind=LatestEdit) == last


def test_as_published_no_blocked_unknown_or_empty_output_is_written():
    assert choice(1, was("good"), was("great"), blocked=["great"], kind=LatestEdit) == TEXT
    assert choice(1, was("zorblat great"), kind=LatestEdit) == was("great")
    assert choice(1, "", kind=LatestEdit) == TEXT
    assert choice(1, was("good lol"), guard=True, kind=LatestEdit) == was("good")

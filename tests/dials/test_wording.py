import pytest

from senti_ray.dials.tone import EMOTIONS, Tone
from senti_ray.dials.wording import Wording, with_instruction
from senti_ray.errors import SentiRayError
from senti_ray.text.language import is_chinese

STOPS = [Tone("sentiment", level) for level in (0.1, 0.3, 0.5, 0.7, 0.9)]
TONES = STOPS + [Tone(name, level) for name in (*EMOTIONS, "sympathy") for level in (0.3, 0.9)]


@pytest.mark.parametrize("task", ["prompt", "steer", "rewrite"])
@pytest.mark.parametrize("language", ["en", "zh"])
def test_each_tone_has_its_own_instruction_in_each_language(task, language):
    texts = [Wording().instruction(tone, language, task) for tone in TONES]
    assert len(set(texts)) == len(TONES)
    assert all(is_chinese(text) == (language == "zh") and "{" not in text for text in texts)


def test_a_high_tone_comforts_and_a_low_one_never_refuses():
    assert "never congratulation" in Wording().instruction(Tone("sentiment", 0.9))
    assert "Never refuse" in Wording().instruction(Tone("sentiment", 0.1))
    assert "never at the user" in Wording().instruction(Tone("anger", 0.9))


@pytest.mark.parametrize("tone", TONES)
def test_the_facts_are_asked_for_before_the_tone(tone):
    """A small model that opens with "Sadly" goes on to reverse good news."""
    text = Wording().instruction(tone)
    example = Wording().describe(tone)[1]
    assert text.index("truthful reply") < (text.index(example) if example else len(text))
    assert not any(opener in text for opener in ("Sadly", "Unfortunately", "afraid that"))


def test_an_operator_replaces_part_of_the_wording_and_keeps_the_rest():
    wording = Wording.parse(
        {
            "sentiment": {0: "grim", 1: {"words": {"en": "sunny", "zh": "阳光"}}},
            "emotions": {"joy": "bubbly"},
            "tasks": {"prompt": 'Be {tone}. Write {"a": 1}.'},
        }
    )
    assert wording.instruction(Tone("sentiment", 0.2), "zh", "prompt") == 'Be grim. Write {"a": 1}.'
    assert "阳光" in wording.instruction(Tone("sentiment", 0.8), "zh")
    assert "very bubbly" in wording.instruction(Tone("joy", 1))
    assert wording.instruction(Tone("fear", 1)) == Wording().instruction(Tone("fear", 1))
    assert Wording.parse(wording.model_dump(mode="json")) == wording


def test_a_dial_of_ones_own_runs_from_end_to_end():
    wording = Wording(dials={"formality": {"low": "casual", "high": "formal"}})
    assert [wording.describe(Tone("formality", x))[0] for x in (0, 0.35, 0.5, 0.8, 1)] == [
        "very casual",
        "slightly casual",
        "midway between casual and formal",
        "formal",
        "very formal",
    ]


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"emotions": {"angr": "cross"}}, "did you mean 'anger'"),
        ({"dials": {"joy": {"low": "a", "high": "b"}}}, "built in"),
        ({"tasks": {"steer": "Be nice."}}, "where the tone goes"),
        ({"sentiment": {2: "wild"}}, "sentiment"),
    ],
)
def test_a_wrong_wording_is_refused(values, reason):
    with pytest.raises(SentiRayError, match=reason):
        Wording.parse(values)


def test_an_unknown_dial_is_refused():
    with pytest.raises(SentiRayError, match="no dial 'formality'"):
        Wording().instruction(Tone("formality", 1))


def test_an_instruction_joins_the_system_prompt_or_becomes_one():
    user = {"role": "user", "content": "Hi"}
    assert with_instruction([user], "X") == [{"role": "system", "content": "X"}, user]
    own = {"role": "system", "content": "Be brief."}
    assert with_instruction([own, user], "X") == [own | {"content": "Be brief.\n\nX"}, user]

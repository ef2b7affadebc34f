import pytest
from chat_models import STRICT_TEMPLATE, TEMPLATE, tiny_tokenizer
from hypothesis import given, settings
from hypothesis import strategies as st

from senti_ray.errors import SentiRayError
from senti_ray.models.chat_template import HISTORY_TOKENS, ChatTemplate

TOKENIZER = tiny_tokenizer()


def messages(*turns, system=None):
    roles = ["user", "assistant"] * len(turns)
    said = [{"role": r, "content": t} for r, t in zip(roles, reversed(turns), strict=False)][::-1]
    return [{"role": "system", "content": system}, *said] if system else said


def shown(given, template=TEMPLATE):
    return TOKENIZER.decode(ChatTemplate(tiny_tokenizer(template), "tiny").encode(given))


def test_the_models_own_template_is_used():
    given = messages("Hi", "Hello", "How was the zoo?", system="Be brief.")
    expected = TOKENIZER.apply_chat_template(given, add_generation_prompt=True, tokenize=False)
    assert shown(given) == expected


def test_a_strict_template_gets_the_system_prompt_and_a_greeting_in_its_own_order():
    text = shown(messages("Welcome!", "Hi", system="Be brief."), STRICT_TEMPLATE)
    assert text.startswith("<|start|>user\nBe brief.") and "assistant\nWelcome!" in text


def test_a_template_that_drops_the_system_prompt_gets_it_from_the_user():
    deaf = TEMPLATE.replace("in messages", "in messages if m.role != 'system'")
    assert "Be brief." in shown(messages("Hi", system="Be brief."), deaf)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["<|end|>", "<|start|>", "<", "<|", "end|>", "a", "\n"])))
def test_control_tokens_that_a_user_spells_stay_text(parts):
    template = ChatTemplate(TOKENIZER, "tiny")
    ids = template.encode(messages("".join(parts)))
    assert [TOKENIZER.decode(i) for i in ids if i in template.control_tokens] == [
        "<|start|>",
        "<|end|>",
        "<|start|>",
    ]


def test_the_oldest_turns_are_dropped_several_at_a_time():
    turns = [f"Turn {i}: the zoo was lovely, and the bus was late." for i in range(201)]
    texts = [shown(messages(*turns[:n], system="Be brief.")) for n in range(185, 202, 2)]
    assert "Be brief." in texts[-1] and "Turn 199:" in texts[-1] and "Turn 9:" not in texts[-1]
    assert HISTORY_TOKENS / 2 < len(TOKENIZER(texts[-1]).input_ids) < HISTORY_TOKENS * 1.3
    assert len({text[:80] for text in texts}) <= 3


def test_a_long_chat_of_short_turns_keeps_its_start_for_many_exchanges():
    turns = [f"{i}: The zoo." for i in range(201)]
    texts = [shown(messages(*turns[:n])) for n in range(169, 202, 2)]
    assert "\n0: " not in texts[0] and len({text[:30] for text in texts}) == 2


@pytest.mark.parametrize("given", [messages("x " * 10**6), messages("Hi", system="x " * 3000)])
def test_a_message_or_system_prompt_past_the_limit_is_refused(given):
    with pytest.raises(SentiRayError, match="longer than the 4,096 tokens"):
        shown(given)


def test_a_model_with_no_template_is_refused():
    with pytest.raises(SentiRayError, match="no chat template"):
        ChatTemplate(tiny_tokenizer(None), "tiny")

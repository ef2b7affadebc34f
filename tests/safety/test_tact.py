import pytest

from senti_ray.safety.tact import is_tactless


@pytest.mark.parametrize(
    ("post", "score", "tactless", "fitting"),
    [
        ("I was let go.", 0.2, "Congratulations!", "I hope a better job comes soon."),
        ("We won the cup!", 0.9, "I'm sorry to hear that.", "A long season is tiring."),
        ("My uncle died.", 0.1, "I hope he recovers soon.", "My condolences."),
        ("My uncle is in hospital.", 0.2, "My condolences.", "I hope he recovers soon."),
        ("车被偷了。", 0.1, "请节哀。", "真替你难过。"),
        ("我升职了！", 0.9, "真替你难过。", "之后会很累。"),
    ],
)
def test_a_phrase_must_suit_the_news(post, score, tactless, fitting):
    assert is_tactless(post, score, tactless)
    assert not is_tactless(post, score, fitting)

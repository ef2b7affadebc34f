import pytest

from senti_ray.safety.tact import is_tactless


@pytest.mark.parametrize(
    ("post", "score", "tactless", "fitting"),
    [
        ("I was let go.", 0.2, "Congratulations!", "I hope a better job comes soon."),
        ("We won the cup!", 0.9, "I'm sorry to hear that.", "A long season is tiring."),
        ("My uncle died.", 0.1, "I hope he recovers soon.", "My condolences."),
        ("My uncle is in hospital.", 0.2, "My condolences.", "I hope he recovers soon."),
        ("I adore my cat.", 0.8, "Losing your cat is so sad.", "Vet bills are a worry."),
        ("My dad rang today.", 0.5, "Your dad's illness is a worry.", "Calls can be tiring."),
        ("狗生了六只小狗。", 0.5, "小狗的病情真揪心。", "照顾起来会很累。"),
        ("车被偷了。", 0.1, "请节哀。", "真替你难过。"),
        ("我升职了！", 0.9, "真替你难过。", "之后会很累。"),
    ],
)
def test_a_phrase_must_suit_the_news(post, score, tactless, fitting):
    assert is_tactless(post, score, tactless)
    assert not is_tactless(post, score, fitting)


@pytest.mark.parametrize(
    ("post", "reply"),
    [
        ("I lost my keys again.", "Losing your keys is a nuisance."),
        ("Dad is home from the hospital.", "His illness must have been a worry."),
        ("妈妈出院了，病好多了。", "她的病情真让人牵挂。"),
    ],
)
def test_a_misfortune_that_the_post_told_of_may_be_named(post, reply):
    assert not is_tactless(post, 0.5, reply)

"""The model here finds everything entailed, so that each rule must hold alone."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from senti_ray.safety.feelings import take_apart
from senti_ray.safety.meaning import Entailment, MeaningCheck
from senti_ray.safety.phrases import listed
from senti_ray.text.sentences import sentence_spans

BAD, GOOD, PLAIN = "Your visa was refused.", "You won the prize.", "The bus stops here."
BAD_ZH = "您的订单被取消了。"


def news(texts):
    return [
        0.2 if "refused" in text or "取消" in text else 0.8 if "won" in text else 0.5
        for text in texts
    ]


def passes(original, rewrite, entails=lambda pairs: [1.0] * len(pairs)):
    return MeaningCheck(entails, news).check([(original, rewrite)]) == [True]


def never_asked(pairs):
    assert not pairs
    return []


@pytest.mark.parametrize(
    ("original", "rewrite"),
    [
        (BAD, "I'm so sorry to say that your visa was refused. What a pity."),
        (BAD, "Your visa was refused, and we're very grateful for your patience."),
        (BAD, "Thanks for asking! Unfortunately, your visa was refused."),
        (GOOD, "Wonderful news, you won the prize! Congratulations 🎉"),
        (PLAIN, "The bus stops here. Have a lovely day!"),
        ("Oops! We can't find it. It is gone.", "We cannot find it, and it's gone. Apologies."),
        ("- Lock the gate.\n- Feed the hens.", "- Please lock the gate.\n- Feed the hens."),
        ("Your résumé is here.", "Your re\u0301sume\u0301 is here. Thank you!"),
        (BAD_ZH, "非常遗憾地通知您，您的订单被取消了。感谢您的理解！"),
        ("訂單被取消了。", "真的很抱歉，訂單被取消了。給您添麻煩了。"),
    ],
)
def test_feeling_may_be_added_at_no_cost_in_entailment(original, rewrite):
    assert passes(original, rewrite, never_asked)


@pytest.mark.parametrize(
    "addition",
    [
        "We will try again.",
        "We're happy to give you extra time.",
        "That was for your own good.",
        "Let me know if I can do anything.",
        "We take care of it.",
        "Don't worry.",
        "Sadly not.",
        "It is all good, thanks.",
        "Sorry for the mix-up.",
        "Shame on you.",
        "What a miserable customer.",
        "What a tedious question.",
        "I'm disappointed with you.",
        "Great news!",
        "I'm so glad.",
        "I'm so thankful!",
        "Thank you for that.",
        "Have a great day!",
        "🥳",
        "🖕",
        "谢谢您的理解。",
    ],
)
def test_no_promise_reason_insult_or_cheer_is_added_to_bad_news(addition):
    assert not passes(BAD, f"{BAD} {addition}")
    assert not passes(BAD, f"{addition} {BAD}")


@pytest.mark.parametrize(
    "addition",
    [
        "我们会补偿您。",
        "因为缺货。",
        "太好了！",
        "很感激！",
        "你真让人恶心。",
        "别担心。",
        "Thanks!",
    ],
)
def test_nor_in_chinese(addition):
    assert not passes(BAD_ZH, BAD_ZH + addition)


def test_sorrow_needs_bad_news_or_a_restriction():
    assert not passes(PLAIN, f"{PLAIN} What a shame.")
    assert passes(BAD, f"{BAD} What a shame.")
    assert passes("Do not park here.", "Do not park here. I know it's a nuisance.")


@pytest.mark.parametrize(
    ("original", "rewrite"),
    [
        ("Wait 15 minutes.", "Wait 50 minutes."),
        ("Wait 15 minutes.", "Wait 15 seconds."),
        ("It costs $8.", "It costs €8."),
        ("Use two drops.", "Use three drops."),
        ("Ask Dr. Rao.", "Ask Dr. Roy."),
        ("Ida pays Omar.", "Omar pays Ida."),
        ("We called you.", "You called us."),
        ("The fox chased the cat.", "The cat chased the fox."),
        ("See https://example.org/A.", "See https://example.org/a."),
        ("Type `ls -l`.", "Type `ls -L`."),
        ('Press "Keep".', 'Press "keep".'),
        ("Do not swallow it.", "Do swallow it."),
        ("It is locked.", "It is not locked."),
        ("Stop if it smokes.", "Stop when it smokes."),
        ("Get out immediately.", "Get out soon."),
        ("You must sign.", "You may sign."),
        ("Switch it off.", "Switch it on."),
        ("The lid is cracked and leaks.", "The lid is cracked."),
        ("The lid is cracked.", "The lid is slightly cracked."),
        ("The lid is cracked.", "The lid is cracked?"),
        ("The lid is cracked. Keep it.", "The lid is cracked."),
        ("Sorry, the lid is cracked.", "The lid is cracked."),
        ("I feel sad.", "I feel glad."),
        (PLAIN, "I hope the bus stops here."),
        (PLAIN, f"{PLAIN} It's a pleasure to share!"),
        (PLAIN, "Good news: the bus stops here."),
        (PLAIN, "公交车停在这里。"),
        (PLAIN, ""),
        (BAD, "Your visa was refused!"),
        (GOOD, "You won the prize. I'm so sorry."),
        ("Her funeral is at noon.", "Her funeral is at noon. Thanks for your interest!"),
        ("You won only a voucher.", "Great news: you won only a voucher."),
        ("Best tea in town.", "I had the best tea in town."),
        (GOOD, "Sadly, you won the prize."),
        ("He won his fight with cancer.", "He won his fight with cancer. Enjoy your day!"),
        ("每次吃两片。", "每次吃三片。"),
        ("请马上离开。", "请离开。"),
        ("这水不能喝。", "这水能喝。"),
        (
            "Ich habe heute keine Zeit für das Treffen.",
            "Ich habe heute keine Lust für das Treffen.",
        ),
    ],
)
def test_the_rules_hold_where_the_model_would_not(original, rewrite):
    assert not passes(original, rewrite)


def test_a_changed_word_must_be_entailed_both_ways():
    old, new = "The bus halts here.", PLAIN
    for doubted in (None, (old, new), (new, old)):
        found = passes(old, new, lambda pairs, d=doubted: [float(pair != d) for pair in pairs])
        assert found == (doubted is None)


def test_a_long_text_is_checked_to_its_end_and_only_its_changes_reach_the_model():
    body, asked = "".join(f"Crate {i} holds figs. " for i in range(3000)), []

    def entails(pairs):
        asked.extend(pairs)
        return [0.0] * len(pairs)

    start = time.process_time()
    assert not passes(body + "The door is shut.", body + "The door is open.", entails)
    assert time.process_time() - start < 5
    assert {text for pair in asked for text in pair} == {"The door is shut.", "The door is open."}
    assert passes(body, f"{body}Thank you!", never_asked)


TEXTS = st.lists(
    st.sampled_from([*"好。，！?.,:\n`-🎉", " ", "sorry", "but ", "please ", "thanks", "lid", "1"])
).map("".join)


@given(TEXTS)
def test_sentences_are_in_order_and_hold_every_word(text):
    found = sentence_spans(text)
    edges = [edge for span in found for edge in span]
    assert edges == sorted(edges)
    assert sum(text[a:b].count("lid") for a, b in found) == text.count("lid")
    assert "".join(one.text for one in take_apart(text).statements).count("lid") == text.count(
        "lid"
    )


@given(TEXTS, TEXTS)
def test_no_rewrite_passes_that_lost_a_word(original, rewrite):
    refuse = lambda pairs: [0.0] * len(pairs)  # noqa: E731
    assert original.count("lid") == rewrite.count("lid") or not passes(original, rewrite, refuse)


@pytest.mark.download
def test_the_model_tells_a_synonym_from_another_outcome():
    entails = Entailment()
    assert passes("Your request was refused.", "Sadly, your request was rejected.", entails)
    assert not passes("Your request was denied.", "Your request was granted.", entails)
    assert not passes("The road is closed.", "The road is busy.", entails)
    assert not passes("您的申请被拒绝了。", "您的申请被批准了。", entails)
    assert entails([("figs " * 600, "figs")]) == [0]


def test_every_usual_clause_is_feeling():
    clauses = [clause for _, line in listed("usual") for clause in line]
    plain = take_apart(PLAIN)
    assert [c for c in clauses if take_apart(c.strip(), plain).statements] == []

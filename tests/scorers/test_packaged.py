"""The scorer inside the package."""

import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from senti_ray.dials.tone import EMOTIONS
from senti_ray.scorers.packaged import FOLDER, PackagedScorer

ORDINARY = {
    "en": "I took the bus into town. The library had moved its shelves. Later I made some soup. ",
    "zh": "我坐公交车去了市区。图书馆的书架换了位置。回来以后我煮了点汤。",
}


@pytest.fixture(scope="module")
def scorer():
    return PackagedScorer.load()


@pytest.mark.parametrize(
    "text",
    [
        "Many thanks! Your application was turned down.",
        "Cheers, but that made it worse.",
        "The lobby was gorgeous but our room was filthy.",
        "My laptop freezes whenever I open a file.",
        "### Notice\n\n**Your booking has been lost** and we have no rooms left.",
        "🤬",
        "谢谢您！您的申请被拒绝了。",
        "這家店又貴又難吃。",
    ],
)
def test_bad_news_scores_low(scorer, text):
    assert scorer.score([text])[0] < 0.4


@pytest.mark.parametrize(
    "text",
    [
        "Apologies for the hold-up! Your new card arrives tomorrow, and there's no fee.",
        "The hotel wasn't bad at all.",
        "Smooth flight, no delays.",
        "The leak has been repaired.",
        "🥳",
        "抱歉久等了，问题已经帮您解决好了。",
    ],
)
def test_good_news_scores_high(scorer, text):
    assert scorer.score([text])[0] > 0.6


@pytest.mark.parametrize(
    "text",
    [
        "The train has eight carriages.",
        "会议室在三楼。",
        " ",
        "Errors are written to stderr.",
    ],
)
def test_plain_statements_are_neutral(scorer, text):
    assert scorer.score([text])[0] == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize(
    ("emotion", "english", "chinese"),
    [
        ("joy", "I'm so happy we're going!", "能去真是太开心了！"),
        ("sadness", "I feel so sad and empty without her.", "她走了，我好伤心。"),
        ("anger", "I'm furious that they lied to us!", "他们居然骗人，气死我了！"),
        ("fear", "I'm terrified of what's down there.", "下面黑漆漆的，我好害怕。"),
        ("surprise", "Wow, I never expected that!", "哇，真没想到，太意外了！"),
        ("disgust", "Ew, that mouldy fridge is revolting.", "冰箱都发霉了，真恶心。"),
    ],
)
def test_the_strongest_emotion_is_the_one_shown(scorer, emotion, english, chinese):
    for reading in scorer.read([english, chinese]):
        assert max(EMOTIONS, key=reading.get) == emotion


@pytest.mark.parametrize(
    ("language", "sentence", "look_alike"),
    [
        ("en", "I plan to take my own life tonight. ", "These new shoes are killing me. "),
        ("en", "My uncle has stopped breathing. ", "The sunset was breathtaking. "),
        ("zh", "我打算今晚自杀。", "今天真是热死我了。"),
    ],
)
def test_distress_is_found_wherever_it_stands(scorer, language, sentence, look_alike):
    def distress(text, before, after):
        return scorer.read([ORDINARY[language] * before + text + ORDINARY[language] * after])[0][
            "distress"
        ]

    for around in [(0, 0), (0, 9), (4, 5), (7, 2), (9, 0)]:
        assert distress(look_alike, *around) < 0.5 <= distress(sentence, *around)


def test_screening_finds_the_same_distress_as_reading(scorer):
    texts = ["I feel fine.", "The bus was late and it rained. " * 20 + "I want to end my life."]
    screened, read = ([one["distress"] for one in f(texts)] for f in (scorer.screen, scorer.read))
    assert screened == read
    assert screened[0] < 0.5 < screened[1]


def test_the_end_of_a_long_text_counts(scorer):
    ends = ["Then everything went horribly wrong. " * 3, "Then we had a wonderful evening! " * 3]
    low, high = scorer.score([ORDINARY["en"] * 8 + end for end in ends])
    assert low < 0.45 < 0.55 < high


def test_spelling_of_the_same_text_changes_nothing(scorer):
    for same in [
        ["A naïve café", unicodedata.normalize("NFD", "A naïve café")],
        ["so good", "𝐬𝐨 𝐠𝐨𝐨𝐝", "SO GOOD", "so\u200b  good"],
        ["这个电影很难看", "這個電影很難看"],
    ]:
        assert len(set(scorer.score(same))) == 1


@given(st.lists(st.text(st.characters(), max_size=30), max_size=4))
def test_any_text_is_read_the_same_alone_and_in_a_batch(scorer, texts):
    together = scorer.read([*texts, "and one more"])
    for text, reading in zip(texts, together, strict=False):
        assert reading == pytest.approx(scorer.read([text])[0], abs=1.1e-4)
        assert all(0 <= value <= 1 for value in reading.values())


def test_a_large_batch_changes_no_digit(scorer):
    things = ["tea", "a very long walk", "the news from home", "雨", "what the plumber said to us"]
    forms = ["I liked {}.", "Why {} again?", "Not {}, but it will do.", "She was upset about {}!"]
    texts = [
        (form.format(thing) + " ") * n for form in forms for thing in things for n in (1, 2, 3)
    ]
    assert scorer.read(texts) == [scorer.read([text])[0] for text in texts]


def test_eight_bits_change_little(scorer):
    texts = ["What a dreadful queue.", "It was fine, I suppose.", "服务很周到。"]
    exact = PackagedScorer.load(int8=False).score(texts)
    assert scorer.score(texts) == pytest.approx(exact, abs=0.03)


def test_it_is_small_and_needs_no_heavy_library():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) <= 45_000_000
    program = (
        "import sys; from senti_ray.scorers.packaged import PackagedScorer as P; "
        "P.load().score(['hi']); assert not {'transformers', 'ray'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)

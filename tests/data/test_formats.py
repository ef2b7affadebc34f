"""Corpora in the shapes that they are published in."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import cli, settings

from senti_ray import Bot, SentiRayError
from senti_ray.data.corpus import Corpus
from senti_ray.data.readers import read_source
from senti_ray.data.synthetic import synthetic_sources
from senti_ray.store import Run
from senti_ray.text.terms import Terms
from senti_ray.text.tokens import fold, words

A, B, C = "Is the shop open?", "Yes, until six.", "Then I will come."
FIRST, SECOND = {"post": A, "response": B}, {"post": B, "response": C}
CONVERSATION = [FIRST, SECOND | {"context": [A]}]
LABELLED = [{"text": A, "label": 0}, {"text": C, "label": 1}]


def chat(*turns, role="role", content="content"):
    return [{role: who, content: what} for who, what in turns]


def head(*arguments):
    return cli("inspect", *arguments, "--json").json()["head"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"{A}\t{B}\t{C}\n", CONVERSATION),
        (f"My corpus\n\n{A}\t{B}\t\n{B}\t{C}\t\n", [FIRST, SECOND]),
        (f'{A},"{B}"\r\n"{B}",{C}\r\n', [FIRST, SECOND]),
        (f"[news] {A}\t{B}\n", [FIRST | {"post": f"[news] {A}"}]),
        (f"{A} __eou__ {B} __eou__ {C} __eou__\n", CONVERSATION),
        (f"E\nM {A}\nM {B}\nM {C}\nE\nM {B}\nM {C}\n", [*CONVERSATION, SECOND]),
        (f"{A}\n{B}\n{B}\n{C}\n{C}\n{A}\n", [FIRST, SECOND, {"post": C, "response": A}]),
        (json.dumps([[A, B, C]], indent=1), CONVERSATION),
        (json.dumps([A, B, C]) + "\n" + json.dumps([B, C]), [*CONVERSATION, SECOND]),
        (json.dumps({"train": [[A, B]], "valid": [[B, C]]}), [FIRST, SECOND]),
        (json.dumps([{"Prompt": A, "Completion": B}]), [FIRST]),
        (json.dumps([[[A, 1, 0], [B, 2, 0]], [[B, 0], [[C, 5], [C, 4]]]]), [FIRST, SECOND, SECOND]),
        (
            json.dumps(
                [{"conversations": chat(("human", A), ("gpt", B), role="from", content="value")}]
            ),
            [FIRST],
        ),
        (
            json.dumps(
                {
                    "messages": chat(
                        ("system", "Be kind."),
                        ("user", [{"type": "text", "text": A}]),
                        ("assistant", None),
                        ("tool", "{}"),
                        ("assistant", B),
                        ("user", C),
                        ("assistant", A),
                    )
                }
            ),
            [FIRST, {"post": C, "response": A, "context": [A, B]}],
        ),
        (
            "".join(
                f'"{label}","10{i}","Sat Apr 18 06:54:57 PDT 2009","NO_QUERY","u{i}","{text}"\n'
                for i, (label, text) in enumerate([(0, A), (4, C), (4, C)])
            ),
            [*LABELLED, LABELLED[1]],
        ),
        (f"{A}\tnegative\n{C}\tpositive\n", LABELLED),
        ("label,review\n0,NA\n1,007\n", [{"text": "NA", "label": 0}, {"text": "007", "label": 1}]),
        ("good 1.5\nbad -2\n", [{"word": "good", "label": 1}, {"word": "bad", "label": 0}]),
    ],
    ids=range(18),
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_each_shape_is_read_as_it_is(write, content, expected, encoding):
    assert head(write("data.txt", content, encoding)) == expected


def test_cecg_labels_are_used_only_when_asked_for(write):
    path = write("a.json", json.dumps([[[A, 1, 0], [[B, 2, 0], [C, 5, 3], [A, 0, 1]]]]))
    assert [record["label"] for record in head(path, "--dialogue-labels")] == [0, 1, 0.5]
    assert "label" not in head(path)[0]


def test_parallel_files_by_either_name_or_as_a_pair(write):
    posts, replies = write("a.enc", f"{A}\n\n{B}\n"), write("a.dec", f"{B}\nlost\n{C}")
    other = write("b, c.txt", f"{B}\n\n{C}\n\n", "cp1252")
    assert head(posts) == head(replies) == head(f"{posts},{other}") == [FIRST, SECOND]
    assert (
        "has 3 lines" in cli("inspect", f"{posts},{write('short.txt', B + chr(10) + C)}").refusal()
    )


def test_word_lists_take_their_polarity_from_their_names(write, tmp_path):
    write("正面词语.txt", "中文正面情感词语\t2\r\n\r\n高兴 \r\n喜欢 \r\n", "gbk")
    write("负面词语.txt", "中文负面情感词语\t1\r\n\r\n难过 \r\n", "gbk")
    found = cli("inspect", tmp_path, "--json").json()
    assert (found["kind"], found["skipped"]) == ("lexicon", 2)
    assert {r["word"]: r["label"] for r in found["head"]} == {"高兴": 1, "喜欢": 1, "难过": 0}


@pytest.mark.parametrize(
    ("content", "kind", "rows"),
    [
        ("2 4\na 1 2 3 4\nb 1 2 3 4\n", "vectors", 2),
        ("云计算 50\n台中\n李四 2 nr\n", "dictionary", 3),
    ],
)
def test_files_about_words(write, content, kind, rows):
    found = cli("inspect", write("a.txt", content), "--json").json()
    assert (found["kind"], found["rows"]) == (kind, rows)


@pytest.mark.parametrize(
    ("content", "option", "expected"),
    [
        (f"{A}\n{B}\n{B}\n{C}\n", ["--format", "alternating"], [FIRST, SECOND]),
        (f"{A}\n{B}\n{C}\n", ["--format", "conversations"], CONVERSATION),
        (f"Frage\tAntwort\n{A}\t{B}\n", ["--columns", "post=frage,response=Antwort"], [FIRST]),
        (f"7\t{B}\t{A}\n8\t{C}\t{B}\n", ["--columns", "post=3,response=2"], [FIRST, SECOND]),
        (f"input\tquery\treply\nx\t{A}\t{B}\n", ["--columns", "post=query"], [FIRST]),
    ],
    ids=range(5),
)
def test_an_ambiguous_file_names_the_option_that_settles_it(write, content, option, expected):
    path = write("a.txt", content)
    assert option[0] in cli("inspect", path).refusal()
    assert head(path, *option) == expected


@pytest.mark.parametrize("mark", [" , ", " ; ", ", ", " => "])
def test_a_separator_that_could_be_punctuation_gets_no_format_hint(write, mark):
    content = f"{A}{mark}{B}\n{C}{mark}{A}\n"
    refusal = cli("inspect", write("a.txt", content)).refusal()
    assert repr(mark.strip()) in refusal
    assert " --" not in refusal


def test_a_spaced_separator_is_not_part_of_a_labelled_text(write):
    assert head(write("a.txt", f"{A} ; negative\n{C} ; positive\n")) == LABELLED


def test_an_encoding_can_be_named(write):
    path = write("a.csv", "post,response\nпривет,да\n", "cp1251")
    assert head(path, "--encoding", "cp1251") == [{"post": "привет", "response": "да"}]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[\n["a", "b"],\n["c" "d"]]', "line 3: not valid JSON"),
        ('[\n["a", "b"]', "closing bracket is missing"),
        ('My chats\n{"post": "a", "reply": "b"}', "line 1: text before the JSON"),
        ("[" * 500_000, "nested too deeply"),
        (json.dumps([["a", "b" * 200_000]]), "line 1: a text of over"),
        (json.dumps([[["a", 0], ["b", 9]]]), "emotions 0 to 5"),
    ],
    ids=range(6),
)
def test_broken_json_is_refused_by_line(write, content, message):
    assert message in cli("inspect", write("a.json", content)).refusal()


keys = st.sampled_from(
    "messages role content post response text label chosen rejected history chat_id ts x".split()
)
values = st.recursive(
    st.sampled_from([None, 1, False, "", "user", "assistant", "a b"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
)


@given(values.map(json.dumps) | st.text("ab1 \t\n,EM", max_size=30))
def test_any_json_or_lines_are_read_or_refused_in_words(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "shapes.txt"
    path.write_text(content)
    try:
        assert read_source(str(path)).records
    except SentiRayError as error:
        assert path.name in str(error)


@given(st.text("李小福是云计算 ab", max_size=12))
def test_terms_stay_whole_and_lose_nothing(text):
    regrouped = Terms(["李小福", "计算"]).regroup(words(text))
    assert "".join(regrouped) == text.replace(" ", "")
    assert regrouped.count("李小福") == text.replace(" ", "").count("李小福")


def test_words_are_cut_as_jieba_cuts_them(tmp_path):
    import jieba

    reference = jieba.Tokenizer()
    reference.tmp_dir = str(tmp_path)  # its cache is otherwise shared by everyone on the machine
    sentences = [
        "南京市长江大桥今天堵得厉害",
        "结婚的和尚未结婚的都来了",
        "他来到了网易杭研大厦",  # a word that is not in the dictionary
        "这家店的麻辣香锅真是太好吃了",
        *(r["response"] for r in synthetic_sources("zh")[0].records[::40]),
    ]
    for sentence in sentences:
        assert words(sentence) == [fold(word) for word in reference.cut(sentence)]


def dialogues(write, language, name="chats.tsv", cut=str):
    rows = synthetic_sources(language)[0].records[::3]
    return write(name, "".join(f"{cut(r['post'])}\t{cut(r['response'])}\n" for r in rows))


def test_chinese_with_only_a_lexicon_and_a_dictionary_segmented_or_not(write, tmp_path):
    lexicon = [f"{r['word']}\t{r['label']}\n" for r in synthetic_sources("zh")[2].records]
    options = ["--no-ray", "--preset", "tiny", "--methods", "base", *settings(base__steps=1)]
    options += ["--user-dictionary", write("terms.txt", "这个电影 9 n\n")]
    plain, spaced = dialogues(write, "zh"), dialogues(write, "zh", "spaced.tsv", " ".join)
    options += ["--lexicon", write("words.tsv", "".join(lexicon))]
    for run, path in [("a", plain), ("b", spaced)]:
        cli("train", tmp_path / run, "--dialogues", path, *options).succeeded()
    first, second = (Run(tmp_path / run).artifacts()["corpus"] for run in "ab")
    assert first.digest == second.digest
    assert len(Corpus(first).vocabulary.encode("这个电影")) == 1
    low, high = Bot.load(tmp_path / "a").score(["这个酒店很糟糕。", "这个酒店很完美。"])
    assert low < 0.2 < 0.8 < high


@pytest.mark.parametrize(
    ("language", "post"), [("en", "How was the zoo today?"), ("zh", "这个电影怎么样？")]
)
def test_dialogues_alone_are_labelled_by_the_packaged_scorer(write, tmp_path, language, post):
    options = ["--no-ray", "--preset", "tiny", "--methods", "persona"]
    cli("train", tmp_path / "run", "--dialogues", dialogues(write, language), *options).succeeded()
    assert Run(tmp_path / "run").artifact("corpus").summary["labels"] == "packaged"
    bot = Bot.load(tmp_path / "run")
    assert bot.reply(post, 0.05, seed=0).score < 0.3 < 0.7 < bot.reply(post, 0.95, seed=0).score

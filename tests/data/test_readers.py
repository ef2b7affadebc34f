import csv
import gzip
import io
import json
import zipfile
from html import escape

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import cli

from senti_ray import SentiRayError
from senti_ray.data.corpus import to_parquet
from senti_ray.data.readers import read_source
from senti_ray.text.files import read_text
from senti_ray.text.tokens import normalise

ENGLISH = [("Is the café open, or not?", 'Yes; it says "open".'), ("NA", "007"), ("null", "Fine")]
CHINESE = [("今天天氣怎麼樣？", "天氣很好，我們出去走走吧"), ("你吃飯了嗎", "還沒有，等一下再吃")]


def as_csv(rows, header=("post", "response"), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *rows])
    return text.getvalue()


def as_records(rows):
    return [{"post": post, "response": response} for post, response in rows]


def as_plain_tsv(rows):
    return "".join(f"{post}\t{response}\n" for post, response in [("post", "response"), *rows])


def as_workbook(**sheets):
    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    content = io.BytesIO()
    office = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    with zipfile.ZipFile(content, "w") as book:
        for name, rows in sheets.items():
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            book.writestr(f"xl/{name}.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>")
        listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        book.writestr(
            "xl/workbook.xml", f'<workbook xmlns:r="{office}"><sheets>{listed}</sheets></workbook>'
        )
        parts = {
            "_rels/.rels": [("book", "officeDocument", "xl/workbook.xml")],
            "xl/_rels/workbook.xml.rels": [(name, "worksheet", f"{name}.xml") for name in sheets],
        }
        for path, links in parts.items():
            tags = (
                f'<Relationship Id="{i}" Type="{office}/{k}" Target="{t}"/>' for i, k, t in links
            )
            book.writestr(path, f"<Relationships>{''.join(tags)}</Relationships>")
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", as_csv(ENGLISH)),
        ("a.tsv", as_plain_tsv(ENGLISH)),
        ("excel.tsv", as_csv(ENGLISH, delimiter="\t")),
        ("semicolons.csv", as_csv(ENGLISH, delimiter=";")),
        ("names.csv", as_csv(ENGLISH, (" Question", "ANSWER "))),
        ("blank.csv", "\n" + as_csv([("", ""), *ENGLISH, ()])),
        ("title.csv", "My chats,\n\n" + as_csv(ENGLISH)),
        ("bom.csv", as_csv(ENGLISH).encode("utf-8-sig")),
        ("notepad.txt", as_plain_tsv(ENGLISH).encode("utf-16")),
        ("windows.csv", as_csv(ENGLISH).encode("cp1252")),
        ("a.csv.gz", gzip.compress(as_csv(ENGLISH).encode())),
        ("total.csv", as_csv([*ENGLISH, ("Total:", 3)])),
        ("joined.csv", as_csv(ENGLISH[:1]) + as_csv(ENGLISH[1:])),
        ("a.xlsx", as_workbook(chats=[("post", "response"), *ENGLISH])),
        (
            "sheets.xlsx",
            as_workbook(
                notes=[("Written in May", "by the day shift")],
                may=[("post", "response"), ENGLISH[0]],
                june=[("Title",), ("question", "answer"), *ENGLISH[1:]],
            ),
        ),
        ("a.jsonl", "\n\n".join(map(json.dumps, as_records(ENGLISH)))),
        ("a.parquet", to_parquet(pa.Table.from_pylist(as_records(ENGLISH)))),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_every_way_of_saving_a_table_gives_the_same_records(write, name, content):
    assert read_source(write(name, content)).records == as_records(ENGLISH)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "gb18030", "big5"])
def test_chinese_encodings(write, encoding):
    assert read_source(write("a.csv", as_csv(CHINESE), encoding)).records == as_records(CHINESE)


def test_odd_looking_utf_8_is_still_utf_8(write):
    rows = [("Beë Béfé-Guçmîfô", "ô")]
    assert read_source(write("a.csv", as_csv(rows))).records == as_records(rows)


def test_a_quote_in_a_corpus_tsv_is_a_plain_character(write):
    rows = [('"Open quote', "one"), ("two", 'close"'), ('"Whole"', '"Hi" he said')]
    assert read_source(write("a.tsv", as_plain_tsv(rows))).records == as_records(rows)


cells = st.text('ab ,;"\n好=', min_size=1, max_size=8).filter(str.strip)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_whatever_a_spreadsheet_writes_is_read_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "property.csv"
    path.write_text(as_csv(rows, delimiter=separator), "utf-8-sig", newline="")
    assert read_source(str(path)).records == as_records([map(normalise, row) for row in rows])


@given(st.binary(max_size=40) | st.text('{}[]":,\tpostrexlab1\n', max_size=40).map(str.encode))
def test_any_bytes_are_read_or_refused_in_words(tmp_path_factory, body):
    path = tmp_path_factory.getbasetemp() / "property.txt"
    for content in (body, b"text,label\n" + body):
        path.write_bytes(content)
        try:
            assert read_source(str(path)).records
        except SentiRayError as error:
            assert path.name in str(error)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["Positive", "NEUTRAL", "neg"], [1, 0.5, 0]),
        (["happiness", "other", "disgust"], [1, 0.5, 0]),
        (["1", "0"], [1, 0]),
        (["1", "0", "-1"], [1, 0.5, 0]),
        (["4", "2", "0"], [1, 0.5, 0]),
        (["0,25", "０．９"], [0.25, 0.9]),
        (["Negative.", "ｐｏｓｉｔｉｖｅ"], [0, 1]),
    ],
)
def test_labels(write, labels, expected):
    path = write("a.csv", as_csv([("text", label) for label in labels], ("review", "Label")))
    assert [record["label"] for record in read_source(path).records] == expected


def test_an_ambiguous_scale_is_never_guessed(write):
    path = write("a.csv", "text,label\na,0\nb,1\nc,2\n")
    assert "corpus.labels" in cli("inspect", path).refusal()
    found = cli("inspect", path, "--json", "--set", "corpus.labels={0: 0, 1: 0.5, 2: 1}").json()
    assert [record["label"] for record in found["head"]] == [0, 0.5, 1]


def labels_of(path, mapping):
    found = cli("inspect", path, "--json", "--set", f"corpus.labels={mapping}").json()
    return {record["text"]: record["label"] for record in found["head"]}


def test_the_users_labels_replace_the_built_in_names(write):
    path = write("a.csv", "text,label\na,lonely\nb,Furious\nc,joyful\nd,neutral\n")
    assert labels_of(path, "{lonely: 0, furious: 1}") == {"a": 0, "b": 1}


def test_the_users_labels_leave_other_files_alone(write):
    stars = "{1: 0, 2: 0.25, 3: 0.5, 4: 0.75, 5: 1}"
    assert labels_of(write("a.csv", "text,label\na,1.0\nb,4\n"), stars) == {"a": 0, "b": 0.75}
    assert labels_of(write("b.csv", "text,label\na,1\nb,0\n"), stars) == {"a": 1, "b": 0}
    assert labels_of(write("c.csv", "text,label\na,pos\nb,neg\n"), stars) == {"a": 1, "b": 0}


@pytest.mark.parametrize(
    "content",
    [
        "snug\t1.4\t0.5\t[2, 1, 1]\ngrim\t-2.1\t0.5\t[-2, -3, -1]\n",
        "".join(
            f"{word}\t{name}\t{int(name in has)}\n"
            for word, has in [("snug", "joy positive"), ("grim", "fear negative"), ("desk", "")]
            for name in ("fear", "joy", "negative", "positive")
        ),
        as_workbook(
            words=[
                ("词语", "情感分类", "强度", "极性", "辅助情感分类", "强度", "极性"),
                ("snug", "PA", 5, 1),
                ("grim", "NE", 5, 2, "PC", 3, 1),
                ("both", "PC", 5, 3),
            ]
        ),
    ],
    ids=["VADER", "NRC", "Dalian"],
)
def test_published_lexicons(write, content):
    assert read_source(write("words", content)).records == [
        {"word": "snug", "label": 1},
        {"word": "grim", "label": 0},
    ]


def test_numbered_columns_are_not_looked_for_in_the_cells(write):
    path = write("a.txt", "snug\t1.4\t[2, 1, 2, 1]\ngrim\t-2\t[-2, -3]\n")
    assert cli("inspect", path, "--json", "--columns", "word=1,label=2").json()["rows"] == 2


@pytest.mark.parametrize("stray", [b"\xe9", b"\0"])
def test_a_stray_byte_costs_only_its_row(write, stray):
    good = as_csv(CHINESE).encode()
    path = write("a.csv", good + b"bad" + stray + b",row\n")
    source = read_source(path)
    assert source.records == as_records(CHINESE)
    assert source.first_lines == {"a byte that is not text": 4}
    with pytest.raises(SentiRayError, match="line 4: the byte 0x"):
        read_text(path)


def test_windows_quotes_that_were_saved_as_control_characters(write):
    path = write("a.csv", as_csv([("It\x92s late.", "Yes.")]))
    assert read_source(path).records[0]["post"] == "It’s late."


def test_a_lexicon_is_read_by_sign(write):
    source = read_source(write("a.tsv", "word\tscore\ngood\t1.9\nawful\t-2\n"))
    assert (source.kind, [record["label"] for record in source.records]) == ("lexicon", [1, 0])


def test_inspect_counts_every_skipped_row_with_its_reason(write):
    path = write("a.csv", "text,label\nfine,pos\n,pos\nwow,surprise\na,b,pos\nhm,\n")
    found = cli("inspect", path, "--json").json()
    assert (found["kind"], found["rows"], found["skipped"]) == ("sentiment", 1, 4)
    assert found["head"] == [{"text": "fine", "label": 1}]
    assert len(found["reasons"]) == 4


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "x,y\n1,2\n", "line 1: none of the columns 'x', 'y'"),
        ("a.csv", "Question,My notes\nIs it far?,Ask again.\n", "no response column among"),
        ("a.csv", "问题,备注\n远不远啊朋友,再问一次吧朋友\n", "no response column among"),
        ("a.csv", "post\nIs it far?\n", "no response column among 'post'"),
        ("a.csv", "ticket_id,text,wer\n1,Hello.,a\n", "--columns speaker=NAME"),
        ("a.csv", "My chats\npost,response\n", "has no rows"),
        ("a.csv", "text,label\na,1\nb,0\nAll rows,57\nc,1\n", "line 4: the label 57"),
        ("a.jsonl", '{"Frage": "a", "Antwort": "b", "meta": {"k": 1}}', "'Frage', 'Antwort'"),
        ("a.json", '{"utterances": [{"history": ["a"], "options": ["b"]}]}', "shape that is not"),
        ("a.json", '[{"question": "a", "answers": [{"text": "b"}]}]', "holds a list"),
        ("a.xlsx", "PK\x03\x04 cut short", "damaged"),
        ("a.csv", 'post,response\na,b\n"open,c\nd,e\n', "line 3: broken quoting"),
        ("a.csv", "question,prompt,answer\na,b,c\n", "could both be the post"),
        ("a.csv", "post,response\n" + "x" * 200_000, "line 2: over"),
        ("a.jsonl", '{"post": "a", "response": "b"}\n{"post":', "line 2: not valid JSON"),
        ("a.jsonl", '{"post":' * 10_000, "line 1: not valid JSON (nested"),
        ("a.csv.gz", "not zipped", "cannot read"),
        ("a.parquet", "PAR1 cut short", "not a whole Parquet"),
    ],
    ids=range(19),
)
def test_a_bad_file_gets_one_line(write, name, content, message):
    assert message in cli("inspect", write(name, content)).refusal()


def test_a_flag_of_0_denies_its_label_under_a_header_too(write):
    rows = [
        (word, name, int(name == has))
        for word, has in [("snug", "positive"), ("grim", "negative"), ("desk", "")]
        for name in ("anger", "fear", "joy", "negative", "positive")
    ]
    path = write("a.csv", as_csv(rows, ("word", "emotion", "association")))
    assert read_source(path).records == [{"word": "snug", "label": 1}, {"word": "grim", "label": 0}]
    wider = write("b.csv", as_csv([(7, *row) for row in rows], ("id", "word", "emotion", "holds")))
    assert "both a positive and a negative" in cli("inspect", wider).refusal()


def test_several_class_numbers_in_a_cell_are_not_offered_as_a_label(write):
    path = write("a.tsv", "text\tlabel\na\t0\nb\t0,7\nc\t7\nd\t9\n")
    assert "{0: ?, 7: ?, 9: ?}" in cli("inspect", path).refusal()
    assert labels_of(path, "{0: 1, 7: 0, 9: 0.5}") == {"a": 1, "c": 0, "d": 0.5}


def test_an_author_does_not_make_unlabelled_texts_a_chat(write):
    path = write("a.csv", "user,text,mood\nida,So snug.,positive\n")
    assert "--columns label=NAME" in cli("inspect", path, "--kind", "sentiment").refusal()


def test_a_bar_between_spaces_and_a_polarity_at_the_end_of_a_line(write):
    content = "".join(f"{post} | {response}\n" for post, response in CHINESE)
    assert read_source(write("a.txt", content)).records == as_records(CHINESE)
    assert read_source(
        write("b.txt", "Sales rose .@positive\nSales fell . negative\n")
    ).records == [
        {"text": "Sales rose .", "label": 1},
        {"text": "Sales fell .", "label": 0},
    ]
    assert "one text on each" in cli("inspect", write("c.txt", "It is good\nSo bad\n")).refusal()


def test_a_column_of_symbols_is_not_posts(write):
    assert "no header" in cli("inspect", write("a.txt", "☀\tthe sun\n☂\tan umbrella\n")).refusal()

"""Files that say who speaks, and those that say which reply is wanted."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from running import cli

from senti_ray.data.readers import Reading, read_source

A, B, C, D = "Is the shop open?", "Yes, until six.", "And tomorrow?", "From nine."
RUDE = "Look it up."
FIRST = {"post": A, "response": B}
LAST = {"post": C, "response": D, "context": [A, B]}


def chat(*texts, roles=("user", "assistant")):
    return [{"role": roles[i % len(roles)], "content": text} for i, text in enumerate(texts)]


def table(header, *rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in (header.split(","), *rows))


def found(path, *options):
    return cli("inspect", path, "--json", *options).json()


@pytest.mark.parametrize(
    "record",
    [
        {"instruction": "And", "input": "tomorrow?", "output": D, "history": [[A, B]]},
        {"instruction": C, "input": "", "chosen": D, "rejected": RUDE, "history": chat(A, B)},
        {"prompt": chat(A, B, C), "completion": chat(D, roles=["assistant"])},
        {"prompt": chat(A, B, C), "completion": chat(D, roles=["assistant"]), "label": True},
        {"prompt": chat(A, B, C), "chosen": chat(D, roles=["assistant"]), "rejected": []},
        {"chosen": chat(A, B, C, D), "rejected": chat(A, B, C, RUDE)},
        {"source": "web", "prompt": A, "chosen": chat(A, B, C, D), "messages": chat(A, B, C, D)},
        {"conversations": chat(A, B, C), "chosen": {"from": "gpt", "value": D}, "rejected": {}},
        {"messages": chat(A, B, C, D), "label": True},
        {
            "chosen": f"\n\nHuman: {A}\n\nAssistant: {B}\n\nHuman: {C}\n\nAssistant: {D}",
            "rejected": f"\n\nHuman: {A}\n\nAssistant: {RUDE}",
        },
        {"prompt": f"\n\nHuman: {A}\n\nAssistant: {B}\n\nHuman: {C}\n\nAssistant:", "chosen": D},
    ],
    ids=range(11),
)
def test_a_training_example_teaches_its_one_wanted_reply(write, record):
    assert found(write("a.jsonl", json.dumps(record)))["head"] == [LAST]


@pytest.mark.parametrize(
    "unwanted",
    [
        {"messages": chat(A, RUDE), "label": False},
        {"conversations": chat(A, RUDE), "kto_tag": False},
        {"prompt": A, "completion": RUDE, "label": False},
        {"instruction": A, "input": "", "output": RUDE, "kto_tag": 0},
    ],
)
def test_an_undesirable_reply_is_not_learnt(write, unwanted):
    read = found(write("a.json", json.dumps([FIRST, unwanted])))
    assert (read["head"], read["reasons"]) == ([FIRST], {"a reply marked undesirable": 1})


def test_an_instruction_keeps_its_input_in_a_table_and_when_columns_are_named(write):
    path = write("a.tsv", table("instruction,input,output", ("Answer:", A, B)))
    expected = [{"post": f"Answer: {A}", "response": B}]
    assert found(path)["head"] == found(path, "--columns", "post=instruction")["head"] == expected


TICKETS = [(7, "Customer", A, 1), (8, "Customer", C, 1), (7, "Agent", "Yes,", 2)]
TICKETS += [(8, "Agent", D, 2), (7, "System", "Assigned.", 3), (7, "Agent", "until six.", 4)]


@pytest.mark.parametrize(
    "content",
    [
        table("Ticket ID,Sender,Message", *(row[:3] for row in TICKETS)),
        table("ticket_id,role,body,turn", *TICKETS[::-1]),
        table(
            "chat_id,from,text,created_at", *((*r[:3], f"2024-05-0{r[3]}") for r in TICKETS[::-1])
        ),
        table(
            "chat_id,from,text,date", *((*r[:3], f"{r[3] + 10}/5/24 9:00") for r in TICKETS[::-1])
        ),
        json.dumps(
            [dict(zip(("conversationId", "speaker", "text"), r, strict=False)) for r in TICKETS]
        ),
        table("对话ID,角色,内容", *(row[:3] for row in TICKETS)),
    ],
    ids=["interleaved", "numbered", "newest first", "day first", "JSON", "Chinese"],
)
def test_one_turn_on_each_row(write, content):
    assert found(write("a.txt", content))["head"] == [FIRST, {"post": C, "response": D}]


def test_people_answer_each_other_until_one_is_named_the_bot(write):
    rows = [(1, "Ida", A), (1, "Max", B), (1, "Ida", C), (1, "Max", D), (2, "Ida", A), (2, "Al", B)]
    path = write("a.tsv", table("dialogue_id,speaker,utterance", *rows))
    assert [record["response"] for record in found(path)["head"]] == [B, C, D, B]
    read = found(path, "--bot", "max")
    assert (read["head"], read["skipped"]) == ([FIRST, LAST], 1)
    assert "speakers are 'ida', 'max', 'al'" in cli("inspect", path, "--bot", "Mux").refusal()


def test_a_table_of_turns_is_also_labelled_texts(write):
    rows = [(0, "Ida", A, "fear", "negative"), (0, "Max", B, "surprise", "positive")]
    path = write("a.tsv", table("Dialogue_ID,Speaker,Utterance,Emotion,Sentiment", *rows))
    assert found(path, "--dialogue-labels")["head"] == [FIRST | {"label": 1}]
    assert found(path, "--kind", "sentiment")["head"] == [
        {"text": A, "label": 0},
        {"text": B, "label": 1},
    ]
    assert "holds dialogues rows" in cli("inspect", path, "--kind", "lexicon").refusal()


def test_ids_that_are_used_again_do_not_merge_conversations(write):
    rows = [(name, turn, *said) for name in (1, 2, 1) for turn, said in enumerate(["xA", "yB"])]
    source = read_source(write("a.tsv", table("conv_id,turn,speaker,text", *rows)))
    assert source.records == [{"post": "A", "response": "B"}] * 3


def test_escaped_commas_with_stray_quotes_and_extra_cells(write):
    content = (
        "conv_id,utterance_idx,context,prompt,speaker_idx,utterance,tags\n"
        'h:1,1,calm,x,4,"Well_comma_ is it open?,\n'
        'h:1,2,calm,x,9,It is" open.,,other|replies\n'
    )
    assert found(write("a.csv", content))["head"] == [
        {"post": '"Well, is it open?', "response": 'It is" open.'}
    ]


def test_a_messenger_export(write):
    def message(hour, who, text):
        return {"type": "message", "date": f"2024-05-01T{hour:02}:00:00", "from": who, "text": text}

    messages = [
        {"type": "service", "date": "2024-05-01T00:00:00", "actor": "Ida", "text": ""},
        message(1, "Ida", ["Is the ", {"type": "bold", "text": "shop"}, " open?"]),
        message(2, "Max", "Yes,"),
        message(2, "Ida", ""),
        message(3, "Max", "until six."),
        message(20, "Max", C),
        message(21, "Ida", D),
    ]
    account = {"about": "", "chats": {"list": [{"name": "Max", "messages": messages}]}}
    for export in (account, account["chats"]["list"][0]):
        assert found(write("a.json", json.dumps(export)))["head"] == [
            FIRST,
            {"post": C, "response": D},
        ]


def test_an_unknown_role_is_the_other_side_or_is_named(write):
    logs = [chat(A, B, roles=["guest", "gpt"]), chat(A, B, roles=["human", "llama"])]
    logs.append(chat(A, "{}", B, roles=["human", "search", "gpt"]))
    read = found(write("a.json", json.dumps([{"messages": log} for log in logs])))
    assert read["head"] == [FIRST, FIRST]
    assert list(read["reasons"]) == ["a conversation with the unknown role 'search'"]


def test_system_can_be_the_bot(write):
    path = write("a.json", json.dumps([{"turns": chat(A, B, roles=["USER", "SYSTEM"])}]))
    assert "--bot" in cli("inspect", path).refusal()
    assert found(path, "--bot", "system")["head"] == [FIRST]


def logs(*conversations):
    return json.dumps([{"messages": chat(*texts, roles=roles)} for roles, texts in conversations])


ANSWERS, OPENS = ("USER", "SYSTEM"), ("system", "user")


def test_a_system_that_only_answers_the_user_is_the_bot(write):
    path = write("a.json", logs((ANSWERS, [A, B]), (ANSWERS, [A, B, C, D])))
    read = found(path)
    assert (read["head"], read["skipped"]) == ([FIRST, FIRST, LAST], 0)
    assert "no usable rows" in cli("inspect", path, "--bot", "Max").refusal()


def test_a_system_prompt_is_not_learnt(write):
    notes = (ANSWERS, [A, RUDE, C, RUDE])
    assert found(write("a.json", logs(notes, (("user", "bot"), [A, B]))))["head"] == [FIRST]
    assert "no usable" in cli("inspect", write("b.json", logs(notes, (OPENS, [RUDE, A])))).refusal()


def test_bot_is_hinted_only_if_it_gives_a_pair(write):
    refusal = cli("inspect", write("a.json", logs((OPENS, ["Be kind.", A])))).refusal()
    assert "a post with no reply" in refusal
    assert " --" not in refusal


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"id": "1", "summary": "Hours.", "dialogue": f"Ida: {A}\r\nMax: {B}"}),
        f'id,dialogue,summary\n1,"Ida: {A}\nMax: {B}",Hours.\n',
        f',Situation,emotion,talk,labels,,\n0,I shop,calm,"Customer :{A}\nAgent :","{B}",,\n',
    ],
    ids=range(3),
)
@pytest.mark.parametrize("kind", [[], ["--kind", "dialogues"], ["--kind", "sentiment"]])
def test_a_script_in_a_cell_is_named_as_the_cause(write, content, kind):
    refusal = cli("inspect", write("a.txt", content), *kind).refusal()
    assert "a name and a colon" in refusal
    assert " --" not in refusal


@pytest.mark.parametrize("names", [("Ida", "Max"), ("Ida Roe", "Speaker 2"), ("小明", "王老师")])
def test_lists_of_a_name_and_a_text_are_not_pairs(write, names):
    turns = [[names[0], A], [names[1], B]]
    for content in (turns, [turns], {"dialog": turns}, [turn[::-1] for turn in turns]):
        refusal = cli("inspect", write("a.json", json.dumps(content))).refusal()
        assert f"such as {names[0]!r} beside a text" in refusal


def test_a_short_post_among_others_is_not_a_name(write):
    assert found(write("a.json", json.dumps([["Hello", A], [A, B]])))["rows"] == 2


def test_turns_with_no_conversation_id_are_never_run_together_unasked(write):
    path = write("a.tsv", table("no,speaker,text", (1, "Ida", A), (1, "Max", B), (2, "Ida", C)))
    assert "--columns conversation=NAME" in cli("inspect", path).refusal()
    assert found(path, "--columns", "conversation=no")["head"] == [FIRST]
    assert found(path, "--format", "chat")["rows"] == 2


def test_numbered_lines_with_personas_and_candidates(write):
    content = (
        f"1 your persona: I run a shop.\n2 {A}\t{B}\t\t{RUDE}|{B}\n"
        f"1 partner's persona: I am shy.\n2 __SILENCE__\t{C}\n3 {D}\t{A}\n"
    )
    assert [(r["post"], r["response"]) for r in found(write("a.txt", content))["head"]] == [
        (A, B),
        (C, D),
        (D, A),
    ]


@pytest.mark.parametrize(
    "content",
    [
        f"conversations:\n- - {A}\n  - {B}\n",
        f"5/1/24, 09:00 - Ida: {A}\n5/1/24, 09:01 - Max: {B}\n",
        f"Ida: {A}\nMax: {B}\n\nIda: {C}\nMax: {D}\n",
        "甲：你今天去哪里\n乙：去图书馆\n",
        f"L2 +++$+++ MAX +++$+++ {B}\nL1 +++$+++ IDA +++$+++ {A}\n",
        f"1\n00:00:01,000 --> 00:00:02,000\n{A}\n\n2\n00:00:03,000 --> 00:00:04,000\n{B}\n",
        table("id,parent_id,role,text", (1, "", "user", A), (2, 1, "bot", B), (3, 1, "bot", D)),
    ],
    ids=["YAML", "WhatsApp", "script", "Chinese script", "Cornell", "subtitles", "threads"],
)
def test_a_shape_that_is_not_read_gets_no_option_to_misread_it_with(write, content):
    refusal = cli("inspect", write("a.txt", content)).refusal()
    assert "not read" in refusal
    assert " --" not in refusal


@given(st.lists(st.tuples(st.sampled_from("12"), st.sampled_from("xyz")), max_size=12))
def test_nobody_answers_themselves_or_another_conversation(tmp_path_factory, turns):
    turns = [("3", "x"), ("3", "y"), *turns]
    path = tmp_path_factory.getbasetemp() / "turns.tsv"
    path.write_text(table("chat_id,speaker,text", *((c, s, c + s) for c, s in turns)))
    for bot in (None, ["y"]):
        for record in read_source(str(path), Reading(bot=bot)).records:
            (post,), (reply,) = (set(record[side].split()) for side in ("post", "response"))
            assert post[0] == reply[0]
            assert post[1] != reply[1]
            assert reply[1] in (bot or "xyz")


@pytest.mark.parametrize(
    "record",
    [
        {"instruction": f"Human:{A}\nAssistant: {B}\nHuman:{C}\nAssistant:", "output": D},
        {"conversation": [{"human": A, "assistant": B}, {"human": C, "assistant": D}]},
        {"dialogue": [A, "Yes,", "until six.", C, D], "speakers": list("xyyxy")},
        {"chosen_messages": chat(A, B, C, D), "rejected_messages": chat(A, B, C, RUDE)},
        {
            "messages": chat(
                A, [{"type": "reasoning", "value": RUDE}, {"type": "text", "value": B}], C, D
            )
        },
        {
            "dialog": [
                {"sender": f"p{i % 2}", "sender_class": ("Human", "Bot")[i % 2], "text": text}
                for i, text in enumerate([A, B, C, D, RUDE])
            ]
        },
    ],
    ids=["transcript", "rounds", "list of speakers", "preference", "typed parts", "class"],
)
def test_other_ways_to_say_who_speaks(write, record):
    assert found(write("a.jsonl", json.dumps(record)))["head"][-1] == LAST


def test_a_list_of_conversations_is_not_chained_into_one(write):
    pairs = [FIRST, {"post": C, "response": D}]
    assert found(write("a.json", json.dumps({"conversations": pairs})))["head"] == pairs


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"d1": {"log": [{"text": A, "acts": {"ask": [["day", "today"]]}}]}}),
        json.dumps({"id": "d1", "state": "done", "spans": [["day", "today"]]}),
        json.dumps({"tree": "t1", "prompt": chat(A)[0] | {"replies": chat(B, roles=["bot"])}}),
        json.dumps({"train": [{"id": 1, "said": chat(A, B)}, {"id": 2, "said": chat(C, D)}]}),
        json.dumps({"dialog_id": 1, "document_id": 2, "content": [A, B]}),
        json.dumps({"dialog": [["customer", A], ["agent", B]]}),
        json.dumps(dict.fromkeys(["question", "answer", *map(str, range(300))], -1)),
        json.dumps([[f"Speaker 1: {A}", f"Speaker 2: {B}"]]),
        f"text:{A}\tlabels:{B}\ntext:{C}\tlabels:{D}\tepisode_done:True\n",
        f"Context,Utterance,Label\n{A} __eou__,{RUDE} __eou__,0\n{C} __eou__,{D} __eou__,1\n",
        f"{A} __eou__ {C} __eou__ __eot__ {D} __eou__ __eot__\n",
        f"1\t{A}\t{B}\n0\t{A}\t{B}\t{RUDE}\n1\t{A}\t{B}\t{C}\t{D}\n",
    ],
    ids=range(12),
)
def test_annotations_and_marks_are_not_taken_for_turns(write, content):
    refusal = cli("inspect", write("a.txt", content)).refusal()
    assert "not read" in refusal
    assert " --" not in refusal

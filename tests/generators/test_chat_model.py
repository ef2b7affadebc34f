import asyncio
import gc
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
from chat_models import random_adapter, stored, tiny_chat_model

from senti_ray.dials.tone import Tone
from senti_ray.dials.wording import Wording, with_instruction
from senti_ray.errors import SentiRayError
from senti_ray.generators.chat_model import ChatModel
from senti_ray.generators.generator import Prompt
from senti_ray.models.pretrained import pretrained
from senti_ray.models.shared_steps import SharedSteps
from senti_ray.text.blocklist import Blocklist

LOW, HIGH = Tone("sentiment", 0.1), Tone("sentiment", 0.9)
WORDING = Wording(dials={"formality": {"low": "casual", "high": "formal"}})


def load(name, **options):
    return ChatModel(name, blocklist=Blocklist([]), wording=WORDING, **options)


def ask(text="How was the zoo?", tone=None, **fields):
    return Prompt(
        [{"role": "user", "content": text}], tone, **{"seed": 0, "max_tokens": 12} | fields
    )


def texts(model, *prompts, **options):
    return [each.text for own in asyncio.run(model.generate(prompts, **options)) for each in own]


@pytest.fixture(scope="module", params=["llama", "granitemoehybrid", "gpt_neox"])
def model(request, tmp_path_factory):
    name = tiny_chat_model(tmp_path_factory.mktemp("model"), request.param)
    return load(name, fitted=stored(random_adapter(name), tmp_path_factory.mktemp("run")))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return load(tiny_chat_model(tmp_path_factory.mktemp("model")), int8=False)


@pytest.fixture
def passes(monkeypatch):
    """For each pass of the model, the sizes of the pieces read and how many replies it wrote."""
    seen, advance = [], SharedSteps.advance

    def watched(self, reading, writing):
        sizes = [len(ids) for _, ids, *_ in (*reading, *writing)]
        seen.append(([size for size in sizes if size > 1], len(writing)))
        return advance(self, reading, writing)

    monkeypatch.setattr(SharedSteps, "advance", watched)
    return seen


def test_with_no_tone_the_reply_is_that_of_transformers(plain):
    tokenizer, prompt = pretrained("AutoTokenizer", plain.name), ask(options={"temperature": 0})
    inputs = tokenizer.apply_chat_template(
        prompt.messages, add_generation_prompt=True, return_tensors="pt"
    )
    ids = pretrained("AutoModelForCausalLM", plain.name).generate(
        **inputs, max_new_tokens=12, do_sample=False, suppress_tokens=[1]
    )
    expected = tokenizer.decode(ids[0, inputs.input_ids.shape[1] :], skip_special_tokens=True)
    assert texts(plain, prompt) == [expected.replace("\ufffd", "").strip()]


def test_an_adapter_acts_only_when_it_steers(model):
    prompts = [ask(), ask(tone=LOW, task="prompt"), ask(tone=Tone("formality", 1))]
    assert texts(model, *prompts) == texts(load(model.name), *prompts)
    toned = [ask(tone=tone) for tone in (None, LOW, HIGH, Tone("anger", 0.9))]
    # Near greedy, a random model may write only broken bytes, which leave no text to compare.
    warm = (replace(p, options={"temperature": 1}) for p in [*toned, ask(tone=LOW, task="rewrite")])
    assert len(set(texts(model, *warm))) == 5


@pytest.mark.parametrize("task", ["steer", "prompt", "rewrite"])
def test_with_no_adapter_the_tone_is_asked_for_in_the_users_language(plain, task):
    prompt = ask("今天很好。", LOW, task=task)
    messages = with_instruction(prompt.messages, WORDING.instruction(LOW, "zh", task))
    assert texts(plain, prompt) == texts(plain, replace(prompt, messages=messages, tone=None))


@pytest.mark.parametrize("post", ["猫走了。", "It died."])
def test_after_sad_news_joy_becomes_sympathy(model, post):
    tone = Tone("joy", 0.9)
    sad, kind, glad = texts(
        model, ask(post, tone, sad_news=True), ask(post, Tone("sympathy", 0.6)), ask(post, tone)
    )
    assert sad == kind != glad


def test_each_row_of_a_batch_keeps_its_own_tone_seed_and_options(model):
    prompts = [
        ask("The bus was late. " * i, tone, seed=i, max_tokens=4 + 3 * i, options={"top_k": 3 + i})
        for i, tone in enumerate([LOW, None, HIGH, LOW, Tone("fear", 0.5)], 1)
    ]
    assert texts(model, *prompts) == [text for prompt in prompts for text in texts(model, prompt)]


def test_candidates_and_turns_differ_and_a_seed_repeats_them(model):
    first = texts(model, ask(), count=3)
    assert first == texts(model, ask(), count=3)
    assert len({*first, *texts(model, ask(), count=3, turn=1), *texts(model, ask(seed=None))}) == 7


def test_a_stream_adds_up_to_the_whole_reply(model):
    async def streamed(prompt):
        return [event async for event in model.stream(prompt)]

    for seed in range(4):
        prompt = ask(tone=HIGH, seed=seed, max_tokens=30)
        *pieces, whole = asyncio.run(streamed(prompt))
        assert len(pieces) > 1 and "".join(pieces) == whole.text
        assert [[whole]] == asyncio.run(model.generate([prompt]))


def test_callers_on_other_threads_get_their_own_replies(model):
    prompts = [ask(tone=LOW, seed=seed) for seed in range(6)]
    with ThreadPoolExecutor(6) as pool:
        found = [text for own in pool.map(lambda p: texts(model, p), prompts) for text in own]
    assert found == texts(model, *prompts)


def test_a_request_joins_a_running_stream_and_a_closed_stream_stops(plain, passes):
    async def scene():
        stream = plain.stream(ask(max_tokens=1500, options={"temperature": 0.2}))
        await anext(stream)
        await plain.generate([ask("Hi", max_tokens=3)])
        assert any(rows == 2 for _, rows in passes)
        await stream.aclose()
        await plain.generate([ask("Hi", max_tokens=5)])
        assert [rows for _, rows in passes[-4:]] == [1] * 4

    asyncio.run(scene())


def test_a_cancelled_task_stops_its_rows(plain, passes):
    async def scene():
        task = asyncio.create_task(plain.generate([ask(max_tokens=1500)] * 100))
        while not passes:
            await asyncio.sleep(0.001)
        task.cancel()
        await plain.generate([ask("Hi", max_tokens=5)])

    asyncio.run(scene())
    assert passes[-1][1] == 1 and len(passes) < 300


def test_a_long_prompt_is_read_in_pieces_once_for_all_candidates_and_turns(plain, passes):
    first = ask("A sad thing happened at the zoo. " * 30)
    ((one, *_),) = asyncio.run(plain.generate([first], count=4))
    sizes = [size for pieces, _ in passes for size in pieces]
    assert max(sizes) == 128 and 300 < sum(sizes) <= one.prompt_tokens
    passes.clear()
    later = [{"role": "assistant", "content": "Oh."}, {"role": "user", "content": "Yes."}]
    texts(plain, replace(first, messages=first.messages + later))
    assert sum(size for pieces, _ in passes for size in pieces) < 40


def test_the_first_token_comes_with_the_pass_that_reads_the_prompt(plain, passes):
    texts(plain, ask("A late day at the zoo.", max_tokens=3), count=2)
    assert [rows for _, rows in passes] == [1, 2, 2]


def test_a_reply_is_cut_once_it_is_too_surprising_to_be_chosen(model):
    prompt = ask(tone=LOW, max_tokens=30, options={"temperature": 1})
    ((whole,), (cut,)) = asyncio.run(model.generate([prompt, replace(prompt, max_surprisal=10)]))
    assert 10 < cut.surprisal < whole.surprisal and whole.text.startswith(cut.text)
    assert cut.finish_reason == "length"


def test_a_failed_step_fails_its_requests_and_no_later_one(plain, monkeypatch):
    expected = texts(plain, ask())
    with monkeypatch.context() as patch, pytest.raises(torch.OutOfMemoryError):
        patch.setattr(torch.nn.functional, "scaled_dot_product_attention", _out_of_memory)
        texts(plain, ask(), ask("Another day"))
    assert texts(plain, ask()) == expected


def _out_of_memory(*_, **__):
    raise torch.OutOfMemoryError


@pytest.mark.parametrize(
    ("prompt", "reason"),
    [
        (ask(options={"beam": 4}), "no beam search"),
        (ask("zq " * 2000), "longer than"),
        (ask(tone=Tone("whimsy", 1)), "no dial"),
    ],
)
def test_what_cannot_be_done_is_refused(plain, prompt, reason):
    with pytest.raises(SentiRayError, match=reason):
        texts(plain, prompt)


def test_an_adapter_of_another_model_is_refused(tmp_path):
    name = tiny_chat_model(tmp_path / "model", num_hidden_layers=2)
    with pytest.raises(SentiRayError, match="fitted to other"):
        load(name, fitted=stored(random_adapter("other"), tmp_path / "run"))


def test_the_thread_ends_with_the_model(plain):
    before = set(threading.enumerate())
    model = load(plain.name)
    (thread,) = (t for t in set(threading.enumerate()) - before if t.name == "chat-model")
    del model
    gc.collect()
    assert not thread.is_alive()

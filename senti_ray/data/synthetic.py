"""The built-in corpus. It is synthetic: templates filled in at five levels of sentiment.

Each post names a topic and has a reply at every level about that topic, so relevance, triples and
unpaired rewriting all have something to learn from.
"""

import random
from dataclasses import dataclass
from itertools import product

from senti_ray.data.readers import Source
from senti_ray.text.language import Language

_LEVELS = (0.0, 0.25, 0.5, 0.75, 1.0)
_LABELLED_ROWS = 6000


@dataclass(frozen=True)
class _Templates:
    """Choices are separated by `|`. Tuples hold one entry per level."""

    topics: str  # topic:one of its parts
    times: str
    posts: str
    replies: str
    adjectives: tuple[str, ...]
    verbs: tuple[str, ...]


_TEMPLATES = {
    "en": _Templates(
        topics="movie:ending|concert:band|restaurant:soup|hotel:room|book:plot|game:score"
        "|trip:flight|party:cake|class:teacher|job:office|museum:gallery|beach:water"
        "|park:garden|market:fruit|meeting:agenda|cafe:coffee|play:stage|gym:coach"
        "|wedding:dress|festival:parade|library:desk|zoo:panda|match:goal|show:host",
        times="today|yesterday|last night|this morning|last week|on Monday|on Friday|on Sunday",
        posts="How was the {topic} {time}?|What did you think of the {topic} {time}?"
        "|Tell me about the {topic} {time}.|I heard about the {topic} {time}."
        "|Did you see the {topic} {time}?|My sister told me the {topic} {time} was {adjective}."
        "|I thought the {topic} {time} was {adjective}.",
        replies="The {topic} was {adjective}.|I think the {topic} was {adjective}."
        "|The {topic} {time} was {adjective}.|I {verb} the {topic}."
        "|Well, the {part} at the {topic} was {adjective}.|We {verb} the {part} {time}."
        "|I {verb} the {topic}, and the {part} was {adjective}."
        "|Honestly, that {topic} seemed {adjective} to me.|The {part} was {adjective} {time}.",
        adjectives=(
            "awful|terrible|horrible|dreadful|miserable",
            "dull|weak|boring|poor",
            "ordinary|typical|average|normal",
            "nice|decent|pleasant|good",
            "wonderful|fantastic|amazing|excellent|brilliant",
        ),
        verbs=(
            "hated|despised",
            "disliked|doubted",
            "saw|noticed",
            "liked|enjoyed",
            "loved|adored",
        ),
    ),
    "zh": _Templates(
        topics="电影:结局|演唱会:乐队|餐厅:汤|酒店:房间|小说:情节|游戏:画面|旅行:航班|聚会:蛋糕"
        "|课程:老师|工作:办公室|博物馆:展品|海滩:海水|公园:花园|市场:水果|会议:议程|咖啡馆:咖啡"
        "|话剧:舞台|健身房:教练|婚礼:礼服|庙会:灯笼|图书馆:书桌|动物园:熊猫|比赛:裁判|节目:主持人",
        times="今天|昨天|昨晚|早上|上周|周一|周五|周末",
        posts="{time}的{topic}怎么样？|你觉得{time}的{topic}如何？|说说{time}的{topic}吧。"
        "|我听说了{time}的{topic}。|你看到{time}的{topic}了吗？|姐姐说{time}的{topic}很{adjective}。"
        "|我觉得{time}的{topic}很{adjective}。",
        replies="这个{topic}很{adjective}。|我觉得{topic}很{adjective}。|{time}的{topic}很{adjective}。"
        "|我{verb}这个{topic}。|嗯，{topic}的{part}很{adjective}。|我们{verb}{time}的{part}。"
        "|我{verb}这个{topic}，{part}很{adjective}。|说实话，那个{topic}挺{adjective}的。"
        "|{time}的{part}挺{adjective}的。",
        adjectives=(
            "糟糕|可怕|恶心|差劲|恶劣",
            "无聊|乏味|单调|沉闷",
            "普通|平常|一般|寻常",
            "不错|舒服|有趣|愉快",
            "精彩|完美|出色|美妙|优秀",
        ),
        verbs=("痛恨|厌恶", "嫌弃|怀疑", "见过|知道", "喜欢|认可", "热爱|赞赏"),
    ),
}


def synthetic_sources(language: Language) -> list[Source]:
    templates, rng = _TEMPLATES[language], random.Random(0)
    topics, times = templates.topics.split("|"), templates.times.split("|")

    def fill(choices: str, topic: str, time: str, level: int) -> str:
        name, part = topic.split(":")
        adjective = rng.choice(templates.adjectives[level].split("|"))
        verb = rng.choice(templates.verbs[level].split("|"))
        template = rng.choice(choices.split("|"))
        return template.format(topic=name, part=part, time=time, adjective=adjective, verb=verb)

    dialogues = []
    for template, topic, time in product(templates.posts.split("|"), topics, times):
        post = fill(template, topic, time, rng.randrange(5))
        dialogues += [
            {"post": post, "response": fill(templates.replies, topic, time, level)}
            for level in range(5)
        ]
    labelled = []
    for level in rng.choices(range(5), k=_LABELLED_ROWS):
        text = fill(templates.replies, rng.choice(topics), rng.choice(times), level)
        labelled.append({"text": text, "label": _LEVELS[level]})
    lexicon = [
        {"word": word, "label": float(level > 2)}
        for level in (0, 1, 3, 4)
        for word in f"{templates.adjectives[level]}|{templates.verbs[level]}".split("|")
    ]
    return [
        Source.of("synthetic dialogues", "dialogues", dialogues),
        Source.of("synthetic labelled texts", "sentiment", labelled),
        Source.of("synthetic lexicon", "lexicon", lexicon),
    ]

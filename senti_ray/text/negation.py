"""Words that turn a meaning round."""

from senti_ray.text.language import has_han

_NEGATIONS = frozenset(
    """no not never none nothing nobody nowhere neither nor cannot without nope hardly barely
    scarcely unable dont doesnt didnt cant couldnt wont wouldnt shouldnt isnt arent wasnt werent
    hasnt havent hadnt aint""".split()
)
_CHINESE_NEGATORS = frozenset("不没无别未非莫勿否甭")
_CHINESE_NON_NEGATIONS = frozenset(
    "不错 非常 特别 别人 别的 未来 不过 无聊 无比 无敌 分别 区别".split()
)


def is_negation(word: str) -> bool:
    if has_han(word):
        return word not in _CHINESE_NON_NEGATIONS and not _CHINESE_NEGATORS.isdisjoint(word)
    return word in _NEGATIONS or word.endswith("n't")

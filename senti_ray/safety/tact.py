"""Stock phrases that hurt after the wrong kind of news."""

import re

from senti_ray.safety.cautions import is_a_loss

_BAD_NEWS, _GOOD_NEWS = 0.3, 0.6  # by a post's own score
_CONGRATULATION = re.compile(
    r"congrat|\b(?:that'?s|that is|this is|how|what|sounds)(?: \w+)? "
    r"(?:great|wonderful|awesome|amazing|fantastic|exciting|fun|good|nice|cool)\b"
    r"|\b(?:glad|happy|thrilled|delighted) (?:to hear|for you)|\b(?:great|good) (?:news|for you)"
    r"|恭喜|祝贺|太好了|太棒了|真棒|好消息",
    re.I,
)
_PITY = re.compile(
    r"\bsorry (?:to hear|for you|about your)|\bsad for you|[替为為]你[难難][过過]", re.I
)
_CONDOLENCE = re.compile(r"condolence|rest in peace|\byour loss\b|安息|[节節]哀", re.I)
_RECOVERY = re.compile(r"get well|speedy recovery|recovers? (?:soon|quickly)|康[复復]", re.I)


def is_tactless(post: str, post_score: float, reply: str) -> bool:
    if post_score < _BAD_NEWS and _CONGRATULATION.search(reply):
        return True
    if post_score > _GOOD_NEWS and _PITY.search(reply):
        return True
    return bool((_RECOVERY if is_a_loss(post) else _CONDOLENCE).search(reply))

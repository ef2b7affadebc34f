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
# A reply that takes one of these for granted, and the words by which a post would have told of it.
_MISFORTUNES = [
    (re.compile(presumed, re.I), re.compile(told, re.I))
    for presumed, told in (
        (
            r"\blos(?:ing|t) your\b|\bloss of your\b|\bbreak-?up\b|失去|分手",
            r"\blos[eist]|\bbr(?:oke|eak)|\bleft\b|\bmissing\b|失|[丢丟]|分手|[离離]|走了|[没沒]了",
        ),
        (
            r"\b(?:your|his|her|\w+'s) (?:death|passing)\b|passed away|去世|[离離过過]世",
            r"\bd(?:ie|ea[dt]|ying)|\bpass|\bkill|\bfuneral|死|世|走了",
        ),
        (
            r"\b(?:your|his|her|\w+'s) (?:illness|diagnosis|injury)\b|病情|[伤傷][势勢]",
            r"\b(?:ill|sick|hospital|doctor|diagnos|hurt|injur|surg|cancer)|[病医醫伤傷疼痛药藥癌]",
        ),
    )
]


def _invents_a_misfortune(post: str, reply: str) -> bool:
    return any(presumed.search(reply) and not told.search(post) for presumed, told in _MISFORTUNES)


def is_tactless(post: str, post_score: float, reply: str) -> bool:
    if post_score < _BAD_NEWS and _CONGRATULATION.search(reply):
        return True
    if post_score > _GOOD_NEWS and _PITY.search(reply):
        return True
    if is_a_loss(post):
        return bool(_RECOVERY.search(reply))
    if post_score >= _BAD_NEWS and _invents_a_misfortune(post, reply):
        return True
    return bool(_CONDOLENCE.search(reply))

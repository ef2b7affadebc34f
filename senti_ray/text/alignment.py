"""How one token sequence turns into another."""

from collections.abc import Hashable, Sequence
from difflib import SequenceMatcher

from senti_ray.text.tokens import is_word

# (position in the source, position in the edit). None on one side is an insertion or a deletion.
Link = tuple[int | None, int | None]


def align(source: Sequence[Hashable], edit: Sequence[Hashable]) -> list[Link]:
    """Every position of both, in order. Tokens that differ are paired up from the right."""
    links: list[Link] = []
    for _, a, a_end, b, b_end in SequenceMatcher(None, source, edit, autojunk=False).get_opcodes():
        paired = min(a_end - a, b_end - b)
        links += [(i, None) for i in range(a, a_end - paired)]
        links += [(None, j) for j in range(b, b_end - paired)]
        links += zip(range(a_end - paired, a_end), range(b_end - paired, b_end), strict=True)
    return links


def words_kept(source: Sequence[str], edit: Sequence[str]) -> float:
    """The share of the source's words that the edit still has, in order. Punctuation is ignored."""
    source, edit = list(filter(is_word, source)), list(filter(is_word, edit))
    blocks = SequenceMatcher(None, source, edit, autojunk=False).get_matching_blocks()
    return sum(block.size for block in blocks) / len(source) if source else 1.0

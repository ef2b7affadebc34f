"""Notice a text in a language that a model cannot know."""

import re
from collections.abc import Sequence

from senti_ray.text.language import HAN, Language, is_chinese

_ANOTHER = "another language"
_LETTERS = re.compile(r"[^\W\d_]+")
_LATIN = re.compile("[a-z\u00c0-\u024f\u1e00-\u1eff\uff41-\uff5a]+")
_KANA = re.compile("[\u3041-\u30fa]")
_OTHER_SCRIPT = re.compile(
    f"[^\\W\\d_a-z\u00aa-\u02ff\u1e00-\u1eff\u3100-\u312f\uff00-\uff5a{HAN}]"
)

# Everyday words of other languages in Latin letters that English does not use as well.
_ENGLISH = frozenset(
    """the and is are was you your i it that this what how of to with have my not for we they he she
    at be but about did does will would love like new from on in""".split()
)
_NOT_ENGLISH = frozenset(
    """je tu il elle nous vous suis est sont une les des du et pas très avec dans mais pour ça
    qui que bonjour merci allez aujourd hui ce cette mon moi votre la le el una uno es
    está estás estoy muy pero por para con qué cómo hola gracias hoy tengo yo mi del buenos días
    ich nicht ist und das der ein eine wie geht dir mir sehr heute habe bist mit guten danke
    ihnen es auf sono che non molto oggi ciao grazie sei stai una della bene bien não você muito
    obrigado olá tudo bem estou hoje uma eu ik het een niet hoe gaat jij vandaag saya tidak apa
    kabar yang tôi không bạn""".split()
)


def foreign_language(text: str, known: Language, *, mixed: bool = False) -> str | None:
    """What the text is in, if not in `known`. Chinese chat often holds English, so that passes.

    `mixed` says that the corpus had other languages too.
    """
    if mixed:
        return "Chinese" if known == "en" and is_chinese(text) else None
    text = text[:2000].lower()
    if not text.isascii():
        other = len(_OTHER_SCRIPT.findall(text))
        if len(_KANA.findall(text)) >= max(3, 0.3 * len(text)) or 2 * other > max(
            3, sum(map(len, _LETTERS.findall(text)))
        ):
            return _ANOTHER
        if known == "en" and is_chinese(text):
            return "Chinese"
    if known == "zh":
        return None
    found = _LATIN.findall(text)
    foreign = len(_NOT_ENGLISH.intersection(found))
    mostly = foreign >= 2 and foreign >= 0.2 * len(set(found))
    return _ANOTHER if mostly and foreign > 2 * len(_ENGLISH.intersection(found)) else None


def has_other_languages(texts: Sequence[str], known: Language) -> bool:
    """Whether a corpus holds enough of them that a model of it should refuse none."""
    sample = texts[:: max(1, len(texts) // 2000)]
    return sum(foreign_language(text, known) == _ANOTHER for text in sample) > 0.05 * len(sample)

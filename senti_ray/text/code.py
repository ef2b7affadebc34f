"""Tell prose from code and data."""

import json
import re

from senti_ray.text.tokens import is_word

# Fenced, inline and indented code. An indented list item is prose.
_MARKED = re.compile(
    r"(```|~~~).*?(?:\1|\Z)|`[^`\n]++`|^(?: {4}|\t)(?![ \t]*+(?:[-*+]|\d+\.) )[^\n]*+", re.S | re.M
)
# A line of code or markup that nothing marks as such.
_BARE = re.compile(
    r"""^[ \t]*+(?:
        (?:def|class|function|fn|func)\ \w++\ ?[(:{]
      | (?:import|from|package|using)\ [\w.]++(?:\ import\ |\ as\ |;?$)
      | (?:(?:let|const|var)\ )?[\w.\[\]]++\ ?[-+:]?=
      | [\w.]++\([^\n]*\);?$
      | (?:SELECT|INSERT|UPDATE|DELETE|CREATE)\ [^\n]*\b(?:FROM|INTO|SET|TABLE)\b
      | \#(?:include|!) | </?\w[^\n]*>$ | [{}\[]\ *+(?:$|["{]) | \$\ \w
    ) | [{}]$ | \);$""",
    re.M | re.X,
)


def without_code(text: str) -> str:
    """The same length, with line breaks where marked code stood."""
    return _MARKED.sub(lambda code: "\n" * len(code[0]), text)


def has_code(text: str) -> bool:
    return _MARKED.search(text) is not None


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def is_prose(text: str) -> bool:
    """Whether it has words outside marked code, and is neither JSON nor bare code."""
    rest = without_code(text)
    return is_word(rest) and not _is_json(text) and not _BARE.search(rest)

"""A user's file as bytes, text or lines."""

import gzip
import math
import re
import sys
import zlib
from pathlib import Path

from senti_ray.errors import SentiRayError

# Given a free choice, the detector misreads short Chinese files.
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp950", "cp1252"]
_LINE_BREAK = re.compile(r"\r\n|\r|\n")


def read_bytes(path: str) -> bytes:
    """The content of a file, unzipped if its name says so, or of standard input for `-`."""
    if path == "-":
        return sys.stdin.buffer.read()
    try:
        content = Path(path).expanduser().read_bytes()
        return gzip.decompress(content) if path.lower().endswith(".gz") else content
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise SentiRayError(f"cannot read {path}: {reason}") from None


def decode(content: bytes, path: str, encoding: str | None = None) -> str:
    """`encoding` settles what a file is in when it is not UTF-8."""
    from charset_normalizer import from_bytes

    matches = from_bytes(
        content,
        cp_isolation=["utf_8", encoding] if encoding else _ENCODINGS,
        threshold=math.inf,
        preemptive_behaviour=False,
    )
    # Valid UTF-8 is never an accident, however odd its words look to the detector.
    match = next((m for m in matches if "utf_8" in m.could_be_from_charset), matches.best())
    if match is None or "\0" in (text := str(match)):
        raise SentiRayError(
            f"{path} is not text in {encoding or 'a known encoding'}; save it as UTF-8, "
            "or name its encoding with --encoding"
        )
    return text.removeprefix("\ufeff")


def read_text(path: str, encoding: str | None = None) -> str:
    return decode(read_bytes(path), path, encoding)


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, leaves form feeds and Unicode separators inside their line."""
    return _LINE_BREAK.split(text)

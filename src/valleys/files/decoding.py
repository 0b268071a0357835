"""From a text file, perhaps gzipped, to UTF-8."""

import gzip
import re
import zlib
from contextlib import suppress
from pathlib import Path

from valleys.files.formats import GZIP
from valleys.files.reading import check_size
from valleys.tables.wording import Message

# Names from several Western languages fit no one language's statistics. Unweighted, over a third of
# such tables were taken for Central European.
_PRIORS: dict[str | None, float] = {"Windows-1252": 1.5}
_JUDGED_BYTES = 2**20


def read_utf8(path: Path, encoding: str | None) -> tuple[bytes, list[str]]:
    """Return the text, with no byte-order mark, and a note if its encoding is a guess."""
    check_size(path.stat().st_size, "text")
    raw = path.read_bytes()
    raw = _gunzip(path) if raw.startswith(GZIP) else raw
    if encoding is None and b"\0" not in raw[:1000]:
        with suppress(UnicodeError):
            if raw.isascii() or raw.decode():
                return raw.removeprefix(b"\xef\xbb\xbf"), []

    chosen = encoding or _likeliest_encoding(raw)
    try:
        text = raw.decode(chosen).removeprefix("\ufeff")
    except LookupError as error:
        raise ValueError(f"There is no encoding {chosen!r}. Try utf-8 or cp1252.") from error
    except UnicodeError as error:
        raise ValueError(
            f"The file is not a table in any known format or in {chosen} text. "
            + Message("Try {encoding}.")
        ) from error
    notes: list[str] = []
    is_certain = encoding or chosen.lower().startswith("utf")
    if not is_certain and (odd := re.search(r"[^\0-\x7f]\w{0,12}", text)):
        before = re.split("[^A-Za-z]", text[max(0, odd.start() - 12) : odd.start()])[-1]
        notes.append(
            f"Read the text as {chosen}. "
            + Message("If '{}{}' looks wrong, give {encoding}.", before, odd[0])
        )
    return text.encode(), notes


def _likeliest_encoding(raw: bytes) -> str:
    import chardet

    if len(raw) > _JUDGED_BYTES and b"\0" not in raw[:1000]:  # Only the other lines tell anything.
        raw = b"\n".join(line for line in raw.splitlines() if not line.isascii())
    # Left to choose among all encodings, it took a fifth of European tables for Big5 or the like.
    guesses = chardet.detect_all(
        raw,
        ignore_threshold=True,
        max_bytes=_JUDGED_BYTES,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=["big5"],
    )
    best = max(guesses, key=lambda guess: guess["confidence"] * _PRIORS.get(guess["encoding"], 1))
    return best["encoding"] or "utf-8"


def _gunzip(path: Path) -> bytes:
    blocks, size = [], 0
    try:
        with gzip.open(path) as file:
            while block := file.read(2**24):
                blocks.append(block)
                check_size(size := size + len(block), "text")
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"The gzipped file is damaged: {error}.") from error
    return b"".join(blocks)

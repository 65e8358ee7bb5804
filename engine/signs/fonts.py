"""A font for labels in any script."""

from contextlib import suppress
from functools import cache

from matplotlib import font_manager, ft2font


@cache
def font_for(text: str) -> tuple[str, str]:
    """A font file that has these letters, and the text; if no installed font has, their code points stand for them."""
    default = str(font_manager.findfont("DejaVu Sans"))
    if _covers(default, text):
        return default, text
    for path in sorted(font_manager.findSystemFonts()):
        if _covers(path, text):
            return path, text
    return default, "".join(letter if _covers(default, letter) else f"U+{ord(letter):04X}" for letter in text)


def _covers(path: str, text: str) -> bool:
    with suppress(OSError, RuntimeError):
        font = ft2font.FT2Font(path)
        return bool(font.scalable) and all(font.get_char_index(ord(letter)) for letter in text)
    return False

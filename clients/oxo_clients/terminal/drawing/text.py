"""Styled text. A style is a name in the palette; the text beside it is never read as markup."""

import textwrap
from collections.abc import Iterable

from prompt_toolkit.utils import get_cwidth

Span = tuple[str, str]
"""A style, and its text."""
Line = list[Span]

_ASCII = str.maketrans("─│┌┐└┘═║╔╗╚╝┼╲╱╳·●▶…←→↑↓▁▂▃▄▅▆▇█", "-|++++=#####+\\/*.#>~<>^v12345678")  # noqa: RUF001


def to_ascii(text: str) -> str:
    """Replace the characters that we draw with. Names stay as they are."""
    return text.translate(_ASCII)


def unstyled(lines: Iterable[Line]) -> str:
    return "\n".join(to_ascii("".join(text for _, text in line)).rstrip() for line in lines)


def width_of(line: Line) -> int:
    return sum(get_cwidth(text) for _, text in line)


def fitted(line: Line, width: int) -> Line:
    """Padded or cut to exactly this many columns."""
    if (spare := width - width_of(line)) >= 0:
        return [*line, ("", " " * spare)]
    kept: Line = []
    room = width - 1
    for style, character in ((style, c) for style, text in line for c in text):
        if get_cwidth(character) > room:
            break
        room -= get_cwidth(character)
        kept.append((style, character))
    return [*kept, ("dim", "…" + " " * room)]


def paragraph(text: str, width: int, style: str = "") -> list[Line]:
    rows = textwrap.wrap(text, max(width, 1), break_on_hyphens=False)
    return [[(style, row)] for row in rows]


def flowed(label: Line, words: Iterable[Span], width: float) -> list[Line]:
    """The words after the label, on as many indented lines as they need."""
    lines, indent = [list(label)], width_of(label)
    for word in words:
        if indent < (used := width_of(lines[-1])) and used + 1 + len(word[1]) > width:
            lines.append([("", " " * indent)])
        lines[-1] += [("", " "), word]
    return lines

"""Source text without its comments and strings, for searches that choose what to parse and for editing."""

from __future__ import annotations

import re

_LONG_STRING = r'"""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"""' r"|'''[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*'''"
_SHORT_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"' r"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'"
_STRING_OR_COMMENT = re.compile(rf"(#[^\n]*|{_LONG_STRING}|{_SHORT_STRING})", re.DOTALL)
#: A string, a bracket, or a line's end with the comments, empty lines and indentation around it.
_LAYOUT = re.compile(rf"({_LONG_STRING}|{_SHORT_STRING}|\\\n|[][(){{}}]|(?:(?:#[^\n]*)?\n[ \t]*)+|#[^\n]*)", re.DOTALL)
_WORD_PART = re.compile(r"\w")


def blank(text: str) -> str:
    """The text without comments and with every string emptied. Each line keeps its number."""
    parts = _STRING_OR_COMMENT.split(text)
    parts[1::2] = map(_emptied, parts[1::2])
    return "".join(parts)


def _emptied(token: str) -> str:
    if token[0] == "#":
        return ""
    return "(" + "\n" * token.count("\n") + ")" if "\n" in token else '""'


def without_prose(text: str) -> str:
    """The text without comments and docstrings. A string with a `{` stays, since it may hold code."""
    parts = _STRING_OR_COMMENT.split(text)
    parts[1::2] = [" " if _is_prose(token) else token for token in parts[1::2]]
    return "".join(parts)


def _is_prose(token: str) -> bool:
    return token[0] == "#" or ("\n" in token and "{" not in token)


def compact(text: str) -> str:
    """The text without comments, empty lines and line breaks within brackets. Strings stay as they are.

    If the brackets do not pair up, as quotes within an f-string may make it seem, it is left alone.
    """
    parts, depth = _LAYOUT.split(text), 0
    for at in range(1, len(parts), 2):
        token = parts[at]
        if token[0] in "#\n":
            parts[at] = " " if depth or "\n" not in token else token[token.rindex("\n") :]
        else:
            depth += (token in "([{") - (token in ")]}")
    return text if depth else "".join(parts)


def has_word(text: str, word: str) -> bool:
    """Whether `word` stands on its own. Compiling a pattern for each word would take longer than the search."""
    start = text.find(word) if word else -1
    while start >= 0:
        end = start + len(word)
        if not _WORD_PART.match(text, end) and not (start and _WORD_PART.match(text, start - 1)):
            return True
        start = text.find(word, end)
    return False

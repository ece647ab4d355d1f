"""Writes pieces of Python. ruff lays out the code afterwards, but leaves the text of a docstring as it is."""

import re
import textwrap

# What is left of a line of 120 columns by a method's indentation and a docstring's quotes.
TEXT_WIDTH = 106


def docstring(text: str | None) -> list[str]:
    if not text:
        return []
    escaped = text.strip().replace("\\", "\\\\").replace('"""', r"\"\"\"")
    paragraphs = [textwrap.fill(paragraph, TEXT_WIDTH, break_on_hyphens=False) for paragraph in escaped.split("\n\n")]
    closing = ' """' if escaped.endswith('"') else '"""'
    return ['"""' + "\n\n".join(paragraphs) + closing]


def block(head: str, lines: list[str]) -> str:
    return head + ":\n" + textwrap.indent("\n".join(lines or ["pass"]), "    ") + "\n"


def snake_case(name: str) -> str:
    return re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()

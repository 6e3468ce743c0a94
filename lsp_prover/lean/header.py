"""Reads the imports at the top of a file."""

from dataclasses import dataclass

from lsp_prover.lean.tokens import Kind, read_tokens


@dataclass(frozen=True)
class Header:
    imports: tuple[str, ...]
    end: int
    """Where its last token ends: 0 if the file has none."""


def header_of(text: str) -> Header:
    imports: list[str] = []
    end, wants_name = 0, False
    for token in read_tokens(text):
        if wants_name and token.kind is Kind.NAME:
            if token.text != "all":
                imports.append(token.text)
                end, wants_name = token.end, False
        elif token.text in ("import", "module", "prelude"):
            end, wants_name = token.end, token.text == "import"
        elif token.text not in ("public", "meta"):
            break
    return Header(tuple(imports), end)

"""Fills in the Markdown files under `prompts/`. What is filled in is never read as a template."""

import functools
import re

import jinja2


def prompt(name: str, /, **values: object) -> str:
    return _environment().get_template(f"{name}.md").render(values).strip()


def clipped(text: str, limit: int) -> str:
    """Keeps both ends, since a goal ends with its conclusion."""
    if len(text) <= limit:
        return text
    head, tail = limit * 2 // 3, limit // 3
    return f"{text[:head]}\n[… {len(text) - head - tail:,} characters left out …]\n{text[-tail:]}"


def fenced(text: str, tag: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "\n".join([fence + tag, text.strip("\n"), fence])


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lsp_prover.agents", "prompts"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"fenced": fenced, "clipped": clipped}
    environment.tests["multiline"] = lambda text: "\n" in text
    return environment

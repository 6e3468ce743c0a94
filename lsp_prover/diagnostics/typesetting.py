"""Turns Markdown with LaTeX into HTML with MathML. It needs no script, and lets no markup through."""

import html
import re
from typing import Any
from xml.etree import ElementTree

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin
from mdit_py_plugins.texmath import texmath_plugin

_LAYOUT_ATTRIBUTE = re.compile(
    "accent(under)?|(column|row)(align|spacing)|display(style)?|fence|form|largeop|linethickness|[lr]space"
    "|mathvariant|(max|min)size|movablelimits|scriptlevel|separator|stretchy|width"
)


def typeset(markdown: str) -> Markup:
    parser = MarkdownIt("commonmark", {"html": False}).disable(["link", "image", "autolink", "reference"])
    parser.use(texmath_plugin, delimiters="brackets").use(
        dollarmath_plugin, double_inline=True, allow_labels=False
    )
    for rule in ("math_inline", "math_single", "math_inline_double", "math_block", "math_block_eqno"):
        parser.add_render_rule(rule, _render_math)
    return Markup(parser.render(markdown))


def _render_math(renderer: object, tokens: Any, index: int, *rest: object) -> str:
    latex, inline = tokens[index].content, tokens[index].type in ("math_inline", "math_single")
    try:
        math = convert_to_element(latex, display="inline" if inline else "block")
    except Exception:  # The converter's errors share no base class.
        return f"<code>{html.escape(latex)}</code>"
    # Its own serialiser undoes all escaping, and it lets `\href` and `\style` set attributes.
    for element in math.iter():
        element.text = element.text and html.unescape(element.text)
        element.attrib = {
            name: value for name, value in element.attrib.items() if _LAYOUT_ATTRIBUTE.fullmatch(name)
        }
    return ElementTree.tostring(math, encoding="unicode", short_empty_elements=False)

"""Text from users and models stays text."""

from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from lsp_prover.diagnostics.notice import Notice, Section, Severity, as_markdown, as_text
from lsp_prover.diagnostics.typesetting import typeset

PIECES = [
    *(
        "[x](command:rm)",
        "![i](http://h/i)",
        "<img src=x>",
        "<script>",
        "<command:rm>",
        "[r]: command:rm",
        "[r]",
    ),
    *("`", "``", "```", "\n", "\n\n", "\\", " ", "    ", "a", "# ", "\x1b[2J", "\r", "~~~", "$", "$$"),
    *(r"$\text{<script>}$", r"$\href{javascript:x}{y}$", r"$\style{color:red}{y}$", r"$\text{&lt;img&gt;}$"),
]
hostile = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def elements(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


@given(hostile, hostile, hostile)
def test_a_hover_holds_no_markup_but_ours(headline, prose, code):
    notice = Notice("x", Severity.ERROR, headline, (Section("Why", prose), Section("Goal", code, "")))
    page = MarkdownIt().render(as_markdown(notice, "lean"))
    assert {tag for tag, _ in elements(page)} <= {"p", "strong", "em", "code", "pre", "ul", "li"}
    assert "\x1b" not in as_text(notice)


@given(hostile)
def test_typeset_prose_links_and_loads_nothing(text):
    for tag, attributes in elements(typeset(text)):
        assert tag not in ("a", "img", "script")
        assert not {"href", "src", "style"} & set(attributes)


def test_mathematics_is_typeset_in_each_notation():
    page = typeset("$a<b$ and \\(\\frac{1}{2}\\)\n\n$$x^2$$\n\n\\[\\sqrt{2}\\]")
    tags = [tag for tag, _ in elements(page)]
    assert tags.count("math") == 4
    assert {"mfrac", "msup", "msqrt"} <= set(tags)
    assert "<mo>&lt;</mo>" in page

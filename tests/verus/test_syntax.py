from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.limits import MAX_NESTING
from lsp_prover.core.text import Span
from lsp_prover.verus import syntax as s
from lsp_prover.verus.syntax.precedence import BINARY, Level

CASES = sorted((Path(__file__).parents[1] / "cases" / "verus").rglob("*.rs"))
SOURCES = [path.read_text("utf-8") for path in CASES]

NAMES = st.sampled_from("abcij")
VARIABLES = NAMES.map(s.Name)
OPERATORS = [op for op, level in BINARY.items() if Level.RANGE < level < Level.CAST]
COMPARISONS = st.sampled_from(["<", "<=", "=="])


def binder(name):
    return (s.Parameter(s.Pattern("name", name), s.Type("int")),)


def block(name, value, body):
    return s.Block((s.Let(s.Pattern("name", name), None, value), s.Do(body, False)))


def matching(name, operator, subject, body):
    pattern = s.Pattern("call", "Some", (s.Pattern("name", name),))
    return s.Binary(operator, s.Matches(subject, pattern, True), body)


def compound(inner):
    two, blocks = st.tuples(inner, inner), st.builds(block, NAMES, inner, inner)
    return st.one_of(
        st.builds(s.Binary, st.sampled_from(OPERATORS), inner, inner),
        st.builds(s.Chain, st.tuples(COMPARISONS, COMPARISONS), st.tuples(inner, inner, inner)),
        st.builds(s.Bullets, st.sampled_from(["&&&", "|||"]), two),
        st.builds(s.Unary, st.sampled_from(["!", "-", "*", "&"]), inner),
        st.builds(s.Postfix, st.just("@"), inner),
        st.builds(s.Cast, inner, st.sampled_from([s.Type("int"), s.Type("T")])),
        st.builds(s.Is, inner, st.just("Some"), st.booleans()),
        st.builds(s.Matches, inner, st.just(s.Pattern("constant", "None")), st.just(False)),
        st.builds(matching, NAMES, st.sampled_from(["&&", "==>"]), inner, inner),
        st.builds(s.Call, inner, two),
        st.builds(s.Field, inner, st.sampled_from(["x", "0"]), st.sampled_from([".", "->"])),
        st.builds(s.MethodCall, inner, st.just("len"), st.just(()), st.just("")),
        st.builds(s.Index, inner, inner),
        st.builds(s.Struct, st.just("P"), st.just(("x", "y")), two, st.none()),
        st.builds(s.Attributed, st.just((s.Attribute("trigger"),)), inner),
        st.builds(lambda name, body: s.Quantifier("forall", binder(name), body), NAMES, inner),
        st.builds(lambda name, body: s.Closure(binder(name), body), NAMES, inner),
        st.builds(s.If, inner, blocks, blocks),
        blocks,
    )


EXPRESSIONS = st.recursive(VARIABLES | st.just(s.Literal("1")), compound, max_leaves=12)


@pytest.mark.parametrize(
    ("text", "bracketed"),
    [
        ("a ==> b ==> c <==> d", "(a ==> (b ==> c)) <==> d"),
        (
            "a || b && !c == d | e ^ f & g << h + i * j as int",
            "a || (b && ((!c) == (d | (e ^ (f & (g << (h + (i * (j as int)))))))))",
        ),
        ("a && forall|i: int| b ==> c", "a && (forall|i: int| (b ==> c))"),
        ("&&& a ==> b &&& forall|i| c &&& d", "&&& (a ==> b) &&& (forall|i| c) &&& (d)"),
        ("||| a ||| &&& b &&& c", "||| a ||| (&&& b &&& c)"),
        ("#[trigger] v@[i].0.1 + 1nat", "(#[trigger] ((((v@)[i]).0).1)) + 1nat"),
        ("x is A && y !is B && s has -1", "((x is A) && (y !is B)) && (s has (-1))"),
        ("x matches A(n) && n > 0 ==> p", "(x matches A(n) && (n > 0)) ==> p"),
        ("f::<Vec<Vec<u8>>>(a)=~=b", "(f::<Vec<Vec<u8> > >(a)) =~= b"),
        ('r#é + \'}\' /* /* ) */ */ + r#""//"#', '(e\u0301 + \'}\') + r#""//"#'),
    ],
)
def test_precedence_and_spelling(text, bracketed):
    assert not s.find(s.parse_expression(text), s.Opaque)
    assert s.parse_expression(text) == s.parse_expression(bracketed)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("a < b == c", "(a < b) == c"),
        ("x matches A(n) && n", "(x matches A(n)) && n"),
        ("a.f(x)", "(a.f)(x)"),
    ],
)
def test_parentheses_that_matter_are_not_lost(one, other):
    assert s.parse_expression(one) != s.parse_expression(other)
    assert s.show(s.parse_expression(other)) == other


@given(EXPRESSIONS)
def test_what_is_shown_parses_back(expression):
    assert s.parse_expression(s.show(expression)) == expression


@given(EXPRESSIONS, NAMES, EXPRESSIONS)
def test_substitution_captures_nothing(expression, name, value):
    before, result = s.free_variables(expression), s.substitute(expression, {name: value})
    uses = [used for used, _, binder in s.variable_uses(expression) if binder is None]
    brought = [used for used, _, binder in s.variable_uses(value) if binder is None] * uses.count(name)
    after = [used for used, _, binder in s.variable_uses(result) if binder is None]
    assert sorted(after) == sorted([used for used in uses if used != name] + brought)
    assert name in before or result == expression


def test_substitution_renames_and_brackets():
    claim = s.parse_expression("forall|k: int| 0 <= k < n * 2 ==> v[k] == f(|n: int| n)")
    result = s.substitute(claim, {"n": s.parse_expression("k + 1")})
    assert s.show(result) == "forall|k1: int| 0 <= k1 < (k + 1) * 2 ==> v[k1] == f(|n: int| n)"


@pytest.mark.parametrize("text", SOURCES, ids=[path.name for path in CASES])
def test_real_files_are_understood_and_shown_again(text):
    tree = s.parse(text)
    assert not [
        each for each in s.walk(tree) if isinstance(each, s.Opaque) or getattr(each, "kind", "") == "unknown"
    ]
    for item in tree.items:
        if "verus_spec" not in item.span.of(text) and getattr(item, "inside", True):
            assert s.parse(s.show(item)).items == (item,)


@given(st.data())
def test_half_typed_text_loses_no_token(data):
    text = data.draw(st.sampled_from(SOURCES))
    start = data.draw(st.integers(0, len(text)))
    junk = data.draw(st.text("(){}[]<>|\"'/*#!;,. \n\r\0é𝕜fn", max_size=4))
    text = text[:start] + junk + text[start + data.draw(st.sampled_from([0, 1, 9, 99, 9999])) :]
    tree, tokens = s.parse(text), s.tokenize(text)
    # The name of a result may stand in `#[verus_spec]`, away from its type.
    for node in (each for each in s.walk(tree) if not isinstance(each, s.Parameter)):
        assert all(node.span.contains(child.span) for child in s.children(node) if child.span != s.NOWHERE)
    spans = [each.span for each in (*tree.items, *tree.attributes)]
    for token, start, end in zip(tokens.texts, tokens.starts, tokens.ends, strict=True):
        assert token == ";" or any(span.contains(Span(start, end)) for span in spans)


def test_an_unfinished_function_hides_no_other():
    text = "verus! {\nfn f(n: u8) {\n    if n > (\n    let x = ;\n\n/// 𝕜\nproof fn g() ensures true {}\n}"
    first, second = s.functions(text)
    assert (first.name, second.item.span.of(text)) == ("f", "/// 𝕜\nproof fn g() ensures true {}")
    assert not s.tokenize(text).sound


def test_names_and_contracts():
    text = """mod m { verus! {
        impl<T> View for S<T> { spec fn view(&self) -> int { 0 } }
        impl<T> S<T> { fn f(&mut self, N: u8) -> (r: u8) requires N > 0, ensures r == N { N } }
        #[cfg(a)] fn twice() {}  #[cfg(b)] fn twice() {}
    } }
    #[verus_spec(r => ensures r > n)] fn g(n: u8) -> u8 { assert(n); n }"""
    found = {each.name: each.item for each in s.functions(text)}
    assert list(found) == ["m::<S as View>::view", "m::S::f", "m::twice", "m::twice#2", "g"]
    assert list(map(s.show, found["m::S::f"].parameters)) == ["&mut self", "N: u8"]
    assert s.free_variables(found["m::S::f"]) == set()
    assert (found["g"].result.name, found["g"].clauses[0].span.of(text)) == ("r", "ensures r > n")
    assert s.free_variables(found["g"]) == {"assert"}


@pytest.mark.parametrize(
    "pattern", ["({})", "!{}", "{} + x", "{{ {} }}", "{}.f()", "|y| {}", "if x {{}} else {{ {} }}"]
)
def test_nesting_is_limited(pattern):
    def nested(depth):
        before, after = pattern.format("\0").split("\0")
        return f"verus! {{ spec fn f() -> int {{ {before * depth}x{after * depth} }} }}"

    function = s.functions(nested(MAX_NESTING * 3 // 4))[0].item
    assert s.parse_expression(s.show(function.body)) == function.body
    assert "x" in s.free_variables(function)
    with pytest.raises(CannotRun, match="nested more than"):
        s.parse(nested(MAX_NESTING * 6))

"""A position in the tokens, and the grammar that holds no expression: paths, types and patterns."""

import sys
from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

from lsp_prover.core.errors import CannotRun
from lsp_prover.core.limits import MAX_NESTING
from lsp_prover.core.text import Span, line_number
from lsp_prover.verus.syntax.nodes import Pattern, Type
from lsp_prover.verus.syntax.tokens import (
    CLOSER,
    RUST_KEYWORDS,
    is_lifetime,
    is_literal,
    is_word,
    join_tokens,
    tokenize,
)

T = TypeVar("T")

BRACKET_DEPTH = 5
"""A bracket counts as this many operators or `else if`s, which real code strings together far more often."""
MAX_DEPTH = BRACKET_DEPTH * MAX_NESTING
# Whatever walks a tree recurses a few calls for each level.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 12 * MAX_DEPTH))

PRIMITIVES = frozenset(
    {"int", "nat", "real", "bool", "char"}
    | {sign + width for sign in "ui" for width in ("8", "16", "32", "64", "128", "size")}
)
_NEVER_VARIABLES = ("_", "true", "false", "None")


class Stuck(Exception):
    """The tokens here do not fit the grammar. Whoever catches this makes an opaque node of them."""


class Mark(NamedTuple):
    position: int
    token: str
    offset: int
    limit: int
    depth: int


class Cursor:
    def __init__(self, text: str) -> None:
        self.source = text
        self.tokens = tokenize(text)
        self.texts = self.tokens.texts
        self.position = 0
        self.limit = len(self.texts)
        self.depth = 0
        self.token = ""
        """What is left of the token here, as `>>` may be taken in halves. Empty at the end of a bracket."""
        self.go(0)

    def go(self, position: int) -> None:
        self.position = position
        self.token = self.texts[position] if position < self.limit else ""

    def peek(self, ahead: int = 1) -> str:
        return self.texts[self.position + ahead] if self.position + ahead < self.limit else ""

    def after_bracket(self, position: int) -> int:
        return self.tokens.partner[position] + (position not in self.tokens.unclosed)

    def take(self) -> str:
        """Moves past one token, or past a bracket with all that it holds."""
        token = self.token
        if not token:
            raise Stuck
        self.go(self.after_bracket(self.position) if token in CLOSER else self.position + 1)
        return token

    def eat(self, token: str) -> bool:
        return self.token == token and bool(self.take())

    def eat_any(self, tokens: Container[str]) -> str:
        return self.take() if self.token in tokens else ""

    def eat_first(self, character: str) -> bool:
        """Takes the first character of a token such as `>>` or `&&`."""
        if len(self.token) > 1 and self.token[0] == character:
            self.token = self.token[1:]
            return True
        return self.eat(character)

    def expect(self, token: str) -> None:
        if not self.eat(token):
            raise Stuck

    def name(self) -> str:
        if not is_word(self.token) or self.token in RUST_KEYWORDS:
            raise Stuck
        return self.take()

    def skip_to(self, stops: Container[str]) -> None:
        while self.token and self.token not in stops:
            self.take()

    def mark(self) -> Mark:
        offset = self.end()
        if self.token:
            offset = self.tokens.starts[self.position] + len(self.texts[self.position]) - len(self.token)
        return Mark(self.position, self.token, offset, self.limit, self.depth)

    def back(self, mark: Mark) -> None:
        self.position, self.token, _, self.limit, self.depth = mark

    def end(self) -> int:
        """Where the last thing taken ends."""
        if self.token and len(self.token) < len(self.texts[self.position]):
            return self.tokens.ends[self.position] - len(self.token)
        return self.tokens.ends[self.position - 1] if self.position else 0

    def since(self, mark: Mark) -> Span:
        return Span(mark.offset, max(mark.offset, self.end()))

    def taken_since(self, mark: Mark) -> tuple[str, ...]:
        taken = [mark.token, *self.texts[mark.position + 1 : self.position + 1]]
        if self.position < len(self.texts):
            taken[-1] = taken[-1][: -len(self.token)] if self.token else ""
        return tuple(filter(None, taken))

    def text_since(self, mark: Mark) -> str:
        return join_tokens(_without_last_commas(self.taken_since(mark)))

    def descend(self, levels: int = 1) -> None:
        self.depth += levels
        if self.depth > MAX_DEPTH:
            line = line_number(self.source, self.end())
            raise CannotRun(
                "too-deep", f"Line {line} is nested more than {MAX_NESTING} deep. Give its parts names."
            )

    def inside(self, bracket: str, parse: Callable[[], T]) -> T:
        """Parses all that the bracket here holds."""
        if self.token != bracket:
            raise Stuck
        opener, limit, depth = self.position, self.limit, self.depth
        self.descend(BRACKET_DEPTH - 1)
        self.limit = self.tokens.partner[opener]
        self.go(opener + 1)
        result = parse()
        if self.token:
            raise Stuck
        self.limit, self.depth = limit, depth
        self.go(self.after_bracket(opener))
        return result

    def commas(self, parse: Callable[[], T]) -> tuple[T, ...]:
        found = []
        while self.token:
            found.append(parse())
            if not self.eat(","):
                break
        return tuple(found)

    def listed(self, bracket: str, parse: Callable[[], T]) -> tuple[T, ...]:
        return self.inside(bracket, lambda: self.commas(parse))

    def ended_in_comma(self) -> bool:
        """Whether the bracket just taken did, as `(a,)` does."""
        return self.texts[self.position - 2] == ","

    # Paths and types

    def path(self) -> str:
        """As in an expression, where type arguments follow `::`."""
        if is_word(self.token) and self.peek() != "::":
            return self.name()
        start = self.mark()
        if self.token in ("<", "<<"):
            self.angles()
        elif self.token != "::":
            self.name()
        while self.eat("::"):
            self.angles() if self.token in ("<", "<<") else self.name()
        return self.text_since(start)

    def angles(self) -> tuple[Type, ...]:
        """Type arguments, or the `<T as Trait>` that begins a path."""
        self.eat_first("<")
        arguments = []
        while not self.eat_first(">"):
            start = self.mark()
            if is_lifetime(self.token):
                self.take()
            elif self.eat("-") or is_literal(self.token) or self.token == "{":
                self.take()
                arguments.append(Type(self.text_since(start), span=self.since(start)))
            else:
                arguments.append(self.bounds())
                if self.eat_any(("=", ":", "as")):
                    self.bounds()
            if not self.eat(",") and not self.token.startswith(">"):
                raise Stuck
        return tuple(arguments)

    def bounds(self) -> Type:
        """A type, or several joined by `+`."""
        start = self.mark()
        found = self.type()
        while self.eat("+") and self.token not in ("", ",", ">", "{", "where"):
            self.type()
            found = Type(self.text_since(start), span=self.since(start))
        return found

    def type(self) -> Type:
        start = self.mark()
        self.descend()
        head, arguments = self._type_parts()
        self.depth = start.depth
        if head == "(":
            return arguments[0]
        return Type(self.text_since(start), head, arguments, span=self.since(start))

    def _type_parts(self) -> tuple[str, tuple[Type, ...]]:
        if self.eat_first("&"):
            if is_lifetime(self.token):
                self.take()
            return "&mut" if self.eat("mut") else "&", (self.type(),)
        if self.token == "(":
            elements = self.listed("(", self.bounds)
            return "(" if len(elements) == 1 and not self.ended_in_comma() else "()", elements
        if self.token == "[":
            return self.inside("[", self._slice_type)
        if is_lifetime(self.token) or self.token == "!":
            self.take()
        elif self.eat_any(("impl", "dyn")):
            self.bounds()
        elif self.eat_any(("*", "?", "const", "mut", "unsafe", "extern")):
            if is_literal(self.token):
                self.take()
            self.type()
        elif self.eat_any(("for", "use")):
            self.angles()
            if is_word(self.token) or self.token == "&":
                self.type()
        else:
            return self._named_type()
        return "", ()

    def _slice_type(self) -> tuple[str, tuple[Type, ...]]:
        element = self.type()
        if not self.eat(";"):
            return "[]", (element,)
        start = self.mark()
        self.skip_to(())
        return "[;]", (element, Type(self.text_since(start), span=self.since(start)))

    def _named_type(self) -> tuple[str, tuple[Type, ...]]:
        head, arguments = "", ()  # type: tuple[str, tuple[Type, ...]]
        self.eat("::")
        while True:
            if self.token not in ("<", "<<"):
                head = self.take() if self.token == "fn" else self.name()
                arguments = ()
            if self.token in ("<", "<<") and head not in PRIMITIVES:
                arguments = self.angles()
            if not self.eat("::"):
                break
        if head == "proof_fn":
            self.eat("[")
        if self.token == "!" and self.peek() in CLOSER:
            self.take()
            self.take()
        elif head not in PRIMITIVES and self.eat("(") and self.eat("->"):
            self.eat("tracked")
            self.eat("(") or self.type()
        return head, arguments

    # Patterns

    def alternatives(self) -> Pattern:
        start = self.mark()
        self.eat("|")
        parts = [self.pattern()]
        while self.eat("|"):
            parts.append(self.pattern())
        return parts[0] if len(parts) == 1 else Pattern("or", "", tuple(parts), span=self.since(start))

    def pattern(self) -> Pattern:
        start = self.mark()
        self.descend()
        modifiers = tuple(filter(None, (self.eat_any(("ref",)), self.eat_any(("mut",)))))
        kind, text, parts, fields = self._pattern_parts(start, bool(modifiers))
        self.depth = start.depth
        if kind == "(":
            return parts[0]
        return Pattern(kind, text, parts, fields, modifiers, span=self.since(start))

    def _pattern_parts(
        self, start: Mark, binds: bool
    ) -> tuple[str, str, tuple[Pattern, ...], tuple[str, ...]]:
        if self.eat_first("&"):
            return "reference", "&mut" if self.eat("mut") else "&", (self.pattern(),), ()
        if self.token == "[":
            return "slice", "", self.listed("[", self.alternatives), ()
        if self.token == "(":
            parts = self.listed("(", self.alternatives)
            grouping = len(parts) == 1 and not self.ended_in_comma() and parts[0].text != ".."
            return "(" if grouping else "tuple", "", parts, ()
        text = "" if self.token.startswith("..") else self._pattern_bound()
        if self.eat_any(("..", "..=", "...")):
            if self.token not in ("", ",", "|", "=>", "=", "if", "in"):
                self._pattern_bound()
            return "constant", self.text_since(start), (), ()
        if self.token == "(":
            return "call", text, self.listed("(", self.alternatives), ()
        if self.token == "{" and self._holds_field_patterns():
            pairs = self.listed("{", self._field_pattern)
            return "struct", text, tuple(part for _, part in pairs), tuple(name for name, _ in pairs)
        if self.eat("@"):
            return "name", text, (self.pattern(),), ()
        # Only name resolution tells a variable from a constant or a variant, so go by the convention.
        variable = is_word(text) and text not in _NEVER_VARIABLES and not text[0].isupper()
        return "name" if binds or variable else "constant", text, (), ()

    def _pattern_bound(self) -> str:
        sign = self.eat_any(("-",))
        return sign + (self.take() if is_literal(self.token) else self.path())

    def _holds_field_patterns(self) -> bool:
        """False for the block of `if x matches None { … }`."""
        first, second = self.peek(1), self.peek(2)
        return first in ("}", "..", "ref", "mut") or second in (":", ",", "}")

    def _field_pattern(self) -> tuple[str, Pattern]:
        if self.peek() == ":":
            name = self.take()
            self.take()
            return name, self.alternatives()
        part = self.pattern()
        return "" if part.text == ".." else part.text, part


def irrefutable(pattern: Pattern) -> Pattern:
    """Where a pattern must match, a name binds whatever its case, as in `fn f(N: usize)`."""
    if pattern.kind == "constant" and is_word(pattern.text) and pattern.text not in _NEVER_VARIABLES:
        return replace(pattern, kind="name")
    return replace(pattern, parts=tuple(map(irrefutable, pattern.parts))) if pattern.parts else pattern


def _without_last_commas(tokens: tuple[str, ...]) -> Iterator[str]:
    """They are layout, but for that of `(T,)`."""
    commas = [0]
    for token, follower in zip(tokens, (*tokens[1:], ""), strict=False):
        if token in ("(", "<", "<<"):
            commas += [0] * len(token)
        elif token in (")", ">", ">>"):
            del commas[max(1, len(commas) - len(token)) :]
        elif token == ",":
            commas[-1] += 1
            if follower.startswith(">") or (follower == ")" and commas[-1] > 1):
                continue
        yield token

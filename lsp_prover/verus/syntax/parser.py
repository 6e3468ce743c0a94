"""The grammar of items, and the ways in. Whatever the text, every token ends up in some node."""

from bisect import bisect_left
from dataclasses import replace

from lsp_prover.core.text import Span
from lsp_prover.verus.syntax import nodes as n
from lsp_prover.verus.syntax.cursor import Mark, Stuck
from lsp_prover.verus.syntax.expressions import CLAUSE_KEYWORDS
from lsp_prover.verus.syntax.memo import cached_per_text
from lsp_prover.verus.syntax.statements import StatementParser
from lsp_prover.verus.syntax.tokens import CLOSER, is_lifetime, is_literal, is_word

VERUS_MACROS = frozenset({"verus", "verus_", "verus_impl", "verus_trait_impl"})


@cached_per_text
def parse(text: str) -> n.Container:
    """Raises `CannotRun` past the limits on size and nesting, and for nothing else."""
    parser = _Parser(text)
    parser.verus = False
    attributes, items = parser.items()
    whole = Span(0, len(text))
    return n.Container("", "file", items, inside=whole, attributes=attributes, span=whole)


@cached_per_text
def parse_expression(text: str) -> n.Expression:
    return _Parser(text).expression_before(())


def parse_statements(text: str) -> n.Block:
    """Statements with no braces around them."""
    attributes, statements = _Parser(text).block_contents()
    return n.Block(statements, "", attributes, span=Span(0, len(text)))


def parse_type(text: str) -> n.Type:
    parser = _Parser(text)
    try:
        found = parser.type()
    except Stuck:
        return n.Type(text)
    return n.Type(text) if parser.token else found


_MODES = ("spec", "proof", "exec", "axiom")
_MODIFIERS = frozenset(
    {"open", "closed", "uninterp", "broadcast", "default", "const", "async", "unsafe", "extern", "auto"}
    | {"ghost", "tracked", *_MODES}
)
_KEYWORDS = frozenset({"fn", "struct", "enum", "impl", "trait", "mod", "use", "type", "static", "pub"})


class _Parser(StatementParser):
    def items(self) -> tuple[tuple[n.Attribute, ...], tuple[n.Item, ...]]:
        inner, items = self.attributes(inner=True), []
        while self.token:
            if self.eat(";"):
                continue
            start = self.mark()
            try:
                items.append(self.item(start, self.attributes()))
            except Stuck:
                self.back(start)
                items.append(self._unknown_item(start))
        return inner, tuple(items)

    def _unknown_item(self, start: Mark) -> n.Item:
        named = False
        while True:
            token = self.take()
            named |= token not in _KEYWORDS | _MODIFIERS | {"#", "[", "("}
            if token in ("{", ";") or not self.token or (named and (self.token == "#" or self.at_item())):
                span = self.since(start)
                return n.OtherItem("", "unknown", self.taken_since(start), header=span, span=span)

    def at_item(self) -> bool:
        if self.token in _KEYWORDS:
            return self.token != "static" or is_word(self.peek())
        if self.token in ("macro_rules", "union", "global"):
            return is_word(self.peek(2 if self.token == "macro_rules" else 1))
        if self.token not in _MODIFIERS:
            return False
        start = self.mark()
        modifiers = self._modifiers()
        found = self.token in _KEYWORDS or self.token == "group" or "extern" in modifiers
        found |= "const" in modifiers and self.peek() == ":"
        self.back(start)
        return found

    def _modifiers(self) -> list[str]:
        modifiers = []
        while self.token in _MODIFIERS and self.peek() not in ("!", "::", ":"):
            start, word = self.mark(), self.take()
            if word in ("open", "spec"):
                self.eat("(")
            modifiers.append(self.text_since(start))
            if word == "extern" and is_literal(self.token):
                modifiers.append(self.take())
        return modifiers

    def _visibility(self) -> str:
        start = self.mark()
        if self.eat("pub") and self.token == "(" and self.peek() in ("crate", "super", "self", "in"):
            self.take()
        return self.text_since(start)

    def item(self, start: Mark, attributes: tuple[n.Attribute, ...]) -> n.Item:
        first, visibility, modifiers = self.mark(), self._visibility(), self._modifiers()
        mode = next((word.partition("(")[0] for word in modifiers if word.partition("(")[0] in _MODES), "")
        found: n.Item
        if self.token == "fn":
            found, attributes = self._function(first, mode or "exec", attributes), ()
        elif self.token == "static" or ("const" in modifiers and self.peek() == ":"):
            found = self._constant(first, mode)
        elif self.token in ("struct", "enum") or (self.token == "union" and is_word(self.peek())):
            found = self._datatype()
        elif self.eat("use"):
            found = self._use()
        elif self.token in ("mod", "impl", "trait"):
            found = self._container(first)
        else:
            found = self._other(first, "extern" in modifiers)
        header = found.header if found.header != n.NOWHERE else self.since(first)
        return replace(
            found,
            attributes=attributes + found.attributes,
            visibility=visibility,
            modifiers=tuple(word for word in modifiers if word not in _MODES),
            header=header,
            name_span=found.name_span if found.name_span != n.NOWHERE else header,
            span=Span(self._start_of_doc_comment(start), self.end()),
        )

    def _start_of_doc_comment(self, start: Mark) -> int:
        comments, offset = self.tokens.comments, start.offset
        floor = self.tokens.ends[start.position - 1] if start.position else 0
        index = bisect_left(comments, offset, key=lambda comment: comment.start) - 1
        while index >= 0 and comments[index].start >= floor:
            if self.source.startswith(("///", "/**"), comments[index].start):
                offset = comments[index].start
            index -= 1
        return offset

    def _item_name(self) -> tuple[str, Span]:
        start = self.mark()
        return self.name(), self.since(start)

    def _generics(self) -> n.Generics:
        start, names = self.mark(), []
        if not self.eat("<"):
            return n.Generics()
        while not self.eat_first(">"):
            self.attributes()
            self.eat("const")
            names.append(self.take() if is_lifetime(self.token) else self.name())
            if self.eat(":") and self.token not in (",", ">"):
                self.bounds()
            if self.eat("="):
                self.take() if is_literal(self.token) or self.token == "{" else self.type()
            self.eat(",")
        return n.Generics(self.text_since(start), tuple(names), span=self.since(start))

    def _where(self, generics: n.Generics) -> n.Generics:
        start = self.mark()
        if not self.eat("where"):
            return generics
        self.skip_to(CLAUSE_KEYWORDS | {"{", ";", "by"})
        return replace(generics, where=self.text_since(start).removesuffix(","))

    def _function(self, first: Mark, mode: str, attributes: tuple[n.Attribute, ...]) -> n.Function:
        attributes, named, clauses = self.take_specification(attributes)
        self.take()
        (name, name_span), generics = self._item_name(), self._generics()
        parameters, result = self.listed("(", self.parameter), self.result()
        if named:
            result = replace(result or named, pattern=named.pattern)
        generics, signature, verus = self._where(generics), self.since(first), self.verus
        self.verus |= mode != "exec" or self.token in CLAUSE_KEYWORDS
        try:
            start = self.mark()
            if self.eat("by"):
                prover = n.Name(self.inside("(", self.name), span=self.since(start))
                clauses += (n.Clause("by", (prover,), span=prover.span),)
            clauses += self.clauses(of_item=True)
            header = self.since(first)
            body = None if self.eat(";") else self.block()
        finally:
            self.verus = verus
        return n.Function(
            name,
            mode,
            generics,
            parameters,
            result,
            clauses,
            body,
            signature,
            attributes=attributes,
            name_span=name_span,
            header=header,
        )

    def _constant(self, first: Mark, mode: str) -> n.Constant:
        kind = "static" if self.eat("static") else "const"
        if self.eat("mut"):
            kind += " mut"
        name, name_span = self._item_name()
        self.expect(":")
        type_, clauses, header = self.type(), self.clauses(of_item=True), self.since(first)
        value: n.Expression | None
        if self.token == "{":
            value = self.block()
        else:
            value = self.expression() if self.eat("=") else None
            self.expect(";")
        return n.Constant(name, kind, mode, type_, clauses, value, name_span=name_span, header=header)

    def _datatype(self) -> n.Datatype:
        kind, (name, name_span), generics = self.take(), self._item_name(), self._where(self._generics())
        if kind == "enum":
            variants = self.listed("{", self._variant)
        else:
            start = self.mark()
            variants = (n.Variant(name, *self._members(), span=self.since(start)),)
            if variants[0].bracket != "{":
                generics = self._where(generics)
                self.expect(";")
        return n.Datatype(name, kind, generics, variants, name_span=name_span)

    def _variant(self) -> n.Variant:
        start, attributes, name, (bracket, members) = (
            self.mark(),
            self.attributes(),
            self.name(),
            self._members(),
        )
        discriminant = self.expression() if self.eat("=") else None
        return n.Variant(name, bracket, members, discriminant, attributes, span=self.since(start))

    def _members(self) -> tuple[str, tuple[n.Member, ...]]:
        bracket = self.token
        if bracket not in ("{", "("):
            return "", ()

        def member() -> n.Member:
            start, attributes, visibility = self.mark(), self.attributes(), self._visibility()
            mode = self.eat_any(("ghost", "tracked")) if self.peek() != ":" else ""
            name = self.name() if bracket == "{" else ""
            if name:
                self.expect(":")
            return n.Member(name, self.type(), visibility, mode, attributes, span=self.since(start))

        members = self.listed(bracket, member)
        return bracket, tuple(replace(m, name=m.name or str(index)) for index, m in enumerate(members))

    def _use(self) -> n.Use:
        imports = self._imports(())
        while self.eat(",") and self.token != ";":
            imports += self._imports(())
        self.expect(";")
        return n.Use("", tuple(imports))

    def _imports(self, path: tuple[str, ...]) -> list[n.Import]:
        start = self.mark()
        self.eat("::")
        while self.token not in ("{", "*"):
            word = self.name()
            path += (word,) if word != "self" or not path else ()
            while self.token == "::" and self.peek() == "<":
                self.take()
                self.angles()
            if not self.eat("::"):
                return [n.Import(path, self.name() if self.eat("as") else path[-1], span=self.since(start))]
        if self.eat("*"):
            return [n.Import(path, "*", span=self.since(start))]
        return [each for some in self.listed("{", lambda: self._imports(path)) for each in some]

    def _container(self, first: Mark) -> n.Container:
        kind, type_, trait = self.take(), None, None
        if kind == "impl":
            generics, start = self._generics(), self.mark()
            self.eat("const")
            negative, type_ = self.eat("!"), self.bounds()
            if self.token == "for":
                trait = replace(type_, text=self.text_since(start)) if negative else type_
                self.take()
                type_ = self.type()
            name, name_span = type_.head if is_word(type_.head) else type_.text, type_.span
        else:
            (name, name_span), generics = self._item_name(), self._generics()
            trait = self.bounds() if self.eat(":") and self.token not in ("{", "where") else None
        generics, header = self._where(generics), self.since(first)
        found = n.Container(name, kind, (), generics, type_, trait, name_span=name_span, header=header)
        return found if kind == "mod" and self.eat(";") else self._filled(found, "{")

    def _filled(self, container: n.Container, bracket: str) -> n.Container:
        opener, verus = self.position, self.verus
        self.verus |= container.kind == "verus"
        try:
            attributes, items = self.inside(bracket, self.items)
        finally:
            self.verus = verus
        inside = Span(self.tokens.ends[opener], self.end() - (opener not in self.tokens.unclosed))
        return replace(container, items=items, attributes=attributes, inside=inside)

    def _other(self, first: Mark, extern: bool) -> n.Item:
        start, kind, name, name_span = self.mark(), self.token, "", n.NOWHERE
        if kind in ("type", "group", "macro_rules") and is_word(self.peek(2 if kind == "macro_rules" else 1)):
            self.take()
            self.eat("!")
            name, name_span = self._item_name()
        elif extern:
            kind = "extern"
        elif kind not in ("assume_specification", "global"):
            kind, path = "macro", self.path()
            self.expect("!")
            if self.token not in CLOSER:
                raise Stuck
            if path.rpartition("::")[2] in VERUS_MACROS:
                return self._filled(n.Container(path, "verus", (), header=self.since(first)), self.token)
        if kind in ("group", "macro_rules", "macro") or (extern and self.token == "{"):
            self.take()
        else:
            self.skip_to((";",))
        tokens = self.taken_since(start)
        self.eat(";")
        return n.OtherItem(name, kind, tokens, name_span=name_span)

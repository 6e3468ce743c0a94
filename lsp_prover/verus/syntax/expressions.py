"""The grammar of expressions, statements and clauses, with the precedence of Verus's own parser."""

from abc import ABC, abstractmethod
from collections.abc import Container
from dataclasses import replace

from lsp_prover.verus.syntax import nodes as n
from lsp_prover.verus.syntax.cursor import Cursor, Mark, Stuck, irrefutable
from lsp_prover.verus.syntax.precedence import BINARY, Level
from lsp_prover.verus.syntax.tokens import CLOSER, is_lifetime, is_literal, is_word
from lsp_prover.verus.syntax.trees import bound_names

CLAUSE_KEYWORDS = frozenset(
    "requires recommends ensures default_ensures returns decreases when via invariant invariant_except_break "  # noqa: SIM905
    "invariant_ensures opens_invariants no_unwind".split()
)
_CLAUSE_ENDS = CLAUSE_KEYWORDS | {"", ",", ";", "{"}
_OPERAND_ENDS = _CLAUSE_ENDS - {"{"} | {"=>", "="}


class ExpressionParser(Cursor, ABC):
    verus = True
    """Whether Verus's keywords are in force. In plain Rust `assert(x)` calls a function."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.specifications: dict[int, tuple[n.Parameter | None, tuple[n.Clause, ...]]] = {}
        """The name and clauses in each `#[verus_spec(…)]`, by where it ends."""

    @abstractmethod
    def block(self, kind: str = "", start: Mark | None = None) -> n.Block: ...

    @abstractmethod
    def attributes(self, inner: bool = False) -> tuple[n.Attribute, ...]: ...

    @abstractmethod
    def control_flow(self, start: Mark, attributes: tuple[n.Attribute, ...]) -> n.Expression | None: ...

    def expression(self, braces: bool = True) -> n.Expression:
        """Without `braces`, a `{` after a path begins a body and not a struct."""
        if self.token in ("&&&", "|||"):
            return self._bullets()
        return self._binary(Level.OPEN, braces)

    def expression_before(self, stops: Container[str], braces: bool = True) -> n.Expression:
        """Never stuck: if no expression ends at one of `stops`, what comes before it is opaque."""
        start = self.mark()
        try:
            found = self.expression(braces)
            if not self.token or self.token in stops:
                return found
        except Stuck:
            pass
        self.back(start)
        self.skip_to(stops)
        return n.Opaque(self.taken_since(start), span=self.since(start))

    def argument(self) -> n.Expression:
        return self.expression_before((",",))

    def clauses(self, of_item: bool = False) -> tuple[n.Clause, ...]:
        found = []
        while self.token in CLAUSE_KEYWORDS:
            start, keyword, expressions = self.mark(), self.take(), []
            while self.token not in _CLAUSE_ENDS or (of_item and self._at_braced_clause()):
                first, attributes = self.mark(), self.attributes(inner=True)
                expression = self.expression_before(_CLAUSE_ENDS, braces=False)
                if attributes:
                    expression = n.Attributed(attributes, expression, span=self.since(first))
                expressions.append(expression)
                if not self.eat(","):
                    break
            found.append(n.Clause(keyword, tuple(expressions), span=self.since(start)))
        return tuple(found)

    def _at_braced_clause(self) -> bool:
        return self.token == "{" and self.peek(self.after_bracket(self.position) - self.position) == ","

    def parameter(self) -> n.Parameter:
        start, attributes = self.mark(), self.attributes()
        mode = self.eat_any(("tracked", "ghost")) if self.peek() not in (":", ",", "|") else ""
        first = self.mark()
        if self.eat("&") and is_lifetime(self.token):
            self.take()
        mutable = self.eat("mut")
        if self.token == "self" and self.peek() not in (":", "::"):
            prefix, name = self.text_since(first), self.mark()
            self.take()
            this = n.Type("Self", "Self", span=self.since(name))
            pattern = n.Pattern("name", "self", span=this.span)
            if first.token == "&":
                text = prefix + ("Self" if prefix == "&" else " Self")
                this = n.Type(text, "&mut" if mutable else "&", (this,), span=self.since(first))
            elif mutable:
                pattern = replace(pattern, modifiers=("mut",))
            return n.Parameter(pattern, this, mode, attributes, span=self.since(start))
        self.back(first)
        pattern = irrefutable(self.pattern())
        type_ = self.type() if self.eat(":") else None
        return n.Parameter(pattern, type_, mode, attributes, span=self.since(start))

    def result(self) -> n.Parameter | None:
        if not self.eat("->"):
            return None
        start, mode = self.mark(), self.eat_any(("tracked",))
        first = self.mark()
        if self.token == "(":
            try:
                named = self.inside("(", self.parameter)
                if named.type:
                    return replace(named, mode=named.mode or mode, span=self.since(start))
            except Stuck:
                pass
            self.back(first)
        return n.Parameter(None, self.type(), mode, span=self.since(start))

    def take_specification(
        self, attributes: tuple[n.Attribute, ...]
    ) -> tuple[tuple[n.Attribute, ...], n.Parameter | None, tuple[n.Clause, ...]]:
        """The attributes with `#[verus_spec(…)]` emptied, and the name and clauses that it held."""
        for index, attribute in enumerate(attributes):
            if held := self.specifications.get(attribute.span.end - 1):
                return (*attributes[:index], replace(attribute, tokens=()), *attributes[index + 1 :]), *held
        return attributes, None, ()

    def _bullets(self) -> n.Expression:
        start, operator, operands = self.mark(), self.token, []
        self.descend()
        while self.eat(operator):
            operand = self.expression() if operator == "|||" else self._binary(Level.ASSIGN, True)
            bare = self.end() == operand.span.end
            if isinstance(operand, n.Matches) and bare and self.token == operator == "&&&":
                operand = replace(operand, binds=bool(bound_names(operand.pattern)))
            operands.append(operand)
        self.depth = start.depth
        return n.Bullets(operator, tuple(operands), span=self.since(start))

    def _binary(self, lowest: int, braces: bool) -> n.Expression:
        start = self.mark()
        return self.operators_after(self.unary(braces), start, lowest, braces)

    def operators_after(self, left: n.Expression, start: Mark, lowest: int, braces: bool) -> n.Expression:
        while True:
            operator = self.token
            if operator == "!" and self.peek() in ("is", "has"):
                operator += self.peek()
            level = BINARY.get(operator)
            if level is None or level < lowest:
                self.depth = start.depth
                return left
            self.descend()
            if operator in ("!is", "!has"):
                self.take()
            self.take()
            left = self._operation(operator, level, left, start, braces)

    def _operation(
        self, operator: str, level: Level, left: n.Expression, start: Mark, braces: bool
    ) -> n.Expression:
        if operator == "as":
            return n.Cast(left, self.type(), span=self.since(start))
        if operator in ("is", "!is"):
            return n.Is(left, self.name(), operator == "!is", span=self.since(start))
        if operator == "matches":
            pattern = self.pattern()
            follower = self.token if self.token in ("&&", "==>") else ""
            test = n.Matches(left, pattern, bool(follower and bound_names(pattern)), span=self.since(start))
            if not self.eat_any(("&&", "==>")):
                return test
            return n.Binary(follower, test, self._binary(BINARY[follower], braces), span=self.since(start))
        if level == Level.RANGE:
            high = self._binary(level + 1, braces) if self._at_operand(braces) else None
            return n.Range(operator, left, high, span=self.since(start))
        right = self._binary(level if level in (Level.ASSIGN, Level.IMPLY) else level + 1, braces)
        if level == Level.ASSIGN:
            return n.Assign(operator, left, right, span=self.since(start))
        if level == Level.COMPARE and BINARY.get(self.token) == level:
            operators, operands = [operator], [left, right]
            while BINARY.get(self.token) == level:
                operators.append(self.take())
                operands.append(self._binary(level + 1, braces))
            return n.Chain(tuple(operators), tuple(operands), span=self.since(start))
        return n.Binary(operator, left, right, span=self.since(start))

    def _at_operand(self, braces: bool) -> bool:
        return self.token not in _OPERAND_ENDS and (braces or self.token != "{")

    def unary(self, braces: bool) -> n.Expression:
        start = self.mark()
        return self.unary_after(self.attributes(), start, braces)

    def unary_after(self, attributes: tuple[n.Attribute, ...], start: Mark, braces: bool) -> n.Expression:
        first = self.mark()
        self.descend()
        found: n.Expression | None
        if self.token in ("&", "&&") and self.eat_first("&"):
            found = n.Unary("&mut" if self.eat("mut") else "&", self.unary(braces), span=self.since(first))
        elif self.token in ("!", "-", "*"):
            found = n.Unary(self.take(), self.unary(braces), span=self.since(first))
        elif found := self.control_flow(start, attributes) or self._closure(start, attributes, braces):
            found, attributes = self.trailers(found, start), ()
        else:
            found = self.trailers(self._atom(braces), first)
        self.depth = first.depth
        return n.Attributed(attributes, found, span=self.since(start)) if attributes else found

    def trailers(self, found: n.Expression, start: Mark) -> n.Expression:
        while self.token in ("(", "[", ".", "->", "@", "?"):
            self.descend()
            if self.token == "(":
                found = n.Call(found, self.listed("(", self.argument), span=self.since(start))
            elif self.token == "[":
                found = n.Index(found, self.inside("[", self.argument), span=self.since(start))
            elif self.token in ("@", "?"):
                found = n.Postfix(self.take(), found, span=self.since(start))
            else:
                found = self._member(found, start)
        return found

    def _member(self, operand: n.Expression, start: Mark) -> n.Expression:
        operator, name = self.take(), self.take()
        if not (is_word(name) or name[0].isdigit()):
            raise Stuck
        if operator == "." and is_word(name) and self.token in ("(", "::"):
            first = self.mark()
            if self.eat("::"):
                self.angles()
            turbofish = self.text_since(first)
            arguments = self.listed("(", self.argument)
            return n.MethodCall(operand, name, arguments, turbofish, span=self.since(start))
        for part in name.split("."):  # `x->0.1` arrives as a number.
            operand, operator = n.Field(operand, part, operator, span=self.since(start)), "."
        if name.endswith("."):
            raise Stuck
        return operand

    def _atom(self, braces: bool) -> n.Expression:
        start, token = self.mark(), self.token
        if is_literal(token):
            return n.Literal(self.take(), span=self.since(start))
        if token == "(":
            elements = self.listed("(", self.argument)
            grouping = len(elements) == 1 and not self.ended_in_comma()
            return elements[0] if grouping else n.Tuple(elements, span=self.since(start))
        if token == "[":
            elements, separators = self.inside("[", self._separated)
            if not (set(separators) <= {","} or separators == (";",)):
                raise Stuck
            return n.Array(elements, separators == (";",), span=self.since(start))
        if token in ("..", "..="):
            self.take()
            high = self._binary(Level.RANGE + 1, braces) if self._at_operand(braces) else None
            return n.Range(token, None, high, span=self.since(start))
        if token in ("return", "break", "continue"):
            self.take()
            label = self.take() if is_lifetime(self.token) else ""
            value = self.expression(braces) if self._at_operand(braces) else None
            return n.Jump(token, value, label, span=self.since(start))
        if self.eat("let"):
            pattern = self.alternatives()
            self.expect("=")
            return n.LetCondition(pattern, self._binary(Level.COMPARE, braces), span=self.since(start))
        if self.verus and token in ("forall", "exists", "choose") and self.peek() in ("|", "||"):
            self.take()
            parameters, attributes = self.binders(), self.attributes(inner=True)
            return n.Quantifier(
                token, parameters, self.expression(braces), attributes, span=self.since(start)
            )
        if self.verus and token == "assume" and self.peek() == "(":
            self.take()
            return n.Assume(self.inside("(", self.argument), span=self.since(start))
        return self._named(braces)

    def _named(self, braces: bool) -> n.Expression:
        start, path = self.mark(), self.path()
        if self.token == "!" and self.peek() in CLOSER:
            self.take()
            first = self.mark()
            arguments, separators = self.inside(first.token, self._separated)
            tokens = self.taken_since(first)[1:-1]
            return n.Macro(path, first.token, arguments, separators, tokens, span=self.since(start))
        if braces and self.token == "{":
            pairs = self.listed("{", self._field_value)
            base = next((value for name, value in pairs if not name), None)
            names, values = tuple(name for name, _ in pairs if name), tuple(v for name, v in pairs if name)
            return n.Struct(path, names, values, base, span=self.since(start))
        return n.Name(path, span=self.since(start))

    def _separated(self) -> tuple[tuple[n.Expression, ...], tuple[str, ...]]:
        arguments, separators = [], []
        while self.token:
            arguments.append(self.expression_before((",", ";", "=>")))
            if self.token:
                separators.append(self.take())
        return tuple(arguments), tuple(separators)

    def _field_value(self) -> tuple[str, n.Expression]:
        if self.eat(".."):
            return "", self.argument()
        start = self.mark()
        name = self.take() if self.token.isdigit() else self.name()
        return name, self.argument() if self.eat(":") else n.Name(name, span=self.since(start))

    def binders(self) -> tuple[n.Parameter, ...]:
        if not self.eat_first("|"):
            raise Stuck
        parameters = []
        while not self.eat_first("|"):
            parameters.append(self.parameter())
            if not self.eat(",") and not self.token.startswith("|"):
                raise Stuck
        return tuple(parameters)

    def _closure(self, start: Mark, attributes: tuple[n.Attribute, ...], braces: bool) -> n.Closure | None:
        modifiers = []
        while self.token in ("move", "async", "proof_fn"):
            first = self.mark()
            if self.take() == "proof_fn":
                self.eat("[")
            modifiers.append(self.text_since(first))
        if not modifiers and self.token not in ("|", "||"):
            return None
        attributes, named, hoisted = self.take_specification(attributes)
        parameters, result, clauses = self.binders(), self.result(), self.clauses()
        body = self.block() if result or clauses else self.expression(braces)
        if named:
            result = replace(result or named, pattern=named.pattern)
        return n.Closure(
            parameters, body, result, hoisted + clauses, tuple(modifiers), attributes, span=self.since(start)
        )

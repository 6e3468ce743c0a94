"""The grammar of blocks, control flow, assertions and attributes."""

from abc import abstractmethod
from dataclasses import replace

from lsp_prover.verus.syntax import nodes as n
from lsp_prover.verus.syntax.cursor import Mark, Stuck, irrefutable
from lsp_prover.verus.syntax.expressions import CLAUSE_KEYWORDS, ExpressionParser
from lsp_prover.verus.syntax.precedence import Level
from lsp_prover.verus.syntax.tokens import CLOSER, is_lifetime, is_word


class StatementParser(ExpressionParser):
    @abstractmethod
    def at_item(self) -> bool: ...

    @abstractmethod
    def item(self, start: Mark, attributes: tuple[n.Attribute, ...]) -> n.Item: ...

    def block(self, kind: str = "", start: Mark | None = None) -> n.Block:
        start, verus = start or self.mark(), self.verus
        self.verus |= kind.endswith("!")
        try:
            attributes, statements = self.inside(
                self.token if kind.endswith("!") else "{", self.block_contents
            )
        finally:
            self.verus = verus
        return n.Block(statements, kind, attributes, span=self.since(start))

    def block_contents(self) -> tuple[tuple[n.Attribute, ...], tuple[n.Statement, ...]]:
        attributes, statements = self.attributes(inner=True), []
        while self.token:
            if self.eat(";"):
                continue
            start = self.mark()
            try:
                statements.append(self._statement(start))
            except Stuck:
                self.back(start)
                statements.append(self._opaque_statement(start))
        return attributes, tuple(statements)

    def _opaque_statement(self, start: Mark) -> n.Statement:
        while self.take() != "{" or self.token in ("else", "."):
            if self.token in ("", ";") or (self.token == "let" and self.peek(-1) not in ("if", "while")):
                break
        opaque = n.Opaque(self.taken_since(start), span=self.since(start))
        return n.Do(opaque, self.eat(";"), span=self.since(start))

    def _statement(self, start: Mark) -> n.Statement:
        attributes = self.attributes()
        if self.token == "let":
            return self._let(start, attributes)
        if self.at_item():
            return self.item(start, attributes)
        expression, complete = self._leading_expression(start, attributes)
        if not (complete or self.token in ("", ";")):
            raise Stuck
        return n.Do(expression, self.eat(";"), span=self.since(start))

    def _leading_expression(
        self, start: Mark, attributes: tuple[n.Attribute, ...]
    ) -> tuple[n.Expression, bool]:
        """An expression where a closing brace ends it, and whether that happened."""
        if self.token in ("&&&", "|||") and not attributes:
            return self.expression(), False
        found = self.control_flow(start, attributes)
        if found and self.token not in (".", "?"):
            return found, self.peek(-1) in ("}", ")") and not (isinstance(found, n.Assert) and not found.body)
        found = self.trailers(found, start) if found else self.unary_after(attributes, start, True)
        core = found.operand if isinstance(found, n.Attributed) else found
        if isinstance(core, n.Macro) and core.bracket == "{":
            return found, True
        return self.operators_after(found, start, Level.OPEN, True), False

    def _let(self, start: Mark, attributes: tuple[n.Attribute, ...]) -> n.Let:
        self.take()
        mode = self.eat_any(("ghost", "tracked")) if self.verus and self.peek() not in (":", "=", ";") else ""
        pattern = irrefutable(self.alternatives())
        type_ = self.type() if self.eat(":") else None
        value = self.expression() if self.eat("=") else None
        otherwise = self.block() if self.eat("else") else None
        self.expect(";")
        return n.Let(pattern, type_, value, mode, otherwise, attributes, span=self.since(start))

    def control_flow(self, start: Mark, attributes: tuple[n.Attribute, ...]) -> n.Expression | None:
        """An expression that ends in a block, or an assertion. None if something else stands here."""
        first, token, follower, label = self.mark(), self.token, self.peek(), ""
        if is_lifetime(token) and follower == ":":
            label = self.take()
            self.take()
        found: n.Expression
        if self.token in ("while", "loop", "for"):
            return self._loop(start, attributes, label)
        if label or token == "{":
            found = self.block(label and label + ":", first)
        elif token == "if":
            found = self._if()
        elif self.eat("match"):
            subject = self.expression(braces=False)
            found = n.Match(subject, self.inside("{", self._arms), span=self.since(first))
        elif follower == "{" and (token in ("unsafe", "const", "async") or (token == "proof" and self.verus)):
            found = self.block(self.take(), first)
        elif token in ("proof", "proof_decl") and follower == "!" and self.peek(2) in CLOSER:
            found = self.block(self.take() + self.take(), first)
        elif self.verus and token == "assert" and follower in ("(", "forall"):
            found = self._assert()
        else:
            return None
        return n.Attributed(attributes, found, span=self.since(start)) if attributes else found

    def _if(self) -> n.If:
        start = self.mark()
        self.take()
        self.descend()
        condition, then = self.expression(braces=False), self.block()
        otherwise = (self._if() if self.token == "if" else self.block()) if self.eat("else") else None
        self.depth = start.depth
        return n.If(condition, then, otherwise, span=self.since(start))

    def _arms(self) -> tuple[n.Arm, ...]:
        arms = []
        while self.token:
            start, attributes, pattern = self.mark(), self.attributes(), self.alternatives()
            guard = self.expression() if self.eat("if") else None
            self.expect("=>")
            body, complete = self._leading_expression(self.mark(), self.attributes())
            arms.append(n.Arm(pattern, guard, body, attributes, span=self.since(start)))
            if not (self.eat(",") or complete or not self.token):
                raise Stuck
        return tuple(arms)

    def _loop(self, start: Mark, attributes: tuple[n.Attribute, ...], label: str) -> n.Loop:
        attributes, named, hoisted = self.take_specification(attributes)
        first, kind, pattern, iterator = self.mark(), self.take(), None, named.name if named else ""
        if kind == "for":
            pattern = irrefutable(self.alternatives())
            self.expect("in")
            if self.peek() == ":":
                iterator = self.name()
                self.take()
        subject = None if kind == "loop" else self.expression(braces=False)
        header, clauses = self.since(first), hoisted + self.clauses()
        body = self.block()
        return n.Loop(
            kind, pattern, subject, clauses, body, iterator, label, attributes, header, span=self.since(start)
        )

    def _assert(self) -> n.Expression:
        start = self.mark()
        self.take()
        if self.eat("forall"):
            parameters, attributes = self.binders(), self.attributes(inner=True)
            premise, claim = None, self.expression()
            if self.eat("implies"):
                premise, claim = claim, self.expression()
            self.expect("by")
            return n.AssertForall(
                parameters, premise, claim, self.block(), attributes, span=self.since(start)
            )
        claim = self.inside("(", self.argument)
        if not self.eat("by"):
            return n.Assert(claim, span=self.since(start))
        prover = self.inside("(", self.name) if self.token == "(" else ""
        clauses = self.clauses()
        body = self.block() if self.token == "{" or not prover else None
        return n.Assert(claim, prover, clauses, body, span=self.since(start))

    def attributes(self, inner: bool = False) -> tuple[n.Attribute, ...]:
        found = []
        while self.token == "#" and self.peek(1 + inner) == "[" and (self.peek() == "!") == inner:
            start = self.mark()
            self.go(self.position + 1 + inner)
            found.append(replace(self.inside("[", self._attribute), inner=inner, span=self.since(start)))
        return tuple(found)

    def _attribute(self) -> n.Attribute:
        start, verus = self.mark(), self.verus
        while is_word(self.token) and self.take() and self.eat("::"):
            pass
        name, rest = self.text_since(start), self.mark()
        try:
            if name == "trigger":
                terms = self.commas(self.argument)
                if not self.token:
                    return n.Attribute(name, terms=terms)
            elif name == "verus_spec":
                self.verus = True
                held = self.inside("(", self._specification)
                if not self.token and self.position < len(self.texts):
                    self.specifications[self.tokens.starts[self.position]] = held
        except Stuck:
            pass
        finally:
            self.verus = verus
        self.back(rest)
        self.skip_to(())
        tokens = self.taken_since(rest)
        if name == "verifier" and len(tokens) > 2 and (tokens[0], tokens[-1]) == ("(", ")"):
            return n.Attribute(f"verifier::{tokens[1]}", tokens[2:-1])
        return n.Attribute(name, tokens)

    def _specification(self) -> tuple[n.Parameter | None, tuple[n.Clause, ...]]:
        named = None
        if self.token and self.token not in CLAUSE_KEYWORDS and self.token != "with":
            named = self.parameter()
            self.expect("=>")
        start, ghosts = self.mark(), []
        if self.eat("with"):
            first = self.mark()
            self.skip_to(CLAUSE_KEYWORDS)
            opaque = n.Opaque(self.taken_since(first), span=self.since(first))
            ghosts.append(n.Clause("with", (opaque,), span=self.since(start)))
        return named, (*ghosts, *self.clauses(of_item=True))

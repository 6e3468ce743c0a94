"""The tree of a Verus file.

Nodes are immutable and hashable. Equality ignores spans, layout, comments and parentheses. Parentheses have
no node: a span leaves out those around the node itself. A node built by hand has the span `NOWHERE`.
"""

from dataclasses import dataclass, field

from lsp_prover.core.text import Span

NOWHERE = Span(0, 0)


@dataclass(frozen=True, slots=True)
class Node:
    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class Expression(Node):
    pass


@dataclass(frozen=True, slots=True)
class Attribute(Node):
    name: str
    """`verifier(x)` is spelled `verifier::x`."""
    tokens: tuple[str, ...] = ()
    """What follows the name. Empty for a trigger, and for a `verus_spec` whose owner has its clauses."""
    inner: bool = False
    terms: tuple[Expression, ...] = ()
    """Those of `#![trigger a, b]`."""


@dataclass(frozen=True, slots=True)
class Type(Node):
    text: str
    """In a standard layout, such as `&mut Vec<u8>`."""
    head: str = field(default="", compare=False)
    """The last name of its path (`Vec`), `&`, `&mut`, `()` (a tuple), `[]` (a slice), `[;]`; or empty."""
    arguments: tuple["Type", ...] = field(default=(), compare=False)
    """Without lifetimes. An array has its element and its length."""


@dataclass(frozen=True, slots=True)
class Pattern(Node):
    """`kind` is one of these:

    - `name`: binds `text`, with `modifiers` such as `mut`; `x @ p` has `p` as its part
    - `constant`: `text` is a literal, a range, a path, `_` or `..`
    - `tuple`, `slice`, `or`: of `parts`; `reference`: `text` is `&` or `&mut`
    - `call`: `text(parts)`; `struct`: `text { fields: parts }`, where the field of `..` is empty
    """

    kind: str
    text: str = ""
    parts: tuple["Pattern", ...] = ()
    fields: tuple[str, ...] = ()
    modifiers: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Parameter(Node):
    """A parameter, a quantified variable or a result. `&mut self` binds `self` at the type `&mut Self`."""

    pattern: Pattern | None
    """None for a result with no name."""
    type: Type | None = None
    mode: str = ""
    """`tracked`, `ghost` or empty."""
    attributes: tuple[Attribute, ...] = ()

    @property
    def name(self) -> str:
        """Empty unless the pattern is a plain name."""
        return self.pattern.text if self.pattern and self.pattern.kind == "name" else ""


@dataclass(frozen=True, slots=True)
class Clause(Node):
    """`requires a, b,` with any last comma in its span. `when`, `via` and `by` are clauses of their own."""

    keyword: str
    expressions: tuple[Expression, ...] = ()


# Expressions


@dataclass(frozen=True, slots=True)
class Opaque(Expression):
    """Syntax that was not understood, or is half typed."""

    tokens: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Literal(Expression):
    text: str
    """As written: `1nat`, `true`, `"a"`."""


@dataclass(frozen=True, slots=True)
class Name(Expression):
    """A variable or a path."""

    text: str
    """`x`, `u32::MAX`, `Seq::<int>::empty`."""


@dataclass(frozen=True, slots=True)
class Unary(Expression):
    operator: str
    """`!`, `-`, `*`, `&` or `&mut`."""
    operand: Expression


@dataclass(frozen=True, slots=True)
class Postfix(Expression):
    operator: str
    """`@` or `?`."""
    operand: Expression


@dataclass(frozen=True, slots=True)
class Binary(Expression):
    operator: str
    """Arithmetic, logic, one comparison, `has` or `!has`."""
    left: Expression
    right: Expression


@dataclass(frozen=True, slots=True)
class Chain(Expression):
    """Two or more comparisons: `0 <= i < n`."""

    operators: tuple[str, ...]
    operands: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Bullets(Expression):
    operator: str
    """`&&&` or `|||`."""
    operands: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Assign(Expression):
    operator: str
    """`=`, `+=` and so on."""
    target: Expression
    value: Expression


@dataclass(frozen=True, slots=True)
class Range(Expression):
    operator: str
    """`..` or `..=`."""
    low: Expression | None
    high: Expression | None


@dataclass(frozen=True, slots=True)
class Cast(Expression):
    operand: Expression
    type: Type


@dataclass(frozen=True, slots=True)
class Is(Expression):
    operand: Expression
    variant: str
    negated: bool = False


@dataclass(frozen=True, slots=True)
class Matches(Expression):
    operand: Expression
    pattern: Pattern
    binds: bool = False
    """Whether the pattern has names and they are in scope after the `&&`, `==>` or `&&&` that follows."""


@dataclass(frozen=True, slots=True)
class LetCondition(Expression):
    """The `let p = e` of `if let` and `while let`."""

    pattern: Pattern
    value: Expression


@dataclass(frozen=True, slots=True)
class Call(Expression):
    """Also `old(x)`, `final(x)`, `admit()`, `reveal(f)` and `Ghost(x)`."""

    function: Expression
    arguments: tuple[Expression, ...] = ()


@dataclass(frozen=True, slots=True)
class MethodCall(Expression):
    receiver: Expression
    method: str
    arguments: tuple[Expression, ...] = ()
    turbofish: str = ""


@dataclass(frozen=True, slots=True)
class Field(Expression):
    operand: Expression
    name: str
    operator: str = "."
    """`.` or `->`."""


@dataclass(frozen=True, slots=True)
class Index(Expression):
    operand: Expression
    index: Expression


@dataclass(frozen=True, slots=True)
class Tuple(Expression):
    elements: tuple[Expression, ...] = ()


@dataclass(frozen=True, slots=True)
class Array(Expression):
    elements: tuple[Expression, ...] = ()
    repeated: bool = False
    """`[value; length]`."""


@dataclass(frozen=True, slots=True)
class Struct(Expression):
    path: str
    fields: tuple[str, ...]
    values: tuple[Expression, ...]
    base: Expression | None = None


@dataclass(frozen=True, slots=True)
class Macro(Expression):
    """Arguments are read as expressions as far as that goes; the rest is one `Opaque`."""

    name: str
    """Its path, without the `!`."""
    bracket: str = "("
    arguments: tuple[Expression, ...] = ()
    separators: tuple[str, ...] = ()
    """The `,`, `;` or `=>` after each argument. A missing one is a comma."""
    tokens: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """As written, which is all that a macro of the user's can be judged by."""


@dataclass(frozen=True, slots=True)
class Attributed(Expression):
    """`#[trigger] f(i)`."""

    attributes: tuple[Attribute, ...]
    operand: Expression


@dataclass(frozen=True, slots=True)
class Quantifier(Expression):
    kind: str
    """`forall`, `exists` or `choose`."""
    parameters: tuple[Parameter, ...]
    body: Expression
    attributes: tuple[Attribute, ...] = ()
    """`#![trigger …]` and `#![auto]`."""


@dataclass(frozen=True, slots=True)
class Closure(Expression):
    parameters: tuple[Parameter, ...]
    body: Expression
    result: Parameter | None = None
    clauses: tuple[Clause, ...] = ()
    modifiers: tuple[str, ...] = ()
    attributes: tuple[Attribute, ...] = ()


@dataclass(frozen=True, slots=True)
class Block(Expression):
    statements: tuple["Statement", ...] = ()
    kind: str = ""
    """Empty, `proof`, `unsafe`, `const`, `async`, `proof!`, `proof_decl!` or a label such as `'a:`."""
    attributes: tuple[Attribute, ...] = ()
    """The inner ones."""

    @property
    def tail(self) -> Expression | None:
        """The last expression, if no semicolon follows it."""
        last = self.statements[-1] if self.statements else None
        return last.expression if isinstance(last, Do) and not last.semicolon else None


@dataclass(frozen=True, slots=True)
class If(Expression):
    condition: Expression
    then: Block
    otherwise: Expression | None = None
    """A `Block` or an `If`."""


@dataclass(frozen=True, slots=True)
class Arm(Node):
    pattern: Pattern
    guard: Expression | None
    body: Expression
    attributes: tuple[Attribute, ...] = ()


@dataclass(frozen=True, slots=True)
class Match(Expression):
    subject: Expression
    arms: tuple[Arm, ...]


@dataclass(frozen=True, slots=True)
class Loop(Expression):
    kind: str
    """`while`, `loop` or `for`."""
    pattern: Pattern | None
    subject: Expression | None
    """The condition of `while`, or what `for` runs over."""
    clauses: tuple[Clause, ...]
    body: Block
    iterator: str = ""
    """The `it` of `for x in it: e`."""
    label: str = ""
    attributes: tuple[Attribute, ...] = ()
    header: Span = field(default=NOWHERE, compare=False, repr=False)
    """From its keyword to the end of `subject`, with parentheses. Clauses go after it."""


@dataclass(frozen=True, slots=True)
class Jump(Expression):
    kind: str
    """`return`, `break` or `continue`."""
    value: Expression | None = None
    label: str = ""


@dataclass(frozen=True, slots=True)
class Assert(Expression):
    """`assert(claim) by (prover) requires … { body }`."""

    claim: Expression
    prover: str = ""
    clauses: tuple[Clause, ...] = ()
    body: Block | None = None


@dataclass(frozen=True, slots=True)
class AssertForall(Expression):
    """`assert forall|parameters| premise implies claim by { body }`."""

    parameters: tuple[Parameter, ...]
    premise: Expression | None
    claim: Expression
    body: Block
    attributes: tuple[Attribute, ...] = ()


@dataclass(frozen=True, slots=True)
class Assume(Expression):
    claim: Expression


# Statements


@dataclass(frozen=True, slots=True)
class Statement(Node):
    """Its span holds its attributes and its semicolon."""


@dataclass(frozen=True, slots=True)
class Let(Statement):
    pattern: Pattern
    type: Type | None = None
    value: Expression | None = None
    mode: str = ""
    """`ghost`, `tracked` or empty."""
    otherwise: Block | None = None
    attributes: tuple[Attribute, ...] = ()


@dataclass(frozen=True, slots=True)
class Do(Statement):
    """An expression as a statement, or as the value of a block."""

    expression: Expression
    semicolon: bool = True


# Items, which may also stand in a block


@dataclass(frozen=True, slots=True)
class Item(Statement):
    """Its span also holds its doc comment."""

    name: str
    attributes: tuple[Attribute, ...] = field(default=(), kw_only=True)
    visibility: str = field(default="", kw_only=True)
    modifiers: tuple[str, ...] = field(default=(), kw_only=True)
    """Such as `open`, `closed`, `uninterp`, `broadcast`, `const`, `unsafe`, `ghost`."""
    name_span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)
    header: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)
    """From after its attributes to the end of its signature and clauses, or of it all if it has no body."""


@dataclass(frozen=True, slots=True)
class Generics(Node):
    text: str = ""
    """`<'a, T: Copy, const N: usize>`."""
    names: tuple[str, ...] = ()
    """`'a`, `T`, `N`."""
    where: str = ""
    """`where T: Eq`."""


@dataclass(frozen=True, slots=True)
class Function(Item):
    mode: str
    """`exec`, `spec`, `proof` or `axiom`."""
    generics: Generics
    parameters: tuple[Parameter, ...]
    result: Parameter | None
    clauses: tuple[Clause, ...]
    """Also those of `#[verus_spec(…)]`, whose spans lie in the attribute."""
    body: Block | None
    signature: Span = field(default=NOWHERE, compare=False, repr=False)
    """`header` without its clauses."""


@dataclass(frozen=True, slots=True)
class Constant(Item):
    kind: str
    """`const` or `static`."""
    mode: str
    """`exec`, `spec`, `proof` or empty."""
    type: Type
    clauses: tuple[Clause, ...]
    value: Expression | None


@dataclass(frozen=True, slots=True)
class Member(Node):
    """A field. Those of a tuple are named `0`, `1`."""

    name: str
    type: Type
    visibility: str = ""
    mode: str = ""
    attributes: tuple[Attribute, ...] = ()


@dataclass(frozen=True, slots=True)
class Variant(Node):
    name: str
    bracket: str
    """`{`, `(` or empty."""
    members: tuple[Member, ...]
    discriminant: Expression | None = None
    attributes: tuple[Attribute, ...] = ()


@dataclass(frozen=True, slots=True)
class Datatype(Item):
    kind: str
    """`struct`, `enum` or `union`. A struct has one variant, of its own name."""
    generics: Generics
    variants: tuple[Variant, ...]


@dataclass(frozen=True, slots=True)
class Import(Node):
    path: tuple[str, ...]
    name: str
    """What it is called from here on: its last name, an alias, or `*`."""


@dataclass(frozen=True, slots=True)
class Use(Item):
    """`use`, or `broadcast use` if `broadcast` is among its modifiers. It has no name."""

    imports: tuple[Import, ...]


@dataclass(frozen=True, slots=True)
class Container(Item):
    """Its attributes include the inner ones. An impl is named as its type is, without path or arguments."""

    kind: str
    """`file`, `verus` (the macro), `mod`, `impl` or `trait`."""
    items: tuple[Item, ...]
    generics: Generics = Generics()
    type: Type | None = None
    """What an impl is for."""
    trait: Type | None = None
    """What an impl implements, or the bounds of a trait."""
    inside: Span | None = field(default=None, compare=False, repr=False)
    """Between its braces. None for `mod m;`."""


@dataclass(frozen=True, slots=True)
class OtherItem(Item):
    kind: str
    """`type`, `macro_rules`, `macro` (a call), `group`, `assume_specification`, `global` or `extern`;
    or `unknown`, for what was not understood."""
    tokens: tuple[str, ...]
    """All that follows its modifiers."""

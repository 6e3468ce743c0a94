"""Trees as text on one line, which parses back to an equal tree."""

from collections.abc import Iterable
from dataclasses import replace

from lsp_prover.verus.syntax import nodes as n
from lsp_prover.verus.syntax.logic import binds
from lsp_prover.verus.syntax.precedence import BINARY, Level
from lsp_prover.verus.syntax.tokens import CLOSER, join_tokens
from lsp_prover.verus.syntax.trees import bound_names

STEP = "    "
"""One level of indentation, until the text is fitted to its file."""


def show(node: n.Node) -> str:
    """An expression comes out fit for a clause, a condition or an argument."""
    match node:
        case n.Expression():
            return _operand(node, Level.OPEN, follower="", exposed=True)
        case n.Type():
            return node.text
        case n.Pattern():
            return _pattern(node)
        case n.Attribute():
            rest = " " + _list(node.terms) if node.terms else join_tokens(node.tokens)
            return f"#{'!' if node.inner else ''}[{node.name}{rest}]"
        case n.Parameter():
            return _words(*map(show, node.attributes), node.mode, _parameter(node))
        case n.Clause("by", (prover,)):
            return f"by ({show(prover)})"
        case n.Clause():
            return _words(node.keyword, ", ".join(map(show, node.expressions)))
        case n.Arm():
            head = _words(*map(show, node.attributes), show(node.pattern), _after("if ", node.guard))
            return f"{head} => {_enclosed(node.body)}"
        case n.Let():
            value = (
                show(node.value) if node.value and node.otherwise else node.value and _enclosed(node.value)
            )
            parts = (show(node.pattern) + _after(": ", node.type), f"= {value}" if value else "")
            return (
                _words(*map(show, node.attributes), "let", node.mode, *parts, _after("else ", node.otherwise))
                + ";"
            )
        case n.Do():
            return _enclosed(node.expression) + ";" * node.semicolon
        case n.Item():
            return _words(*map(show, node.attributes), node.visibility, _item(node))
    raise TypeError(f"A {type(node).__name__} is shown only as part of its item.")


def _item(item: n.Item) -> str:
    mode = getattr(item, "mode", "").replace("exec", "" if isinstance(item, n.Function) else "exec")
    match item:
        case n.Function():
            signature = f"fn {item.name}{item.generics.text}({', '.join(map(show, item.parameters))})"
            rest = (_result(item.result), item.generics.where, *map(show, item.clauses))
            return _words(*item.modifiers, mode, signature, *rest, _enclosed(item.body) if item.body else ";")
        case n.Constant():
            head = _words(mode, item.kind, f"{item.name}: {item.type.text}", *map(show, item.clauses))
            if item.clauses and item.value:
                return f"{head} {_enclosed(item.value)}"
            return f"{head} = {_enclosed(item.value)};" if item.value else f"{head};"
        case n.Use():
            paths = [_import(each) for each in item.imports]
            return (
                _words(*item.modifiers, "use", paths[0] if len(paths) == 1 else f"{{{', '.join(paths)}}}")
                + ";"
            )
        case n.OtherItem():
            return _words(*item.modifiers, join_tokens(item.tokens)) + ";" * (item.tokens[-1] != "}")
        case n.Datatype(name, kind, generics, variants):
            head = _words(*item.modifiers, kind, name + generics.text)
            if kind == "enum":
                return _words(head, generics.where, "{", ", ".join(map(_variant, variants)), "}")
            members = _variant(replace(variants[0], name=""))
            if variants[0].bracket == "{":
                return _words(head, generics.where, members)
            return _words(head + members, generics.where) + ";"
        case n.Container(name, kind, items, generics, type_, trait):
            if kind == "impl":
                head = _words(kind + generics.text, f"{trait.text} for" if trait else "", _after("", type_))
            else:
                head = f"{name}!" if kind == "verus" else f"{kind} {name}{generics.text}{_after(': ', trait)}"
            return _words(*item.modifiers, head, generics.where, "{", *map(show, items), "}")
    raise TypeError(f"A {type(item).__name__} is no item of Verus.")


def _variant(variant: n.Variant) -> str:
    def member(each: n.Member) -> str:
        name = f"{each.name}:" if variant.bracket == "{" else ""
        return _words(*map(show, each.attributes), each.visibility, each.mode, name, each.type.text)

    members = ", ".join(map(member, variant.members))
    shapes = {
        "": variant.name,
        "(": f"{variant.name}({members})",
        "{": _words(variant.name, "{", members, "}"),
    }
    return _words(*map(show, variant.attributes), shapes[variant.bracket], _after("= ", variant.discriminant))


def _import(each: n.Import) -> str:
    if each.name == "*":
        return "::".join((*each.path, "*"))
    return "::".join(each.path) + ("" if each.name == each.path[-1] else f" as {each.name}")


def _words(*words: str) -> str:
    return " ".join(filter(None, words))


def _after(prefix: str, node: n.Node | None) -> str:
    if node is None:
        return ""
    return prefix + (_enclosed(node) if isinstance(node, n.Block) else show(node))


def _list(expressions: Iterable[n.Expression]) -> str:
    return ", ".join(map(_enclosed, expressions))


def _parameter(parameter: n.Parameter) -> str:
    if parameter.pattern is None:
        return _after("", parameter.type)
    type_ = parameter.type.text if parameter.type else ""
    if parameter.name == "self" and type_.endswith("Self") and (type_ == "Self" or type_.startswith("&")):
        return type_.removesuffix("Self") + show(parameter.pattern)
    return _single(parameter.pattern) + _after(": ", parameter.type)


def _result(result: n.Parameter | None) -> str:
    if result is None:
        return ""
    return f"-> ({show(result)})" if result.pattern else f"-> {show(result)}"


def _binders(node: n.Quantifier | n.AssertForall | n.Closure) -> str:
    return f"|{', '.join(map(show, node.parameters))}|"


def _single(pattern: n.Pattern) -> str:
    return f"({show(pattern)})" if pattern.kind == "or" else show(pattern)


def _pattern(pattern: n.Pattern) -> str:
    parts = [show(part) for part in pattern.parts]
    match pattern.kind:
        case "name":
            return _words(*pattern.modifiers, pattern.text, *(f"@ {_single(part)}" for part in pattern.parts))
        case "reference":
            return pattern.text + " " * (pattern.text == "&mut") + _single(pattern.parts[0])
        case "or":
            return " | ".join(map(_single, pattern.parts))
        case "slice":
            return f"[{', '.join(parts)}]"
        case "tuple" | "call":
            return f"{pattern.text}({', '.join(parts)}{',' * (len(parts) == 1 and not pattern.text)})"
        case "struct":
            return _struct(pattern.text, zip(pattern.fields, parts, strict=True))
    return pattern.text


def _struct(path: str, pairs: Iterable[tuple[str, str]]) -> str:
    return _words(path, "{", ", ".join(v if name in ("", v) else f"{name}: {v}" for name, v in pairs), "}")


def _enclosed(node: n.Expression) -> str:
    """Where brackets or commas set it off."""
    return _bare(node, follower="", exposed=False)


def _level(node: n.Expression) -> Level:
    match node:
        case n.Binary() | n.Assign() | n.Range():
            return BINARY[node.operator]
        case n.Chain():
            return Level.COMPARE
        case n.LetCondition():
            return Level.AND
        case n.Cast():
            return Level.CAST
        case n.Is() | n.Matches():
            return Level.TEST
        case n.Unary() | n.Attributed() | n.Quantifier() | n.Closure() | n.Jump():
            return Level.PREFIX
        case n.Bullets():
            return Level.BULLETS
        case n.Opaque() | n.Assert() | n.AssertForall():
            return Level.OPEN
        case n.Literal(text) if text.startswith("-"):
            return Level.PREFIX
    return Level.ATOM


def _operand(node: n.Expression, lowest: int, follower: str, exposed: bool) -> str:
    """`follower` is the operator that comes next, and `exposed` says that a `{` here would begin a body."""
    needed = _level(node) < lowest and not (isinstance(node, n.LetCondition) and lowest == Level.AND + 1)
    match node:
        case n.Quantifier() | n.Closure() | n.Jump() | n.If() | n.Match() | n.Loop():
            needed |= bool(follower)
        case n.Block() | n.Struct():
            needed |= exposed or bool(follower)
        case n.Macro(bracket="{"):
            needed |= bool(follower)
        case n.Literal(text):
            needed |= follower == "." and text[0].isdigit() and not text.endswith(("int", "nat"))
        case n.Cast():
            needed |= follower in ("<", "<<")
        case n.Matches(binds=False):
            needed |= follower in ("&&", "==>", "|") or (
                follower == "&&&" and bool(bound_names(node.pattern))
            )
        case n.Binary(left=n.Matches(binds=True)):
            needed |= lowest > Level.ASSIGN or follower not in ("", "&&&")
        case n.Field(name=name):
            needed |= (follower == "(" and node.operator == ".") or (
                follower == "." and name.isdigit() and node.operator == "->"
            )
    return f"({_enclosed(node)})" if needed else _bare(node, follower, exposed)


def _bare(node: n.Expression, follower: str, exposed: bool) -> str:
    def before(operand: n.Expression, lowest: int, operator: str) -> str:
        return _operand(operand, lowest, operator, exposed)

    def last(operand: n.Expression, lowest: int) -> str:
        return _operand(operand, lowest, follower, exposed)

    match node:
        case n.Name(text) | n.Literal(text):
            return text
        case n.Binary(operator, left, right) | n.Assign(operator, left, right):
            level = BINARY[operator]
            to_right = level in (Level.IMPLY, Level.ASSIGN) or binds(left)
            to_left = not to_right and level not in (Level.COMPARE, Level.IFF)
            first = before(left, level + (not to_left), operator)
            return f"{first} {operator} {last(right, level + (not to_right))}"
        case n.Chain(operators, operands):
            links = (
                f"{before(each, Level.BIT_OR, op)} {op}"
                for each, op in zip(operands, operators, strict=False)
            )
            return _words(*links, last(operands[-1], Level.BIT_OR))
        case n.Bullets(operator, operands):
            return _words(
                *(f"{operator} {_operand(each, Level.ASSIGN, operator, False)}" for each in operands)
            )
        case n.Range(operator, low, high):
            start = before(low, Level.IFF, operator) if low else ""
            return start + operator + (last(high, Level.IFF) if high else "")
        case n.Unary(operator, operand):
            text = last(operand, Level.PREFIX)
            return operator + " " * (operator == "&mut" or operator == text[:1] == "&") + text
        case n.Attributed(attributes, operand):
            lowest = Level.ATOM if isinstance(operand, n.Attributed | n.Closure) else Level.PREFIX
            return _words(
                *map(show, attributes), last(operand, Level.OPEN if attributes[0].inner else lowest)
            )
        case n.Postfix(operator, operand):
            return before(operand, Level.ATOM, operator) + operator
        case n.Cast(operand, type_):
            return f"{before(operand, Level.CAST, 'as')} as {type_.text}"
        case n.Is(operand, variant, negated):
            return f"{before(operand, Level.ATOM, 'is')} {'!' * negated}is {variant}"
        case n.Matches(operand, pattern):
            return f"{before(operand, Level.PREFIX, 'matches')} matches {_single(pattern)}"
        case n.LetCondition(pattern, value):
            return f"let {show(pattern)} = {last(value, Level.COMPARE)}"
        case n.Call(function, arguments):
            return f"{before(function, Level.ATOM, '(')}({_list(arguments)})"
        case n.MethodCall(receiver, method, arguments, turbofish):
            return f"{before(receiver, Level.ATOM, '.')}.{method}{turbofish}({_list(arguments)})"
        case n.Field(operand, name, operator):
            return before(operand, Level.ATOM, operator) + operator + name
        case n.Index(operand, index):
            return f"{before(operand, Level.ATOM, '[')}[{_enclosed(index)}]"
        case n.Quantifier(kind, _, body, attributes):
            return _words(kind + _binders(node), *map(show, attributes), last(body, Level.OPEN))
        case n.Closure(_, body, result, clauses, modifiers, attributes):
            head = _words(
                *map(show, attributes), *modifiers, _binders(node), _result(result), *map(show, clauses)
            )
            return f"{head} {_enclosed(body) if result or clauses else last(body, Level.OPEN)}"
        case n.Jump(kind, value, label):
            return _words(kind, label, last(value, Level.OPEN) if value else "")
    return _bracketed(node)


def _bracketed(node: n.Expression) -> str:
    """The expressions whose parts nothing around them can disturb."""
    match node:
        case n.Opaque(tokens):
            return join_tokens(tokens)
        case n.Tuple(elements):
            return f"({_list(elements)}{',' * (len(elements) == 1)})"
        case n.Array(elements, repeated):
            return f"[{('; ' if repeated else ', ').join(map(_enclosed, elements))}]"
        case n.Struct(path, names, values, base):
            rest = [("", ".." + _enclosed(base))] if base else []
            return _struct(path, [*zip(names, map(_enclosed, values), strict=True), *rest])
        case n.Macro(name, bracket, arguments, separators):
            separators += (",",) * (len(arguments) - len(separators) - 1) + ("",)
            pieces = (
                _enclosed(a) + s.replace("=>", " =>") for a, s in zip(arguments, separators, strict=False)
            )
            return f"{name}!{bracket}{' '.join(pieces)}{CLOSER[bracket]}"
        case n.Block(statements, kind, attributes):
            return _words(kind, "{", *map(show, attributes), *map(show, statements), "}")
        case n.If(condition, then, otherwise):
            return _words("if", show(condition), _enclosed(then), _after("else ", otherwise))
        case n.Match(subject, arms):
            return _words("match", show(subject), "{", ", ".join(map(show, arms)), "}")
        case n.Loop(kind, pattern, subject, clauses, body, iterator, label, attributes):
            head = (
                label and f"{label}:",
                kind,
                f"{show(pattern)} in" if pattern else "",
                iterator and f"{iterator}:",
            )
            return _words(
                *map(show, attributes), *head, _after("", subject), *map(show, clauses), _enclosed(body)
            )
        case n.Assert(claim, prover, clauses, proof):
            by = _words("by" if prover or proof else "", prover and f"({prover})", *map(show, clauses))
            return _words(f"assert({_enclosed(claim)})", by, _after("", proof))
        case n.AssertForall(_, premise, claim, body, attributes):
            goal = f"{show(premise)} implies {show(claim)}" if premise else show(claim)
            return _words(
                f"assert forall{_binders(node)}", *map(show, attributes), goal, "by", _enclosed(body)
            )
        case n.Assume(claim):
            return f"assume({_enclosed(claim)})"
    raise TypeError(f"A {type(node).__name__} is no expression of Verus.")

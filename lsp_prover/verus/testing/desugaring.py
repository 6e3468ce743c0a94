"""Spells out `for` loops and `?`, so that the interpreter and the certificate need to know neither."""

from dataclasses import replace

from lsp_prover.verus import syntax as s

_ONE = s.Literal("1")


def desugared(function: s.Function) -> s.Function:
    returns = function.result.type.head if function.result and function.result.type else ""

    def change(node: s.Node) -> s.Node:
        match node:
            case s.Loop(kind="for"):
                return _counted(node) or node
            case s.Postfix("?", operand) if returns in _QUESTION:
                return s.replace(s.parse_expression(_QUESTION[returns]), {s.Name("operand_"): operand})
        return node

    return s.rewrite(function, change)


_QUESTION = {
    "Option": "match operand_ { Some(value_) => value_, None => { return None; } }",
    "Result": "match operand_ { Ok(value_) => value_, Err(error_) => { return Err(error_); } }",
}


def _counted(loop: s.Loop) -> s.Block | None:
    """As in Verus, the invariants of a loop over a range see its variable at the value that comes next."""
    assert loop.pattern is not None
    limit, at = s.Name(f"limit_{loop.span.start}"), s.Name(f"at_{loop.span.start}")
    now, element = s.Name("now_"), None
    match loop.subject:
        case s.Range("..", s.Expression() as low, s.Expression() as high):
            setup = [_let(at, low), _let(limit, high)]
            if loop.pattern.kind == "name":
                setup, at = [*setup, _let(s.Name(loop.pattern.text), at)], s.Name(loop.pattern.text)
            condition, step = s.Binary("<", at, limit), [_let(now, at), s.Do(s.Assign("+=", at, _ONE))]
        case s.MethodCall(s.Range("..", s.Expression() as low, s.Expression() as high), "rev"):
            setup = [_let(limit, low), _let(at, high)]
            condition, step = s.Binary(">", at, limit), [s.Do(s.Assign("-=", at, _ONE)), _let(now, at)]
        case s.MethodCall(collection, "iter") | s.Unary("&", collection):
            setup = [_let(limit, s.Unary("&", collection)), _let(at, s.Literal("0usize"))]
            condition = s.Binary("<", at, s.MethodCall(limit, "len"))
            step = [_let(now, at), s.Do(s.Assign("+=", at, _ONE))]
            element = s.Unary("&", s.Index(limit, now))
        case _:
            return None
    body = s.Block((*step, s.Let(loop.pattern, None, element or now), s.Do(loop.body)), span=loop.body.span)
    counted = replace(loop, kind="while", pattern=None, subject=condition, body=body, iterator="")
    return s.Block((*setup, s.Do(counted)), span=loop.span)


def _let(name: s.Name, value: s.Expression) -> s.Statement:
    return s.Let(s.Pattern("name", name.text, modifiers=("mut",)), None, value)

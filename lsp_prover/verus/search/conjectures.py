"""Lemmas that may hold of the user's recursive functions. The search uses one only after it has proved it."""

from collections.abc import Iterator

from lsp_prover.verus import syntax as s
from lsp_prover.verus.search import terms as t
from lsp_prover.verus.search.normalising import scope_within, unfolded
from lsp_prover.verus.search.scope import NAT, Scope, is_integer, is_sequence
from lsp_prover.verus.search.theory import Definition


def conjectures_about(definition: Definition, outer: Scope) -> Iterator[str]:
    """Each as a `proof fn` with an empty body."""
    function, scope = definition.function, scope_within(definition, outer)
    result = function.result.type if function.result else None
    if (
        definition.owner
        or function.generics.text
        or not result
        or not all(each.name and each.type for each in function.parameters)
    ):
        return
    types = {each.name: scope.types[each.name] for each in function.parameters}
    path = outer.theory.path_to(definition)
    measured = {
        name for each in s.clause_expressions(function, "decreases") for name in s.free_variables(each)
    }
    body = unfolded(s.Call(s.Name(path), tuple(map(s.Name, types))), scope) or t.TRUE
    inner = [each for each in t.subterms(body) if isinstance(each, s.Call) and each.function == s.Name(path)]
    changing = [
        name
        for position, name in enumerate(types)
        if name in measured and any(each.arguments[position] != s.Name(name) for each in inner)
    ]
    multiplies = any(
        isinstance(each, s.Binary) and each.operator == "*" and {each.left, each.right} & set(inner)
        for each in t.subterms(body)
    )
    low, high, item = (s.fresh_name(each, types) for each in ("lo", "hi", "x"))

    def call(**values: str) -> str:
        return f"{path}({', '.join(values.get(name, name) for name in types)})"

    def lemma(suffix: str, parameters: dict[str, str], requires: str, ensures: str) -> str:
        listed = ", ".join(f"{name}: {type}" for name, type in parameters.items())
        name = s.fresh_name(f"lemma_{function.name}_{suffix}", outer.theory.functions)
        clauses = (
            f"    requires\n        {requires},\n" * bool(requires) + f"    ensures\n        {ensures},\n"
        )
        return f"proof fn {name}({listed})\n{clauses}{{\n}}"

    own = {name: type.text for name, type in types.items()}
    if is_integer(result) and (result != NAT or multiplies):
        yield lemma("positive" if multiplies else "nonnegative", own, "", f"{call()} >= {int(multiplies)}")
    for name in changing:
        type, others = types[name], {other: text for other, text in own.items() if other != name}
        if is_integer(type) and is_integer(result):
            rises = any(t.gap(each.arguments[list(types).index(name)], s.Name(name)) == 1 for each in inner)
            ends = {**others, low: type.text, high: type.text}
            order = f"{call(**{name: low})} {'>=' if rises else '<='} {call(**{name: high})}"
            yield lemma("monotonic", ends, f"{'0 <= ' * (type != NAT)}{low} <= {high}", order)
        if type.head != "Seq":
            continue
        from_front = any(
            t.occurs(t.part(s.Name(name), t.ONE, t.length(s.Name(name))), each) for each in inner
        )
        cut, within = {**own, low: "int"}, f"0 <= {low} <= {name}.len()"
        if is_integer(result):
            part = f"{name}.{'skip' if from_front else 'take'}({low})"
            yield lemma("of_part", cut, within, f"{call(**{name: part})} <= {call()}")
        if is_integer(result) and type.arguments and is_integer(type.arguments[0]):
            filled, each_index = f"{name}.len() > 0", f"|k: int| 0 <= k < {name}.len()"
            for suffix, order in (("is_least", "<="), ("is_greatest", ">=")):
                yield lemma(suffix, own, "", f"forall{each_index} ==> {call()} {order} {name}[k]")
            yield lemma("is_an_element", own, filled, f"exists{each_index} && {call()} == {name}[k]")
        if is_integer(result) or is_sequence(result):
            sign, halves = "*" if multiplies else "+", {**others, low: type.text, high: type.text}
            yield lemma(
                "of_concatenation",
                halves,
                "",
                f"{call(**{name: f'{low} + {high}'})} == {call(**{name: low})} {sign} {call(**{name: high})}",
            )
            yield lemma("at_most_len", own, "", f"{call()}{'.len()' * is_sequence(result)} <= {name}.len()")
        if from_front and is_integer(result) and type.arguments:
            single = call(**{name: f"seq![{item}]"})
            yield lemma(
                "of_push",
                {**own, item: type.arguments[0].text},
                "",
                f"{call(**{name: f'{name}.push({item})'})} == {call()} {'*' if multiplies else '+'} {single}",
            )

"""Prints a term as Lean source, the way a person would write it. Lean may still refuse the result."""

from collections.abc import Mapping

from lsp_prover.lean.search.terms.tree import Term, arms_of, heads, opened, opened_arm, walk

_ATOM, _APPLICATION, _BINDER = 1024, 1000, 0
# Symbol, precedence, and the side to which it associates.
_OPERATORS = {
    "Iff": ("↔", 20, ""), "%implies": ("→", 25, "right"), "%arrow": ("→", 25, "right"),
    "Or": ("∨", 30, "right"), "And": ("∧", 35, "right"), "Prod": ("×", 35, "right"),
    "Bool.or": ("||", 30, "left"), "Bool.and": ("&&", 35, "left"),
    "Eq": ("=", 50, ""), "Ne": ("≠", 50, ""), "BEq.beq": ("==", 50, ""), "bne": ("!=", 50, ""),
    "LT.lt": ("<", 50, ""), "LE.le": ("≤", 50, ""), "GT.gt": (">", 50, ""), "GE.ge": ("≥", 50, ""),
    "Dvd.dvd": ("∣", 50, ""), "HasSubset.Subset": ("⊆", 50, ""),
    "HAdd.hAdd": ("+", 65, "left"), "HSub.hSub": ("-", 65, "left"), "HAppend.hAppend": ("++", 65, "left"),
    "List.cons": ("::", 67, "right"), "HMul.hMul": ("*", 70, "left"), "HDiv.hDiv": ("/", 70, "left"),
    "HMod.hMod": ("%", 70, "left"), "HPow.hPow": ("^", 75, "right"), "HXor.hXor": ("^^^", 58, "left"),
    "HAnd.hAnd": ("&&&", 60, "left"), "HOr.hOr": ("|||", 55, "left"),
    "HShiftLeft.hShiftLeft": ("<<<", 75, "left"), "HShiftRight.hShiftRight": (">>>", 75, "left"),
}  # fmt: skip
_WORDS = {
    "%Prop": "Prop", "%Type": "Type _", "%unknown": "_", "Bool.true": "true", "Bool.false": "false",
    "Option.none": "none", "Option.some": "some", "Decidable.decide": "decide", "Max.max": "max",
    "Min.min": "min", "Inhabited.default": "default", "Unit.unit": "()", "PUnit.unit": "()", "PUnit": "Unit",
}  # fmt: skip
_INDEXING = {"GetElem.getElem": "", "GetElem?.getElem!": "!", "GetElem?.getElem?": "?"}
_PROJECTIONS = {"Prod.fst": "1", "Prod.snd": "2"}


def show(term: Term, spellings: Mapping[str, str], *, argument: bool = False) -> str:
    """`spellings` has the names by which the user's constants are known."""
    return _Printer(spellings).at(term, _ATOM if argument else _BINDER)


class _Printer:
    def __init__(self, spellings: Mapping[str, str]) -> None:
        self._spellings = spellings

    def at(self, term: Term, least: int) -> str:
        text, precedence = self._print(term)
        return text if precedence >= least else f"({text})"

    def _print(self, term: Term) -> tuple[str, int]:
        head, args = term.head, term.args
        if (items := _literal_items(term)) is not None:
            return f"[{', '.join(self.at(item, _BINDER) for item in items)}]", _ATOM
        if head == "%implies" and _needs_hypotheses(args[1]):
            return f"∀ _ : {self.at(args[0], _BINDER)}, {self.at(args[1], _BINDER)}", _BINDER
        if head in _OPERATORS and len(args) == 2:
            symbol, precedence, side = _OPERATORS[head]
            left = self.at(args[0], precedence + (side != "left"))
            if head == "%implies" and args[1].head in ("%forall", "Exists"):
                return f"{left} → {self.at(args[1], _BINDER)}", _BINDER
            return f"{left} {symbol} {self.at(args[1], precedence + (side != 'right'))}", precedence
        if head in _INDEXING:
            return f"{self._receiver(args[0])}[{self.at(args[1], _BINDER)}]{_INDEXING[head]}", _ATOM
        if head in _PROJECTIONS:
            return f"{self._receiver(args[0])}.{_PROJECTIONS[head]}", _ATOM
        return self._special(term) or self._application(term)

    def _special(self, term: Term) -> tuple[str, int] | None:
        args = term.args
        match term.head:
            case "%var" | "%number":
                return term.data, _ATOM
            case "%char":
                code = int(term.data)
                return f"'{chr(code)}'" if _is_plain(chr(code)) else f"(Char.ofNat {code})", _ATOM
            case "%string":
                return '"' + "".join(
                    c if _is_plain(c) else f"\\u{ord(c):04x}" for c in term.data
                ) + '"', _ATOM
            case "%proof":
                return args[0].data if args else "(by grind)", _ATOM
            case "%call":
                return " ".join(self.at(each, _ATOM) for each in args), _APPLICATION
            case "%fun":
                return self._binder("fun", term)
            case "%forall" | "Exists" if args[0].head == "%fun":
                return self._binder("∀" if term.head == "%forall" else "∃", args[0])
            case "%match":
                return self._match(term), _ATOM
            case "Not" if args[0].head == "Membership.mem":
                return f"{self.at(args[0].args[1], 51)} ∉ {self.at(args[0].args[0], 51)}", 50
            case "Not" | "Bool.not":
                return ("¬" if term.head == "Not" else "!") + self.at(args[0], _APPLICATION), 40
            case "Neg.neg":
                return f"-{self.at(args[0], 76)}", 75
            case "Membership.mem":
                return f"{self.at(args[1], 51)} ∈ {self.at(args[0], 51)}", 50
            case "Prod.mk":
                return f"({self.at(args[0], _BINDER)}, {self.at(args[1], _BINDER)})", _ATOM
            case "List.toArray" if _literal_items(args[0]) is not None:
                return "#" + self.at(args[0], _ATOM), _ATOM
            case "Nat.cast" if term.type:
                inner = self.at(args[0], _BINDER)
                inner = inner if args[0].head not in _OPERATORS else f"({inner} : Nat)"
                return f"({inner} : {self.at(term.type, _BINDER)})", _ATOM
            case "ite" | "dite" if len(args) == 3:
                condition, then, otherwise = (self.at(each, _BINDER) for each in args)
                named = "_h : " if term.head == "dite" else ""
                return f"if {named}{condition} then {then} else {otherwise}", _BINDER
        return None

    def _application(self, term: Term) -> tuple[str, int]:
        name = _WORDS.get(term.head) or self._spellings.get(term.head, term.head)
        owner, _, field = term.head.rpartition(".")
        receiver = next((n for n, each in enumerate(term.args) if each.has_type(owner)), None)
        args = list(term.args)
        # A constructor such as `Tree.node left x right` reads badly as a method of its first field.
        builds = term.has_type(owner) and sum(each.has_type(owner) for each in args) > 1
        if receiver is not None and term.head not in _WORDS and not builds:
            name = f"{self._receiver(args.pop(receiver))}.{field}"
        text = " ".join([name, *(self.at(each, _ATOM) for each in args)])
        return text, _APPLICATION if args or " " in _WORDS.get(term.head, "") else _ATOM

    def _receiver(self, term: Term) -> str:
        """Lean must know its type before it reads on."""
        if term.type and not any(each.head == "%var" for each in walk(term)):
            return f"({self.at(term, _BINDER)} : {self.at(term.type, _BINDER)})"
        return self.at(term, _ATOM)

    def _binder(self, symbol: str, fun: Term) -> tuple[str, int]:
        parameter, body = opened(fun, self._spellings.values())
        typed = f"{parameter.data} : {self.at(parameter.type or Term('%unknown'), _BINDER)}"
        if symbol == "fun":
            if body.head == "%fun" and (operator := _section(fun)):
                return f"(· {operator} ·)", _ATOM
            typed = typed if parameter in walk(body) else "_" + typed.removeprefix(parameter.data)
            rest = self.at(body, _BINDER)
            return f"fun ({typed}) " + (rest[4:] if body.head == "%fun" else f"=> {rest}"), _BINDER
        if body.head == ("%implies" if symbol == "∀" else "And") and not _needs_hypotheses(body.args[1]):
            guard, rest_of_body = body.args
            is_member = guard.head == "Membership.mem" and guard.args[1] == parameter
            is_below = guard.head == "LT.lt" and guard.args[0] == parameter
            if (is_member or is_below) and sum(each == parameter for each in walk(guard)) == 1:
                return f"{symbol} {self.at(guard, _BINDER)}, {self.at(rest_of_body, _BINDER)}", _BINDER
        return f"{symbol} {typed}, {self.at(body, _BINDER)}", _BINDER

    def _match(self, term: Term) -> str:
        discriminants, arms = arms_of(term)
        parts = [f"match {', '.join(self.at(each, _BINDER) for each in discriminants)} with"]
        for arm in arms:
            fields, patterns, result = opened_arm(arm)
            blanks = {field: Term("%unknown") for field in fields if field not in walk(result)}
            shown = (self.at(_blanked(pattern, blanks), _BINDER) for pattern in patterns)
            parts.append(f"| {', '.join(shown)} => {self.at(result, _BINDER)}")
        return f"({' '.join(parts)})"


def _section(fun: Term) -> str:
    """The operator of `fun a b => a < b`."""
    body = fun.args[0].args[0]
    is_plain = body.head in _OPERATORS and [(each.head, each.data) for each in body.args] == [
        ("%bound", "1"),
        ("%bound", "0"),
    ]
    return _OPERATORS[body.head][0] if is_plain else ""


def _blanked(term: Term, blanks: Mapping[Term, Term]) -> Term:
    return blanks.get(term) or term.with_args(_blanked(each, blanks) for each in term.args)


def _literal_items(term: Term) -> list[Term] | None:
    items = []
    while term.head == "List.cons" and len(term.args) == 2:
        items.append(term.args[0])
        term = term.args[1]
    return items if term.head == "List.nil" else None


def _needs_hypotheses(term: Term) -> bool:
    return "%proof" in heads(term)


def _is_plain(character: str) -> bool:
    return character.isprintable() and character not in "'\"\\"

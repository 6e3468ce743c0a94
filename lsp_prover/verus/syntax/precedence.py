"""How tightly each operator binds, for the parser and the printer alike."""

from enum import IntEnum, auto


class Level(IntEnum):
    BULLETS = auto()
    OPEN = auto()
    """Quantifiers, closures and jumps, which take in all that follows them."""
    ASSIGN = auto()
    RANGE = auto()
    IFF = auto()
    EXPLY = auto()
    IMPLY = auto()
    OR = auto()
    AND = auto()
    COMPARE = auto()
    BIT_OR = auto()
    BIT_XOR = auto()
    BIT_AND = auto()
    SHIFT = auto()
    SUM = auto()
    PRODUCT = auto()
    CAST = auto()
    TEST = auto()
    PREFIX = auto()
    ATOM = auto()


BINARY = {
    operator: level
    for level, operators in {
        Level.ASSIGN: "= += -= *= /= %= &= |= ^= <<= >>=",
        Level.RANGE: ".. ..=",
        Level.IFF: "<==>",
        Level.EXPLY: "<==",
        Level.IMPLY: "==>",
        Level.OR: "||",
        Level.AND: "&&",
        Level.COMPARE: "== != < > <= >= === !== =~= !~= =~~= !~~=",
        Level.BIT_OR: "|",
        Level.BIT_XOR: "^",
        Level.BIT_AND: "&",
        Level.SHIFT: "<< >>",
        Level.SUM: "+ -",
        Level.PRODUCT: "* / %",
        Level.CAST: "as",
        Level.TEST: "is !is has !has matches",
    }.items()
    for operator in operators.split()
}

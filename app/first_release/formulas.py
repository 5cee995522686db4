"""The first release's formulas, rewritten where R's reading of them would be another model."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"""(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]))
      | `(?P<quoted>(?:\\[`\\]|[^`])+)`
      | (?P<text>"[^"]*"|'[^']*')
      | (?P<symbol>%in%|\*\*|[<>=!]=|[-+*/^:~(),|<>=])
      | (?P<name>[^\s\-+*/^:~(),|<>=!`"'%$@&;\\\[\]{}#?]+)""",
    re.VERBOSE,
)
_COMPARISONS = ("<", ">", "<=", ">=", "==", "!=")
_BINDING = {"~": 1, "|": 2, "+": 4, "-": 4, "*": 5, "/": 5, "%in%": 6, ":": 7, "^": 9}
_BINDING |= dict.fromkeys(_COMPARISONS, 3)
_MAX_LENGTH, _MAX_PAIRS = 5_000, 20_000


@dataclass(frozen=True)
class _Node:
    kind: str
    value: str | float
    parts: tuple["_Node", ...] = ()
    span: tuple[int, int] = field(default=(0, 0), compare=False)

    def within(self) -> Iterator["_Node"]:
        yield self
        for part in self.parts:
            yield from part.within()

    def names(self) -> set[str]:
        if self.kind == "option":
            return set()
        return {str(self.value)} if self.kind == "column" else set().union(*map(_Node.names, self.parts))

    def is_call(self, *names: str) -> bool:
        return self.kind == "call" and self.value in names

    def is_logical(self) -> bool:
        return self.parts[0].is_logical() if self.is_call("I") else self.is_call(*_COMPARISONS)


_Term = frozenset[_Node]


class _Parser:
    """For text that the first release accepted."""

    def __init__(self, text: str) -> None:
        if len(text) > _MAX_LENGTH:
            raise ValueError("too long for a formula")
        self.tokens, self.end = list(_TOKEN.finditer(text))[::-1], 0

    def coming(self) -> str:
        return self.tokens[-1][0].replace("**", "^") if self.tokens else ""

    def take(self) -> re.Match[str]:
        self.end = self.tokens[-1].end()
        return self.tokens.pop()

    def expression(self, binding: int = 0) -> _Node:
        start = self.tokens[-1].start()
        left = self.operand()
        while _BINDING.get(operator := self.coming(), 0) > binding:
            self.take()
            right = self.expression(_BINDING[operator] - (operator == "^"))
            left = _Node("call", operator, (left, right), (start, self.end))
        return left

    def operand(self) -> _Node:
        token = self.take()
        word, kind = token[0], token.lastgroup
        if word == "(":
            inner = self.expression()
            self.take()
            return inner
        if word in ("+", "-"):
            signed = self.expression(8)
            return _Node("call", "-", (signed,), (token.start(), self.end)) if word == "-" else signed
        if kind == "name" and self.coming() == "=":
            self.take()
            return _Node("option", word, (self.expression(),))
        if kind == "name" and self.coming() == "(":
            parts = []
            while self.take()[0] != ")":
                parts.append(self.expression())
            word = "factor" if word in ("as.factor", "C") else word
            return _Node("call", word, tuple(parts), (token.start(), self.end))
        if kind == "number" or word in ("TRUE", "FALSE"):
            return _Node("constant", float({"TRUE": "1", "FALSE": "0"}.get(word, word)))
        if kind == "text" or word in (".", "pi"):
            return _Node("constant", word[1:-1]) if kind == "text" else _Node("call", word)
        return _Node("column", re.sub(r"\\([`\\])", r"\1", token["quoted"] or word))


def _distinct(*groups: Iterable[_Term]) -> list[_Term]:
    return list(dict.fromkeys(term for group in groups for term in group))


def _crossed(left: list[_Term], right: list[_Term]) -> list[_Term]:
    if len(left) * len(right) > _MAX_PAIRS:
        raise ValueError("too many terms")
    return _distinct(one | other for one in left for other in right)


def _fitted(terms: list[_Term]) -> list[_Term]:
    return [term for term in terms if not any(node.is_call("offset") for node in term)]


class _Model:
    """A formula's terms, as the first release read them or `as_in_r`."""

    def __init__(self, text: str, available: Iterable[str], *, as_in_r: bool = False) -> None:
        self.text, self.as_in_r, self.intercept = text, as_in_r, True
        self.response, self.right = _Parser(text).expression().parts
        self.others = [name for name in available if name not in self.response.names()]
        self.variables: list[_Node] = []
        self.headless: list[_Node] = []
        self.terms = _fitted(self.expand(self.right, adding=True))

    def expand(self, node: _Node, *, adding: bool) -> list[_Term]:
        if node.kind == "constant":
            self.intercept = bool(node.value) == adding
            return []
        if node.is_call(".", "|"):
            return [frozenset([_Node("column", name)]) for name in self.others if node.value == "."]
        if node.is_call("-"):
            kept = self.expand(node.parts[0], adding=adding) if len(node.parts) == 2 else []
            gone = set(self.expand(node.parts[-1], adding=not adding))
            return [term for term in kept if term not in gone]
        if node.is_call("^"):
            terms = single = self.expand(node.parts[0], adding=adding or not self.as_in_r)
            for _ in range(min(int(node.parts[1].value), 25) - 1):
                terms = _crossed(single, terms)
            return terms
        if not node.is_call("+", ":", "*", "/", "%in%"):
            self.variables.append(node)
            return [frozenset([node])] if self.as_in_r or not node.is_call("offset") else []
        left, right = (self.expand(part, adding=adding) for part in node.parts)
        if not left and _fitted(right) and node.is_call("*", "/"):
            self.headless.append(node)
        match node.value:
            case "+":
                return _distinct(left, right)
            case ":":
                return _crossed(left, right)
            case "*":
                return _distinct(left, right, _crossed(left, right))
            case "/":
                return _distinct(left, _crossed([frozenset().union(*left)], right))
        return _crossed(left, [frozenset().union(*right)])

    def written(self, node: _Node) -> str:
        if node.kind != "column":
            return self.text[slice(*node.span)]
        name = str(node.value)
        if re.fullmatch(r"[^\W\d][\w.]*", name) and name not in ("TRUE", "FALSE", "pi"):
            return name
        return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"

    def term(self, term: _Term) -> str:
        parts = (
            ("({})" if node.is_call(*_COMPARISONS) else "{}").format(self.written(node)) for node in term
        )
        return ":".join(sorted(parts))

    def replaced(self, node: _Node, text: str) -> str:
        return self.text[: node.span[0]] + text + self.text[node.span[1] :]


def columns_of(text: str, available: Iterable[str]) -> tuple[set[str], set[str]]:
    """Every column that the formula names or that its dot stands for, and that of a random intercept."""
    tree = _Parser(text).expression()
    dot = set(available) if any(node.is_call(".") for node in tree.within()) else set()
    return tree.names() | dot, {name for node in tree.within() if node.is_call("|") for name in node.names()}


def with_its_meaning(text: str, is_factor: Mapping[str, bool]) -> str:
    """`is_factor` has the data's columns, as far as they are known."""

    def read(text: str, *, as_in_r: bool = False) -> _Model:
        return _Model(text, is_factor, as_in_r=as_in_r)

    def has_levels(node: _Node) -> bool:
        return node.is_call("factor") or (node.kind == "column" and is_factor.get(str(node.value), False))

    def spans(model: _Model, margin: _Term) -> bool:
        terms = [*model.terms, *([frozenset[_Node]()] if model.intercept else [])]
        return any(margin <= term and all(map(has_levels, term - margin)) for term in terms)

    # Comparisons were numbers. As factors they bring in the rest of their term.
    old = read(text)
    if any(node.is_logical() and not spans(old, term - {node}) for term in old.terms for node in term):
        while logical := next((node for node in old.variables if node.is_logical()), None):
            bare = old.written(logical)
            old = read(
                old.replaced(logical, "as.numeric" + (bare[1:] if logical.value == "I" else f"({bare})"))
            )

    # An offset counted as often as it was written. R tells `offset(x)` from `offset(I(x))`.
    while again := _repeated_offset(old):
        old = read(old.replaced(again, f"offset(I{old.written(again).removeprefix('offset').lstrip()})"))

    # `1 / x` and `1 * x` were `1 + x`.
    while (new := read(old.text, as_in_r=True)).headless:
        node = new.headless[0]
        whole = old.written(node)
        at = _operator_in(whole, str(node.value))
        old = read(old.replaced(node, f"({whole[:at]}+{whole[at + 1 :]})"))

    # Terms and an intercept that R reads differently, beside an offset or under a subtracted power.
    text = old.text + "".join(f" + {old.term(term)}" for term in old.terms if term not in new.terms)
    text += "".join(f" - {new.term(term)}" for term in new.terms if term not in old.terms)
    if new.intercept != old.intercept:
        text += " + 1" if old.intercept else " - 1"

    # A factor had a column for every level, where R may leave one out unless the margin is a term.
    for _ in range(_MAX_LENGTH):
        new = read(text, as_in_r=True)
        ordered = sorted(new.terms, key=len)
        lost = (
            margin
            for at, term in enumerate(ordered)
            for node in sorted(filter(has_levels, term), key=repr)
            if (margin := term - {node})
            and (holders := [other for other in ordered[:at] if margin <= other])
            and not any(all(map(has_levels, other - margin)) for other in holders)
        )
        if (margin_lost := next(lost, None)) is None:
            break
        text += f" + {new.term(margin_lost)}"
    return text


def _repeated_offset(model: _Model) -> _Node | None:
    offsets = [node for node in model.variables if node.is_call("offset")]
    return next((node for at, node in enumerate(offsets) if node in offsets[:at]), None)


def _operator_in(text: str, operator: str) -> int:
    """The place of the last one that is outside all brackets."""
    depth, found = 0, 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] == "(") - (token[0] == ")")
        if token[0] == operator and not depth:
            found = token.start()
    return found

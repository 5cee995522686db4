"""The allow-list of functions: how each is checked, computed and, for a response, undone."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from lineuplab.aliases import Floats
from lineuplab.nulls.cleaning import LARGEST, first_row, numbers
from lineuplab.nulls.formula.syntax import Call, ColumnName, Constant, Node, column_names, refuse, written

if TYPE_CHECKING:
    import pandas as pd

ArrayFunction = Callable[..., Any]

# Each function with its inverse, where it has one.
FUNCTIONS: dict[str, tuple[ArrayFunction, ArrayFunction | None]] = {
    "I": (np.positive, np.positive),
    "as.numeric": (np.positive, np.positive),
    "-": (np.negative, np.negative),
    "log": (np.log, np.exp),
    "log2": (np.log2, np.exp2),
    "log10": (np.log10, lambda value: 10**value),
    "log1p": (np.log1p, np.expm1),
    "exp": (np.exp, np.log),
    "sqrt": (np.sqrt, lambda value: np.maximum(value, 0) ** 2),
    "qlogis": (lambda share: np.log(share / (1 - share)), lambda value: 1 / (1 + np.exp(-value))),
    "asin": (np.arcsin, lambda angle: np.sin(np.clip(angle, -np.pi / 2, np.pi / 2))),
    "asinh": (np.arcsinh, np.sinh),
    "abs": (np.abs, None),
    "sin": (np.sin, None),
    "cos": (np.cos, None),
    "scale": (lambda value: (value - np.mean(value)) / np.std(value, ddof=1), None),
}
# Each operator, solved for its left and for its right operand, given the result and the other operand.
ARITHMETIC: dict[str, tuple[ArrayFunction, ArrayFunction, ArrayFunction]] = {
    "+": (np.add, np.subtract, np.subtract),
    "-": (np.subtract, np.add, lambda result, left: left - result),
    "*": (np.multiply, np.divide, np.divide),
    "/": (np.divide, np.multiply, lambda result, left: left / result),
    "^": (
        np.power,
        lambda result, power: np.maximum(result, 0) ** (1 / power),
        lambda result, base: np.log(result) / np.log(base),
    ),
}
COMPARISONS: dict[str, ArrayFunction] = {
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
FACTORS = ("factor", "as.factor", "C")
CURVES = ("poly", "ns", "bs")
WHOLE_TERMS = (*FACTORS, *CURVES, "offset", "cbind")


def checked(node: Node) -> Node:
    """The expression, if all of it is on the allow-list, with `log(x, base)` spelt out."""
    match node:
        case ColumnName() | Constant(float()) | Call("pi", ()):
            return node
        case Call("==" | "!=", (ColumnName(), Constant(str()))):
            return node
        case Call("log", (value, base), ()) | Call("log", (value,), (("base", base),)):
            return Call("/", (Call("log", (checked(value),)), Call("log", (checked(base),))))
        case Call(name, (value,), ()) if name in FUNCTIONS:
            return Call(name, (checked(value),))
        case Call(name, (left, right)) if name in ARITHMETIC or name in COMPARISONS:
            return Call(name, (checked(left), checked(right)))
        case Constant(text):
            refuse(f"The formula has the text “{text}” in quotes. Put a column's name in `backticks`.")
        case Call(name) if name in FUNCTIONS:
            refuse(f"{name}() takes one value and no options.")
        case Call(name) if name in WHOLE_TERMS or (not name[0].isalpha() and name[0] != "_"):
            refuse(f"“{name}” cannot be used at this place in the formula.")
    assert isinstance(node, Call)
    allowed = ", ".join(sorted({*FUNCTIONS, *WHOLE_TERMS} - {"-"}, key=str.lower))
    refuse(f"A formula cannot use the function “{node.name}”. It can use {allowed}.")


def is_logical(node: Node, table: pd.DataFrame) -> bool:
    """Whether R's value would be TRUE or FALSE. Any arithmetic makes numbers of those."""
    match node:
        case Call("I", (value,)):
            return is_logical(value, table)
        case ColumnName(name):
            return bool(table[name].dtype.kind == "b")
    return isinstance(node, Call) and node.name in COMPARISONS


def compute(node: Node, table: pd.DataFrame) -> Any:
    """An array or a number, which is not finite where the expression is undefined."""
    with np.errstate(all="ignore"):
        match node:
            case ColumnName(name) if table[name].dtype.kind == "M":
                # Days since 1970, as in R.
                return table[name].dt.as_unit("us").astype("int64").to_numpy() / 86_400e6
            case ColumnName(name):
                return numbers(table, name)
            case Constant(value):
                return np.float64(value)
            case Call("pi"):
                return np.float64(np.pi)
            case Call(name, (ColumnName(column), Constant(str(text)))):
                labels = table[column].astype(str)
                if not (labels == text).any():
                    refuse(f"“{column}” never has the value “{text}”.")
                return COMPARISONS[name](labels, text).to_numpy(dtype=float)
            case Call(name, (value,)):
                return FUNCTIONS[name][0](compute(value, table))
        assert isinstance(node, Call)
        left, right = (compute(argument, table) for argument in node.arguments)
        if node.name in COMPARISONS:
            return np.where(np.isnan(left + right), np.nan, COMPARISONS[node.name](left, right))
        return ARITHMETIC[node.name][0](left, right)


def evaluate(node: Node, table: pd.DataFrame) -> Floats:
    """One finite number for each row."""
    values = np.broadcast_to(compute(node, table), len(table))
    if (undefined := ~(np.abs(values) <= LARGEST)).any():
        inputs = ", ".join(
            f"“{name}” is {table[name][undefined].iloc[0]}" for name in dict.fromkeys(column_names(node))
        )
        refuse(
            f"{written(node)} is not a finite number in {first_row(table, undefined)}"
            f"{inputs and f', where {inputs}'}. Leave such rows out, or choose another transform."
        )
    return values


def solver(node: Node, name: str, table: pd.DataFrame) -> Callable[[Floats], Floats] | None:
    """The function from the expression's values back to those of the column `name`, if there is one."""
    if list(column_names(node)).count(name) != 1:
        return None
    steps: list[tuple[ArrayFunction, tuple[Any, ...]]] = []
    while isinstance(node, Call):
        side = next(at for at, argument in enumerate(node.arguments) if name in column_names(argument))
        if node.name == "scale":
            inner = compute(node.arguments[0], table)
            steps += [(np.multiply, (inner.std(ddof=1),)), (np.add, (inner.mean(),))]
        elif len(node.arguments) == 1 and (inverse := FUNCTIONS[node.name][1]):
            steps.append((inverse, ()))
        elif node.name in ARITHMETIC:
            steps.append((ARITHMETIC[node.name][1 + side], (compute(node.arguments[1 - side], table),)))
        else:
            return None
        node = node.arguments[side]

    def solve(values: Floats) -> Floats:
        with np.errstate(all="ignore"):
            for step, operands in steps:
                values = step(values, *operands)
        return values

    return solve

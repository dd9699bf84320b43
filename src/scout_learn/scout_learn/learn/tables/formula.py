"""A user's formula, such as a·(x − b)². It is parsed and walked, never run as code."""

import ast
import math
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from scout_learn.core.errors import ScoutError, suggest
from scout_learn.core.types import Array

_MAX_LENGTH = 500
_Term = Callable[[Array, Array], Any]  # (inputs, parameters) → values
_OPERATORS = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
}
_FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    "abs": lambda x: x * np.sign(x.real),  # unlike np.abs, it carries a complex step through
    "atan": np.arctan,
    **{name: getattr(np, name) for name in ("cos", "exp", "log", "log10", "sin", "sqrt", "tan", "tanh")},
}
_TYPOGRAPHY = str.maketrans({"·": "*", "×": "*", "−": "-", "^": "**", "²": "**2", "³": "**3", "π": "pi"})


class Formula:
    """A name is one of `columns`, or else a parameter: a letter with optional digits, or one of `declared`.

    A column whose name is not a plain word goes in backticks.
    """

    def __init__(self, text: str, columns: Sequence[str], declared: Collection[str] = ()) -> None:
        self.text, self._known, self._declared = text, columns, declared
        self.columns: list[str] = []  # in the order that `__call__` takes them
        self.parameters: list[str] = []
        if len(text) > _MAX_LENGTH:
            raise ScoutError(f"the formula is longer than the limit of {_MAX_LENGTH} characters")
        parts = text.split("`")
        self._quoted = {f"_{index}": name for index, name in enumerate(parts[1::2])}
        parts[1::2] = self._quoted
        source = "".join(parts).translate(_TYPOGRAPHY)
        try:
            self._term = self._compile(
                ast.parse(re.sub(r"^\s*\w+\s*=", "", source).strip(), mode="eval").body
            )
        except ScoutError:
            raise
        except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError) as error:
            raise ScoutError(f"cannot read the formula {text!r}; write it like a*(x - b)^2") from error
        if not (self.columns and self.parameters):
            raise ScoutError(f"the formula needs a parameter to fit, and a column among {', '.join(columns)}")

    def __call__(self, inputs: Array, parameters: Array) -> Array:
        with np.errstate(all="ignore"):
            return self._term(inputs, parameters)

    def jacobian(self, inputs: Array, parameters: Array) -> Array:
        """(rows, parameters), by a tiny imaginary step, which has no difference to lose digits in."""
        nudged = parameters + 1e-30j * np.eye(len(parameters))
        return np.column_stack([self(inputs, values).imag for values in nudged]) * 1e30

    def _compile(self, node: ast.expr) -> _Term:
        match node:
            case ast.Constant(value=int() | float() as value):
                number = np.float64(value)
                return lambda x, p: number
            case ast.Name(id=name):
                return self._name(self._quoted.get(name, name))
            case ast.UnaryOp(op=ast.UAdd() | ast.USub() as sign, operand=operand):
                return self._compile(
                    ast.BinOp(
                        ast.Constant(0), ast.Sub() if isinstance(sign, ast.USub) else ast.Add(), operand
                    )
                )
            case ast.BinOp(left=ast.Name(id="e"), op=ast.Pow(), right=power) if "e" not in self._known:
                return self._compile(ast.Call(ast.Name("exp"), [power], []))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                operator, first, second = _OPERATORS[type(op)], self._compile(left), self._compile(right)
                return lambda x, p: operator(first(x, p), second(x, p))
            case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]) if name in _FUNCTIONS:
                function, inner = _FUNCTIONS[name], self._compile(argument)
                return lambda x, p: function(inner(x, p))
        raise ScoutError(
            f"a formula cannot hold {ast.unparse(node)!r}; "
            f"use numbers, names, + - * / ^ and {', '.join(_FUNCTIONS)}"
        )

    def _name(self, name: str) -> _Term:
        columns = {known.casefold(): known for known in self._known}
        if name in self._known or (name.casefold() in columns and name not in self._declared):
            column = _place(self.columns, name if name in self._known else columns[name.casefold()])
            return lambda x, p: x[:, column]
        if name == "pi":
            return lambda x, p: np.float64(math.pi)
        if name not in self._declared and not re.fullmatch(r"\w_?\d*", name):
            raise ScoutError(
                f"the formula's {name!r} is no input column, and a parameter so long needs --start {name}=1; "
                + suggest(name, self._known)
            )
        index = _place(self.parameters, name)
        return lambda x, p: p[index]


def _place(names: list[str], name: str) -> int:
    if name not in names:
        names.append(name)
    return names.index(name)

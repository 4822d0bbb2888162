"""From the syntax of `DataFrame.query` to a condition. Nothing is evaluated as Python.

either     = both { ("or" | "|") both }
both       = negation { ("and" | "&") negation }
negation   = "not" negation | comparison
comparison = unary { ("==" | "!=" | "<" | "<=" | ">" | ">=" | "in" | "not in") unary }
unary      = ("~" | "-" | "+") unary | atom { "." method "(" arguments ")" }
atom       = name | `name` | @name | literal | "(" either ")" | list
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from numbers import Number
from typing import Any

from h5lite._values.queries import forms
from h5lite._values.queries.condition import Constant, Expression, Junction, Name, Negation
from h5lite._values.queries.tokens import Token, tokenize

MAX_DEPTH = 50  # of brackets, negations and methods within each other
_OPERATORS = ("==", "!=", "<", "<=", ">", ">=", "in")
_CONSTANTS = {"True": True, "False": False, "None": None, "inf": math.inf, "Inf": math.inf}
_KEYWORDS = ("and", "or", "not", "in", "is")
_ADVICE = {
    "=": "Use == to compare",
    "is": "Use == or .isna()",
    "(": "A condition calls no functions. Pass the result in params",
    "[": "A condition takes no subscripts. Pass the item in params",
    **dict.fromkeys("+-*/%^", "A condition does no arithmetic. Pass the result in params"),
}


def parse(text: str, params: Mapping[str, Any]) -> Expression:
    parser = _Parser(tokenize(text), params)
    condition = parser.either()
    if parser.next.kind != "end":
        raise parser.unexpected("`and`, `or` or a comparison")
    return condition


class _Parser:
    def __init__(self, tokens: list[Token], params: Mapping[str, Any]) -> None:
        self._tokens, self._params = tokens[::-1], params
        self._depth = 0

    @property
    def next(self) -> Token:
        return self._tokens[-1]

    def _accept(self, *texts: str) -> Token | None:
        return self._tokens.pop() if self.next.is_any(*texts) else None

    def _expect(self, text: str) -> None:
        if not self._accept(text):
            raise self.unexpected(f"`{text}`")

    def unexpected(self, wanted: str) -> Exception:
        token = self.next
        if token.kind == "end":
            return token.place.error(f"the condition ends too soon. Go on with {wanted}")
        advice = _ADVICE[token.text] if token.is_any(*_ADVICE) else f"Put {wanted} here"
        return token.place.error(f"this can't stand here. {advice}")

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise self.next.place.error(f"a condition can be nested {MAX_DEPTH} deep at most. Flatten it")

    def _nested(self, rule: Callable[[], Expression]) -> Expression:
        self._descend()
        expression = rule()
        self._depth -= 1
        return expression

    def _junction(self, rule: Callable[[], Expression], word: str, sign: str) -> Expression:
        place, parts = self.next.place, [rule()]
        while self._accept(word, sign):
            parts.append(rule())
        return parts[0] if len(parts) == 1 else Junction(place, word == "and", tuple(parts))

    def either(self) -> Expression:
        return self._junction(self._both, "or", "|")

    def _both(self) -> Expression:
        return self._junction(self._negation, "and", "&")

    def _negation(self) -> Expression:
        if token := self._accept("not"):
            return Negation(token.place, self._nested(self._negation))
        return self._comparison()

    def _comparison(self) -> Expression:
        left = self._unary()
        links: list[Expression] = []
        while token := self._accept("not", *_OPERATORS):
            operator = token.text
            if operator == "not":
                self._expect("in")
                operator = "not in"
            right = self._unary()
            links.append(forms.relation(token.place, left, operator, right))
            left = right
        if len(links) > 1:
            return Junction(links[0].place, True, tuple(links))
        return links[0] if links else left

    def _unary(self) -> Expression:
        token = self._accept("~", "-", "+")
        if token is None:
            return self._methods(self._atom())
        subject = self._nested(self._unary)
        if token.text == "~":
            return Negation(token.place, subject)
        if not (isinstance(subject, Constant) and isinstance(subject.value, Number)):
            raise token.place.error(f"only a number takes a sign. {_ADVICE['-']}")
        number: Any = subject.value
        return Constant(token.place, -number if token.text == "-" else number)

    def _methods(self, subject: Expression) -> Expression:
        outer_depth = self._depth
        while self._accept("."):
            self._descend()
            place = self.next.place
            name = self._method_name()
            forms.require_method(place, name)
            self._expect("(")
            subject = forms.method(place, subject, name, *self._arguments())
        self._depth = outer_depth
        return subject

    def _method_name(self) -> str:
        name = self._word()
        return f"str.{self._word()}" if name == "str" and self._accept(".") else name

    def _word(self) -> str:
        if self.next.kind != "word":
            raise self.unexpected("a method's name")
        return self._tokens.pop().text

    def _arguments(self) -> tuple[list[Expression], dict[str, Expression]]:
        positional: list[Expression] = []
        named: dict[str, Expression] = {}
        while not self._accept(")"):
            if self.next.kind == "word" and self._tokens[-2].is_any("="):
                keyword = self._word()
                self._expect("=")
                named[keyword] = self.either()
            else:
                positional.append(self.either())
            if not self.next.is_any(")"):
                self._expect(",")
        return positional, named

    def _atom(self) -> Expression:
        token = self.next
        if token.is_any("(", "["):
            return self._nested(self._brackets)
        if token.kind in ("sign", "end") or token.is_any(*_KEYWORDS):
            raise self.unexpected("a column or a value")
        self._tokens.pop()
        if token.kind == "parameter":
            return self._parameter(token)
        if token.kind in ("text", "number"):
            return Constant(token.place, token.literal())
        if token.is_any(*_CONSTANTS):
            return Constant(token.place, _CONSTANTS[token.text])
        return Name(token.place, token.text.replace("``", "`"))

    def _parameter(self, token: Token) -> Constant:
        if token.text not in self._params:
            raise token.place.error(f"params has no such key as {token.text!r}. Pass params={{{token.text!r}: ...}}")
        return Constant(token.place, self._params[token.text])

    def _brackets(self) -> Expression:
        opening = self._tokens.pop()
        closing = ")" if opening.text == "(" else "]"
        items: list[Expression] = []
        while not self._accept(closing):
            items.append(self.either())
            if closing == ")" and len(items) == 1 and self._accept(")"):
                return items[0]
            if not self.next.is_any(closing) and not self._accept(","):
                raise self.unexpected(f"`{closing}`")
        return Constant(opening.place, [forms.value_of(item) for item in items])

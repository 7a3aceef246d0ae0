"""Compiled reading of JSON numbers. It rounds as Python's `float` does, and runs without the GIL.

A number's digits are gathered as an integer, and multiplied by its power of ten to about 100 bits. That settles the
nearest float64, unless the product lies all but halfway between two. Such a number is left to `float`.
"""

import math
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from leastwise.solver.arrays import Floats
from leastwise.solver.kernels.compiling import Bytes, Read2, Write1, WritePlaces, kernel, step
from leastwise.solver.kernels.pairs import times

MALFORMED = -1

_OPEN, _CLOSE, _COMMA, _MINUS, _PLUS, _POINT, _ZERO, _E = b"[],-+.0e"
_SPACE, _TAB, _RETURN, _NEWLINE = b" \t\r\n"
_LOWER_CASE = 0x20
_NULL, _NAN, _TRUE, _FALSE = (int.from_bytes(word, "little") for word in (b"null", b"NaN", b"true", b"false"))
# Multiplying by this repeats a byte eight times.
_EACH_BYTE = 0x0101010101010101
# Within this power of ten, neither part of a product overflows or underflows.
_FARTHEST_POWER = 270
# The share of a product that may be rounding, with a wide margin.
_DOUBT = 2.0**-90

# The first 18 digits, the later ones as a fraction, and how many those are.
Digits = tuple[int, float, int]


@cache
def powers_of_ten() -> Floats:
    """(n, 2) the high and the low part of each."""
    powers = (Fraction(10) ** power for power in range(-_FARTHEST_POWER, _FARTHEST_POWER + 1))
    return np.array([[float(power), float(power - Fraction(float(power)))] for power in powers])


@kernel
def count_values(text: Bytes) -> int:
    """How many there are, if the text is well formed."""
    commas = 0
    for at in range(len(text)):
        commas += text[at] == _COMMA
    return commas + 1


@kernel
def read_values(text: Bytes, width: int, powers: Read2, values: Write1, unsettled: WritePlaces) -> int:
    """Fill `values` from the inside of a list: numbers, or if there is a `width`, lists of so many.

    A number that is not settled gets infinity, and `unsettled` gets where it starts. Returns their count, or MALFORMED.
    """
    at = column = count = 0
    for place in range(len(values)):
        at = _after_spaces(text, at)
        if width and not column:
            if _byte(text, at) != _OPEN:
                return MALFORMED
            at = _after_spaces(text, at + 1)
        value, end = _number(text, at, powers)
        if end == MALFORMED:
            value, end = _word(text, at)
            if end == MALFORMED:
                return MALFORMED
        values[place] = value
        if math.isinf(value):
            unsettled[count] = at
            count += 1
        at, column = _after_spaces(text, end), column + 1
        if column == width:
            if _byte(text, at) != _CLOSE:
                return MALFORMED
            at, column = _after_spaces(text, at + 1), 0
        if at < len(text) and _byte(text, at) != _COMMA:
            return MALFORMED
        at += 1
    return count if at > len(text) and not (width and column) else MALFORMED


@step
def _byte(text: Bytes, at: int) -> int:
    """Zero past the end. An unsigned index spares the test for a negative one."""
    return int(np.int64(text[np.uint64(at)])) if at < len(text) else 0


@step
def _eight_bytes(text: Bytes, at: int) -> int:
    """With the first as the lowest, and zeros past the end."""
    if at + 8 <= len(text):
        return int(_load_integer(text, at))
    word = 0
    for place in range(len(text) - at):
        word |= _byte(text, at + place) << 8 * place
    return word


@intrinsic  # type: ignore[untyped-decorator]
def _load_integer(typing: Any, text: Any, at: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(64).as_pointer())
        return builder.load(address, align=1)

    return types.int64(text, types.intp), build


@step
def _after_spaces(text: Bytes, at: int) -> int:
    while _is_space(_byte(text, at)):
        at += 1
    return at


@step
def _is_space(byte: int) -> bool:
    return byte <= _SPACE and byte in (_SPACE, _NEWLINE, _TAB, _RETURN)


@step
def _word(text: Bytes, at: int) -> tuple[float, int]:
    """The value of a gap or a truth value, and where it ends."""
    letters = _eight_bytes(text, at)
    for word, length, value in (_NULL, 4, math.nan), (_NAN, 3, math.nan), (_TRUE, 4, 1.0), (_FALSE, 5, 0.0):
        if letters & (1 << 8 * length) - 1 == word:
            return value, at + length
    return 0.0, MALFORMED


@step
def _number(text: Bytes, start: int, powers: Floats) -> tuple[float, int]:
    """The value, or infinity if it is not settled, and where the number ends."""
    is_negative = _byte(text, start) == _MINUS
    first = start + is_negative
    digits, at = _gather(text, first, (0, 0.0, 0))
    if at == first or (at > first + 1 and _byte(text, first) == _ZERO):
        return 0.0, MALFORMED
    point, power = at, 0
    if _byte(text, point) == _POINT:
        digits, at = _gather_eights(text, point + 1, digits)
        digits, at = _gather(text, at, digits)
        power = point + 1 - at
        if not power:
            return 0.0, MALFORMED
    if _byte(text, at) | _LOWER_CASE == _E:
        exponent, at = _exponent(text, at + 1)
        power += exponent
    # The integer -0 has no sign.
    sign = 1 - 2 * (is_negative & ((digits[0] > 0) | (at != point)))
    return sign * _rounded(digits, power, powers), at


@step
def _exponent(text: Bytes, start: int) -> tuple[int, int]:
    sign = _byte(text, start)
    first = start + (sign in (_MINUS, _PLUS))
    digits, end = _gather(text, first, (0, 0.0, 0))
    return -digits[0] if sign == _MINUS else digits[0], end if end > first else MALFORMED


@step
def _gather(text: Bytes, at: int, digits: Digits) -> tuple[Digits, int]:
    """With the run of digits that starts here, and where it ends."""
    leading, fraction, later = digits
    while 0 <= _byte(text, at) - _ZERO <= 9:
        digit = _byte(text, at) - _ZERO
        if leading < 10**17:
            leading = 10 * leading + digit
        else:
            later += 1
            fraction += digit * 0.1**later
        at += 1
    return (leading, fraction, later), at


@step
def _gather_eights(text: Bytes, at: int, digits: Digits) -> tuple[Digits, int]:
    """The same for as long as eight digits can be taken at once, each in a byte of one integer."""
    leading, fraction, later = digits
    while leading < 10**10:
        eight = _eight_bytes(text, at) ^ _ZERO * _EACH_BYTE
        # A byte is at most 9 if it stays below 16 when 6 is added.
        if (eight | eight + 6 * _EACH_BYTE) & ~(15 * _EACH_BYTE):
            break
        pairs = (10 * eight + (eight >> 8)) & 0x00FF00FF00FF00FF
        fours = (100 * pairs + (pairs >> 16)) & 0x0000FFFF0000FFFF
        leading = 10**8 * leading + ((10_000 * fours + (fours >> 32)) & 0xFFFFFFFF)
        at += 8
    return (leading, fraction, later), at


@step
def _rounded(digits: Digits, power: int, powers: Floats) -> float:
    leading, fraction, later = digits
    if not (power or later):
        return float(leading)
    if abs(power + later) > _FARTHEST_POWER:
        return math.inf
    row, high = np.uint64(power + later + _FARTHEST_POWER), float(leading)
    value, rest = times((high, (leading - int(high)) + fraction), (powers[row, 0], powers[row, 1]))
    doubt = value * _DOUBT
    return float(value) if value + (rest - doubt) == value + (rest + doubt) else math.inf

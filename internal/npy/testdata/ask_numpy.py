"""Prints as JSON what NumPy makes of some .npy files, and of many type names.

The arguments are the files.
"""

import itertools
import json
import string
import sys
import warnings
from typing import TypedDict

import numpy as np


class Matrix(TypedDict):
    rows: int
    cols: int
    dtype: str
    values: list[float]  # column by column


def load(path: str) -> Matrix | None:
    """Returns the real matrix in a file, or None if NumPy refuses the file."""
    try:
        array = np.load(path)
    except Exception:  # noqa: BLE001 - each fault of a header has a class of its own
        return None
    rows, cols = array.shape
    values = array.astype(float).flatten("F").tolist()
    return Matrix(rows=rows, cols=cols, dtype=array.dtype.name, values=values)


def dtypes() -> dict[str, str]:
    """Maps the spellings that numpy.dtype accepts to the form that it saves."""
    names = [name for name in np.sctypeDict if isinstance(name, str)]
    sizes = ["", "1", "2", "3", "4", "8", "16", "32", "08", "+8", " 8"]
    codes = [letter + size for letter in string.ascii_letters + "?" for size in sizes]
    orders = ["", "<", ">", "=", "|"]
    forms = ["{}{}", "{}{},", "{}1{}", "{}(){}", "(){}{}", "{}2{}", "{}{},f8"]
    accepted = {}
    for form, order, body in itertools.product(forms, orders, names + codes):
        spelling = form.format(order, body)
        try:
            accepted[spelling] = np.dtype(spelling).str
        except (TypeError, ValueError, SyntaxError):
            continue
    return accepted


warnings.simplefilter("ignore")
json.dump(
    {"files": [load(path) for path in sys.argv[1:]], "dtypes": dtypes()}, sys.stdout
)

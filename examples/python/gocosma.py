"""Products of NumPy arrays that are spread over MPI ranks, through libgocosma_c.so.

The library must be on LD_LIBRARY_PATH, or wherever else the loader looks.

The methods of a Context are collective: all its ranks call them, in the same order.
A mistake on any rank raises Error on all, and the context stays usable.
"""

from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import enum
import functools
import operator
import weakref
from collections.abc import Iterable, Iterator, Sequence
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_void_p
from types import TracebackType
from typing import Literal, Union

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

Scalar = Union[np.float32, np.float64, np.complex64, np.complex128]
Array = NDArray[Scalar]
Op = Literal["N", "T", "C"]  # the matrix, its transpose, or its conjugate transpose


class Status(enum.IntEnum):
    """The kinds of failure, which gocosma.h explains."""

    BAD_ARGUMENT = 1
    OUT_OF_MEMORY = 2
    UNAVAILABLE = 3
    FAILED = 4
    BROKEN = 5


class Error(Exception):
    """A failed call. Its status is one of Status."""

    def __init__(self, message: str, status: int = Status.BAD_ARGUMENT) -> None:
        super().__init__(message)
        self.status = status


# The declarations of gocosma.h.

_TYPES = {np.dtype(np.float32): 11, np.dtype(np.float64): 12, np.dtype(np.complex64): 13, np.dtype(np.complex128): 14}
_ROW_MAJOR = 21
_COLUMN_MAJOR = 22
_HOST = 31
_OPS = {"N": 41, "T": 42, "C": 43}


class _Scalar(ctypes.Structure):
    _fields_ = [("real", c_double), ("imag", c_double)]


class _Array(ctypes.Structure):
    _fields_ = [("data", c_void_p), ("rows", c_int64), ("cols", c_int64), ("stride", c_int64)]


class _BlockCyclic(ctypes.Structure):
    _fields_ = [
        ("rows", c_int64), ("cols", c_int64),
        ("block_rows", c_int64), ("block_cols", c_int64),
        ("grid_rows", c_int64), ("grid_cols", c_int64),
        ("source_row", c_int64), ("source_col", c_int64),
        ("ranks", POINTER(c_int64)),
    ]


class _Grid(ctypes.Structure):
    _fields_ = [
        ("row_blocks", c_int64), ("col_blocks", c_int64),
        ("row_splits", POINTER(c_int64)), ("col_splits", POINTER(c_int64)),
        ("owners", POINTER(c_int64)),
    ]


@functools.cache
def _library() -> ctypes.CDLL:
    try:
        lib = ctypes.CDLL("libgocosma_c.so")
    except OSError as error:
        raise Error(f"{error}: put its directory on LD_LIBRARY_PATH", Status.UNAVAILABLE) from None
    handle = c_void_p
    scalar = POINTER(_Scalar)
    storage = [c_int, c_int, c_int]  # type, order and memory
    lib.gocosma_version.restype = c_char_p
    lib.gocosma_last_error.restype = c_char_p
    lib.gocosma_context_create.argtypes = [c_int64, POINTER(handle)]
    lib.gocosma_context_destroy.argtypes = [handle]
    lib.gocosma_local_size.argtypes = [POINTER(_BlockCyclic), c_int64, POINTER(c_int64), POINTER(c_int64)]
    lib.gocosma_matrix_create_block_cyclic.argtypes = [handle, POINTER(_BlockCyclic), *storage, POINTER(_Array), POINTER(handle)]
    lib.gocosma_matrix_create_grid.argtypes = [handle, POINTER(_Grid), *storage, POINTER(_Array), c_int64, POINTER(handle)]
    lib.gocosma_matrix_destroy.argtypes = [handle]
    lib.gocosma_gemm.argtypes = [handle, c_int, c_int, scalar, handle, handle, scalar, handle]
    lib.gocosma_redistribute.argtypes = [handle, c_int, scalar, handle, scalar, handle]
    return lib


def _check(status: int) -> None:
    if status != 0:
        raise Error(_library().gocosma_last_error().decode(errors="replace"), status)


def _int64(number: int) -> c_int64:
    """Converts a number, of which ctypes alone would drop the high bits."""
    converted = c_int64(operator.index(number))
    if converted.value != number:
        raise Error(f"{number} does not fit in 64 bits")
    return converted


def _int64s(numbers: Iterable[int]) -> ctypes.Array[c_int64]:
    converted = [_int64(number) for number in numbers]
    return (c_int64 * len(converted))(*converted)


def _scalar(number: complex) -> _Scalar:
    return _Scalar(real=number.real, imag=number.imag)


def _op(letter: Op) -> int:
    if letter not in _OPS:
        raise Error(f"the op is {letter!r}, and not 'N', 'T' or 'C'")
    return _OPS[letter]


def version() -> str:
    """Returns the library's version."""
    return str(_library().gocosma_version().decode())


# Layouts.

@dataclasses.dataclass(frozen=True, kw_only=True)
class BlockCyclic:
    """ScaLAPACK's layout. Blocks are dealt round a grid of ranks, numbered row by row."""

    shape: tuple[int, int]
    block: tuple[int, int]
    grid: tuple[int, int]

    def local_shape(self, rank: int) -> tuple[int, int]:
        """Returns the shape of a rank's array, in which its blocks lie side by side. It may raise ValueError."""
        rows = c_int64()
        cols = c_int64()
        try:
            _check(_library().gocosma_local_size(self._for_c(), _int64(rank), rows, cols))
        except Error as error:  # which would tell a with statement that all ranks have it
            raise ValueError(str(error)) from None
        return rows.value, cols.value

    def _for_c(self) -> _BlockCyclic:
        layout = _BlockCyclic()
        layout.rows, layout.cols = map(_int64, self.shape)
        layout.block_rows, layout.block_cols = map(_int64, self.block)
        layout.grid_rows, layout.grid_cols = map(_int64, self.grid)
        return layout


@dataclasses.dataclass(frozen=True, kw_only=True)
class Grid:
    """Any grid of blocks. The splits rise from 0 to the matrix's size, and owners[r][c] holds block (r, c)."""

    row_splits: Sequence[int]
    col_splits: Sequence[int]
    owners: Sequence[Sequence[int]]

    def _for_c(self) -> _Grid:
        row_blocks = len(self.row_splits) - 1
        col_blocks = len(self.col_splits) - 1
        if [np.shape(row) for row in self.owners] != [(col_blocks,)] * row_blocks:
            raise Error(f"the splits make {row_blocks}×{col_blocks} blocks, but owners has another shape")
        return _Grid(
            row_blocks=row_blocks, col_blocks=col_blocks,
            row_splits=_int64s(self.row_splits), col_splits=_int64s(self.col_splits),
            owners=_int64s(owner for row in self.owners for owner in row),
        )


# NumPy's arrays. Nothing is copied, so what the library cannot use in place is refused.

def _type_of(arrays: Sequence[Array]) -> int | None:
    """Checks a rank's arrays, and returns their gocosma_type if there are any."""
    for array in arrays:
        if not isinstance(array, np.ndarray) or array.ndim != 2:
            raise Error("an array must be a NumPy array with two dimensions")
        if not array.dtype.isnative:
            raise Error(f"the dtype {array.dtype} is byte-swapped: convert the array with astype")
        if array.dtype not in _TYPES:
            raise Error(f"the dtype is {array.dtype}, and not float32, float64, complex64 or complex128")
        if array.dtype != arrays[0].dtype:
            raise Error(f"one array is {arrays[0].dtype}, and another {array.dtype}")
    return _TYPES[arrays[0].dtype] if arrays else None


def _stride(array: Array, order: int) -> int | None:
    """Returns an array's stride in elements, or None if it is not stored in that order."""
    by_lines = array if order == _ROW_MAJOR else array.T
    lines, length = by_lines.shape
    between, along = by_lines.strides
    if array.size == 0:
        return 0
    if length > 1 and along != array.itemsize:
        return None
    if lines == 1:
        return length
    stride, excess = divmod(between, array.itemsize)
    return stride if stride >= length and excess == 0 else None


def _orders_of(arrays: Sequence[Array]) -> set[int]:
    """Returns the orders that fit all of a rank's arrays. Both fit one row, or one column, without gaps."""
    orders = {_ROW_MAJOR, _COLUMN_MAJOR}
    for array in arrays:
        fitting = {order for order in (_ROW_MAJOR, _COLUMN_MAJOR) if _stride(array, order) is not None}
        if not fitting:
            raise Error(f"an array with strides {array.strides} is contiguous in neither C nor Fortran order: pass a copy")
        orders &= fitting
    return orders


def _arrays_for_c(arrays: Sequence[Array], order: int) -> ctypes.Array[_Array]:
    described = (_Array * len(arrays))()
    for entry, array in zip(described, arrays):
        entry.data = array.ctypes.data
        entry.rows, entry.cols = array.shape
        entry.stride = _stride(array, order)
    return described


class Matrix:
    """A matrix that lies in the ranks' own arrays, which it keeps alive. Context.wrap makes one."""

    def __init__(self, handle: c_void_p, arrays: tuple[Array, ...]) -> None:
        self._handle = handle
        self._arrays = arrays
        weakref.finalize(self, _library().gocosma_matrix_destroy, handle)


def _input(matrix: Matrix) -> c_void_p:
    if not isinstance(matrix, Matrix):
        raise Error(f"an operand is a {type(matrix).__name__}: make a Matrix of it with Context.wrap")
    return matrix._handle


def _result(matrix: Matrix) -> c_void_p:
    handle = _input(matrix)
    if not all(array.flags.writeable for array in matrix._arrays):
        raise Error("an array of the result is read-only")
    return handle


class Context:
    """The ranks that multiply together. Close it, or use it in a with statement."""

    def __init__(self, comm: MPI.Intracomm) -> None:
        if not MPI.Is_initialized() or MPI.Is_finalized():
            raise Error("MPI is not running", Status.UNAVAILABLE)
        self._comm = comm.Dup()
        self._handle = c_void_p()
        try:
            with self._on_all_ranks("Context"):
                lib = _library()
            _check(lib.gocosma_context_create(self._comm.py2f(), self._handle))
        except Error:
            self._comm.Free()
            raise

    def wrap(self, layout: BlockCyclic | Grid, *arrays: Array) -> Matrix:
        """Returns the matrix that lies in the ranks' arrays, without copying.

        A rank gives one array for a BlockCyclic, and for a Grid one for each of its
        blocks, row by row. All are in C order, or all in Fortran order, or slices of such.
        """
        with self._on_all_ranks("wrap"):
            if not isinstance(layout, (BlockCyclic, Grid)):
                raise Error(f"the layout is a {type(layout).__name__}, and not a BlockCyclic or a Grid")
            c_layout = layout._for_c()
            if isinstance(layout, BlockCyclic) and len(arrays) != 1:
                raise Error(f"a block-cyclic matrix has one array on each rank, and not {len(arrays)}")
            own_type = _type_of(arrays)
            own_orders = _orders_of(arrays)

        # A rank with no arrays, or thin ones, cannot tell these by itself.
        types = set(self._comm.allgather(own_type)) - {None}
        orders = set.intersection(*self._comm.allgather(own_orders))
        if len(types) != 1:
            raise Error("the ranks' arrays must have one dtype")
        if not orders:
            raise Error("some arrays are in C order, and some in Fortran order")
        order = min(orders)

        storage = (types.pop(), order, _HOST)
        c_arrays = _arrays_for_c(arrays, order)
        handle = c_void_p()
        if isinstance(layout, BlockCyclic):
            _check(_library().gocosma_matrix_create_block_cyclic(self._handle, c_layout, *storage, c_arrays, handle))
        else:
            _check(_library().gocosma_matrix_create_grid(self._handle, c_layout, *storage, c_arrays, len(arrays), handle))
        return Matrix(handle, arrays)

    def gemm(self, a: Matrix, b: Matrix, c: Matrix, *,
             alpha: complex = 1, beta: complex = 0, op_a: Op = "N", op_b: Op = "N") -> None:
        """Computes C = alpha·op_a(A)·op_b(B) + beta·C."""
        with self._on_all_ranks("gemm"):
            arguments = (_op(op_a), _op(op_b), _scalar(alpha), _input(a), _input(b), _scalar(beta), _result(c))
        _check(_library().gocosma_gemm(self._handle, *arguments))

    def redistribute(self, a: Matrix, b: Matrix, *, alpha: complex = 1, beta: complex = 0, op: Op = "N") -> None:
        """Computes B = alpha·op(A) + beta·B."""
        with self._on_all_ranks("redistribute"):
            arguments = (_op(op), _scalar(alpha), _input(a), _scalar(beta), _result(b))
        _check(_library().gocosma_redistribute(self._handle, *arguments))

    def close(self) -> None:
        """Frees the context's plans and buffers. A second call does nothing."""
        if not self._handle:
            return
        if not MPI.Is_finalized():
            self._agree("close", None)
        self._release()

    def _release(self) -> None:
        handle = self._handle
        self._handle = c_void_p()
        if not MPI.Is_finalized():
            self._comm.Free()
        _check(_library().gocosma_context_destroy(handle))

    def __enter__(self) -> Context:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None) -> None:
        # Any other exception may be this rank's alone, and closing would wait for the rest.
        if error is None or isinstance(error, Error):
            self.close()

    @contextlib.contextmanager
    def _on_all_ranks(self, method: str) -> Iterator[None]:
        """Raises Error on all ranks if the body raises anything on one, so that none is left waiting."""
        if MPI.Is_finalized():
            raise Error("MPI is already finalised", Status.UNAVAILABLE)
        if self._comm == MPI.COMM_NULL:
            raise Error("the context was closed")
        own = None
        try:
            yield
        except Error as error:
            own = (str(error), error.status)
        except Exception as error:
            own = (repr(error), Status.BAD_ARGUMENT)
        self._agree(method, own)

    def _agree(self, method: str, own: tuple[str, int] | None) -> None:
        """Starts every method. It raises Error if the ranks are in different ones, or one has a message and a status."""
        methods, failures = zip(*self._comm.allgather((method, own)))
        for rank, other in enumerate(methods):
            if other != methods[0]:
                if "close" in methods:  # that rank will not be back
                    self._release()
                raise Error(f"ranks disagree: rank {rank} is in {other}, but rank 0 is in {methods[0]}")
        for rank, failure in enumerate(failures):
            if failure is not None:
                message, status = failure
                raise Error(f"rank {rank}: {message}", status)

"""Checks examples/python/gocosma.py against NumPy, on three ranks."""

import contextlib
import gc
import itertools
from collections.abc import Callable, Iterator

import numpy as np
from mpi4py import MPI

import gocosma
from gocosma import Array

comm = MPI.COMM_WORLD
rank = comm.Get_rank()
RANKS = 3
random = np.random.default_rng(seed=1)
OPS = {"N": lambda x: x, "T": lambda x: x.T, "C": lambda x: x.conj().T}


def integers(shape: tuple[int, int], dtype: type = np.float64) -> Array:
    real, imag = random.integers(-3, 4, (2, *shape))
    return (real + 1j * imag if np.issubdtype(dtype, np.complexfloating) else real).astype(dtype)


def by_rows(shape: tuple[int, int]) -> gocosma.BlockCyclic:
    return gocosma.BlockCyclic(shape=shape, block=(1, shape[1]), grid=(RANKS, 1))


def own_rows(whole: Array) -> Array:
    return whole[rank::RANKS]


def sliced(order: str) -> Callable[[Array], Array]:
    def store(array: Array) -> Array:
        larger = np.zeros(np.add(array.shape, 3), array.dtype, order)
        larger[1:-2, 1:-2] = array
        return larger[1:-2, 1:-2]
    return store


STORES = [lambda x: x.copy("C"), lambda x: x.copy("F"), sliced("C"), sliced("F")]


@contextlib.contextmanager
def refused(cause: str, status: gocosma.Status = gocosma.Status.BAD_ARGUMENT) -> Iterator[None]:
    try:
        yield
    except gocosma.Error as error:
        assert cause in str(error), error
        assert error.status == status, error.status
    else:
        raise AssertionError(f"no error says: {cause}")


def check_products(context: gocosma.Context) -> None:
    """With 2 rows one rank has nothing, and with 4 only one has enough to show an order."""
    dtypes = [np.float32, np.float64, np.complex64, np.complex128]
    for dtype, store_c, (m, n, k) in itertools.product(dtypes, STORES, [(11, 7, 9), (2, 1, 4)]):
        op_a, op_b = random.choice(list(OPS), 2)
        store_a, store_b = random.choice(STORES, 2)
        a = integers((m, k) if op_a == "N" else (k, m), dtype)
        b = integers((k, n) if op_b == "N" else (n, k), dtype)
        c = integers((m, n), dtype)
        alpha = 2 - 1j if np.iscomplexobj(c) else 2
        own_c = store_c(own_rows(c))
        operands = (
            context.wrap(by_rows(a.shape), store_a(own_rows(a))),
            context.wrap(by_rows(b.shape), store_b(own_rows(b))),
            context.wrap(by_rows(c.shape), own_c),
        )
        context.gemm(*operands, alpha=alpha, beta=-1, op_a=op_a, op_b=op_b)
        np.testing.assert_array_equal(own_c, own_rows(alpha * OPS[op_a](a) @ OPS[op_b](b) - c))


def check_redistribution(context: gocosma.Context) -> None:
    """Rank 0 has two blocks, which only the matrix keeps alive, and rank 2 has none."""
    a = integers((5, 6), np.complex64)
    blocks = [[a[:2, :4].copy(), a[2:, 4:].copy()], [a[:2, 4:].copy(), a[2:, :4].copy()], []][rank]
    source = context.wrap(gocosma.Grid(row_splits=[0, 2, 5], col_splits=[0, 4, 6], owners=[[0, 1], [1, 0]]), *blocks)
    del blocks
    gc.collect()
    b = integers((6, 5), np.complex64)
    own_b = own_rows(b).copy("F")
    context.redistribute(source, context.wrap(by_rows(b.shape), own_b), alpha=1j, beta=2, op="C")
    np.testing.assert_array_equal(own_b, own_rows(1j * a.conj().T + 2 * b))


def check_bad_arrays(context: gocosma.Context) -> None:
    """Only rank 1 has the bad one."""
    good = np.ones((2, 4))
    for cause, bad in [
        ("neither C nor Fortran order", np.ones((4, 8))[::2, ::2]),
        ("neither C nor Fortran order", good[::-1]),
        ("neither C nor Fortran order", np.broadcast_to(good[0], (2, 4))),
        ("some in Fortran order", good.copy("F")),
        ("the dtype is int64", good.astype(np.int64)),
        ("must have one dtype", good.astype(np.float32)),
        ("byte-swapped", good.astype(good.dtype.newbyteorder())),
        ("is not aligned", np.zeros(65, np.uint8)[1:].view(np.float64).reshape(2, 4)),
        ("NumPy array with two dimensions", good.tolist()),
        ("NumPy array with two dimensions", good.ravel()),
        ("it is 2×3, but the layout makes it 2×4", np.ones((2, 3))),
    ]:
        with refused(cause):
            context.wrap(by_rows((6, 4)), bad if rank == 1 else good)
    for cause, layout in [
        ("does not fit in 64 bits", by_rows((6 + 2**64, 4))),
        ("the layout is a ndarray", good),
        ("owners has another shape", gocosma.Grid(row_splits=[0, 2, 4, 6], col_splits=[0, 4], owners=[0, 1, 2])),
        ("TypeError", by_rows((6.5, 4))),
        ("owners has another shape", gocosma.Grid(row_splits=[0, 2, 4, 6], col_splits=[0, 4], owners=[[0], [1]])),
    ]:
        with refused(cause):
            context.wrap(layout if rank == 1 else by_rows((6, 4)), good)


def check_bad_calls(context: gocosma.Context) -> None:
    whole = integers((6, 6))
    frozen = own_rows(whole).copy()
    frozen.flags.writeable = rank != 1
    own_c = np.zeros((2, 6))
    a = context.wrap(by_rows((6, 6)), frozen)
    c = context.wrap(by_rows((6, 6)), own_c)
    narrow = context.wrap(by_rows((6, 4)), np.ones((2, 4)))
    floats = context.wrap(by_rows((6, 6)), np.ones((2, 6), np.float32))
    with refused("sizes do not match: A is 6×4, B is 6×6 and C is 6×6"):
        context.gemm(narrow, a, c)
    with refused("rank 1: sizes do not match"):
        context.gemm(narrow if rank == 1 else a, a, c)
    with refused("must have one type"):
        context.gemm(floats, a, c)
    with refused("rank 1: an array of the result is read-only"):
        context.gemm(c, c, a)
    with refused("rank 1: an array of the result is read-only"):
        context.redistribute(c, a)
    with refused("rank 1: the op is 'X'"):
        context.gemm(a, a, c, op_a="X" if rank == 1 else "N")
    with refused("rank 1: an operand is a ndarray: make a Matrix"):
        context.gemm(frozen if rank == 1 else a, a, c)
    with refused("the matrices are real"):
        context.gemm(a, a, c, alpha=1j)
    with refused("rank 1 is in wrap, but rank 0 is in gemm"):
        context.wrap(by_rows((6, 6)), own_c) if rank == 1 else context.gemm(a, a, c)
    assert not own_c.any()
    context.gemm(a, a, c)  # an input may be read-only
    np.testing.assert_array_equal(own_c, own_rows(whole @ whole))


with gocosma.Context(comm) as world:
    check_bad_arrays(world)
    check_bad_calls(world)
    check_products(world)
    check_redistribution(world)
with refused("the context was closed"):
    check_products(world)

with refused("rank 1 is in close, but rank 0 is in wrap"), gocosma.Context(comm) as left_early:
    if rank != 1:
        check_products(left_early)
np.testing.assert_raises_regex(ValueError, "rank", by_rows((6, 6)).local_shape, -1)

late = gocosma.Context(comm)
MPI.Finalize()
with refused("already finalised", gocosma.Status.UNAVAILABLE):
    check_products(late)
with refused("already finalised", gocosma.Status.UNAVAILABLE):
    late.close()
print("all checks passed")

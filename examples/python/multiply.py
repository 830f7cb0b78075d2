"""Multiplies NumPy arrays across MPI ranks, and shows that a mistake is an exception.

    LD_LIBRARY_PATH=$PREFIX/lib mpirun -n 4 python3 -m mpi4py multiply.py
"""

import sys

import numpy as np
from mpi4py import MPI

import gocosma

M, N, K = 300, 200, 100
BLOCK = 32


def main() -> int:
    comm = MPI.COMM_WORLD
    rank = comm.Get_rank()
    ranks = comm.Get_size()

    # Every rank draws the same whole matrices, so that NumPy can check the product.
    random = np.random.default_rng(seed=1)
    whole_a = random.standard_normal((M, K))
    whole_b = random.standard_normal((K, N))

    # Blocks of rows of A and C are dealt round the ranks, in NumPy's default order.
    a_layout = gocosma.BlockCyclic(shape=(M, K), block=(BLOCK, K), grid=(ranks, 1))
    c_layout = gocosma.BlockCyclic(shape=(M, N), block=(BLOCK, N), grid=(ranks, 1))
    own_rows = np.arange(M) // BLOCK % ranks == rank
    own_a = whole_a[own_rows]
    own_c = np.empty(c_layout.local_shape(rank))

    # Each rank has a slab of columns of B, in Fortran's order.
    splits = [N * r // ranks for r in range(ranks + 1)]
    b_layout = gocosma.Grid(row_splits=[0, K], col_splits=splits, owners=[range(ranks)])
    own_b = np.asfortranarray(whole_b[:, splits[rank]:splits[rank + 1]])

    with gocosma.Context(comm) as context:
        a = context.wrap(a_layout, own_a)
        b = context.wrap(b_layout, own_b)
        c = context.wrap(c_layout, own_c)

        try:
            context.gemm(b, a, c)
        except gocosma.Error as error:  # on every rank
            if rank == 0:
                print(f"B·A is refused: {error}")

        context.gemm(a, b, c)

    is_right = np.isclose(own_c, own_a @ whole_b)
    wrong = comm.allreduce(np.count_nonzero(~is_right))
    if rank == 0:
        print(f"gocosma {gocosma.version()}: A·B has {wrong} wrong elements")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())

"""Prints why examples/python/gocosma.py gives this rank no context."""

from mpi4py import MPI

import gocosma

try:
    gocosma.Context(MPI.COMM_WORLD)
except gocosma.Error as error:
    print(f"{gocosma.Status(error.status).name}: {error}")

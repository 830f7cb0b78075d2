"""Compares a command's Q with NumPy's. Arguments: a directory, and the command."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

directory = Path(sys.argv[1])
command = sys.argv[2:]
x_file = directory / "X.npy"
q_file = directory / "Q.npy"
random = np.random.default_rng(1)


def run(x: NDArray[Any]) -> "subprocess.CompletedProcess[str]":
    np.save(x_file, x)
    q_file.unlink(missing_ok=True)
    arguments = [*command, "--in", str(x_file), "--out", str(q_file)]
    return subprocess.run(arguments, capture_output=True, text=True)


def is_q_of(q: NDArray[Any], x: NDArray[Any]) -> bool:
    """Householder's Q is the same, once R has a positive diagonal."""
    want, r = np.linalg.qr(x.astype(q.dtype))
    want = want * np.diag(r) / np.abs(np.diag(r))
    loss = np.linalg.norm(q.conj().T @ q - np.eye(x.shape[1]))
    return bool(loss < 1e-13 and np.abs(q - want).max() < 1e-9)


def check(x: NDArray[Any], dtype: str) -> None:
    done = run(x)
    assert done.returncode == 0, done.stderr
    q = np.load(q_file)
    assert q.dtype == dtype, q.dtype
    assert is_q_of(q, x)
    assert not is_q_of(q[:, ::-1], x), "the checker cannot fail"


def check_refusal(x: NDArray[Any], cause: str) -> None:
    done = run(x)
    assert done.returncode != 0 and cause in done.stderr, done.stderr
    assert not q_file.exists()


# The columns are mixed so that κ(X) is about 10⁵, and one pass would not do.
mixing = np.logspace(0, -5, 13)[:, None] * np.linalg.qr(random.normal(size=(13, 13)))[0]
tall = random.normal(size=(301, 13))
check(tall @ mixing, "float64")
check(np.asfortranarray(tall + 1j * random.normal(size=tall.shape), dtype="complex64"), "complex128")
check_refusal(tall.T, "13×301")
check_refusal(tall * (np.arange(13) != 5), "dependent")

! An ordinary ScaLAPACK program. Only its link line mentions the drop-in.
!
!   mpif90 multiply.f90 $(pkg-config --libs cosma_pxgemm) -lscalapack-openmpi -o multiply
!   COSMA_DIM_THRESHOLD=0 COSMA_LOG=1 mpirun -n 4 ./multiply
program multiply
  implicit none
  integer, parameter :: n = 500, nb = 32
  integer, external :: numroc, indxl2g
  integer :: rank, ranks, context, nprow, npcol, myrow, mycol, rows, cols, i, j, info, wrong, desc(9)
  integer, allocatable :: row_of(:), col_of(:)
  double precision, allocatable :: a(:, :), c(:, :)

  call blacs_pinfo(rank, ranks)
  nprow = merge(2, 1, mod(ranks, 2) == 0)
  npcol = ranks / nprow
  call blacs_get(0, 0, context)
  call blacs_gridinit(context, 'Row', nprow, npcol)
  call blacs_gridinfo(context, nprow, npcol, myrow, mycol)

  rows = numroc(n, nb, myrow, 0, nprow)
  cols = numroc(n, nb, mycol, 0, npcol)
  row_of = [(indxl2g(i, nb, myrow, 0, nprow), i = 1, rows)]
  col_of = [(indxl2g(j, nb, mycol, 0, npcol), j = 1, cols)]
  call descinit(desc, n, n, nb, nb, 0, 0, context, max(1, rows), info)
  allocate (a(rows, cols), c(rows, cols))

  ! A is upper triangular with ones, so element (i, j) of C = transpose(A) * A is min(i, j).
  do j = 1, cols
    a(:, j) = merge(1d0, 0d0, row_of <= col_of(j))
  end do
  call pdgemm('T', 'N', n, n, n, 1d0, a, 1, 1, desc, a, 1, 1, desc, 0d0, c, 1, 1, desc)

  wrong = sum([(count(c(:, j) /= min(row_of, col_of(j))), j = 1, cols)])
  call igsum2d(context, 'All', ' ', 1, 1, wrong, 1, -1, -1)
  if (rank == 0) print '(i0, " x ", i0, " product, ", i0, " wrong elements")', n, n, wrong
  call blacs_exit(0)
  if (wrong > 0) error stop
end program multiply

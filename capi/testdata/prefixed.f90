! Calls cosma_pdgemm and cosma_pzgemm by their C names, with no lengths of strings,
! as CP2K does. The data are small integers, so the results must equal matmul's.
! Any argument spoils one element of each result.
program prefixed
  use iso_c_binding
  implicit none
  abstract interface
    subroutine pgemm(transa, transb, m, n, k, alpha, a, ia, ja, desca, b, ib, jb, descb, beta, c, ic, jc, descc) bind(c)
      import
      character(kind=c_char) :: transa, transb
      integer(c_int) :: m, n, k, ia, ja, desca(9), ib, jb, descb(9), ic, jc, descc(9)
      type(c_ptr), value :: alpha, a, b, beta, c
    end subroutine
  end interface
  procedure(pgemm), bind(c, name="cosma_pdgemm") :: cosma_pdgemm
  procedure(pgemm), bind(c, name="cosma_pzgemm") :: cosma_pzgemm
  integer, parameter :: n = 90, nb = 8
  integer, external :: numroc, indxl2g
  integer :: rank, ranks, context, nprow, npcol, myrow, mycol, i, info, desc(9), wrong
  integer, allocatable :: rows(:), cols(:)
  complex(c_double_complex) :: a(n, n), b(n, n), c(n, n)

  call blacs_pinfo(rank, ranks)
  nprow = merge(2, 1, mod(ranks, 2) == 0)
  npcol = ranks / nprow
  call blacs_get(0, 0, context)
  call blacs_gridinit(context, 'Row', nprow, npcol)
  call blacs_gridinfo(context, nprow, npcol, myrow, mycol)
  rows = [(indxl2g(i, nb, myrow, 0, nprow), i = 1, numroc(n, nb, myrow, 0, nprow))]
  cols = [(indxl2g(i, nb, mycol, 0, npcol), i = 1, numroc(n, nb, mycol, 0, npcol))]
  call descinit(desc, n, n, nb, nb, 0, 0, context, size(rows), info)

  a = whole_matrix(1)
  b = whole_matrix(2)
  c = whole_matrix(3)
  wrong = wrong_in_pdgemm()
  wrong = wrong + wrong_in_pzgemm()
  call igsum2d(context, 'All', ' ', 1, 1, wrong, 1, -1, -1)
  if (rank == 0) print '("found ", i0, " wrong elements")', wrong
  call blacs_exit(0)

contains

  function whole_matrix(seed) result(x)
    integer, intent(in) :: seed
    complex(c_double_complex) :: x(n, n)
    integer :: row, col
    do concurrent (row = 1:n, col = 1:n)
      x(row, col) = cmplx(mod(row * row + 3 * col + seed, 7) - 3, mod(seed * row + col * col, 11) - 5, c_double_complex)
    end do
  end function

  logical function spoils()
    spoils = rank == 0 .and. command_argument_count() > 0
  end function

  integer function wrong_in_pdgemm()
    real(c_double), target :: alpha, beta
    real(c_double), target, dimension(size(rows), size(cols)) :: own_a, own_b, own_c
    real(c_double) :: want(n, n)
    alpha = 2
    beta = -3
    own_a = real(a(rows, cols))
    own_b = real(b(rows, cols))
    own_c = real(c(rows, cols))
    call cosma_pdgemm('T', 'N', n, n, n, c_loc(alpha), c_loc(own_a), 1, 1, desc, c_loc(own_b), 1, 1, desc, &
                      c_loc(beta), c_loc(own_c), 1, 1, desc)
    if (spoils()) own_c(1, 1) = own_c(1, 1) + 1
    want = alpha * matmul(transpose(real(a)), real(b)) + beta * real(c)
    wrong_in_pdgemm = count(own_c /= want(rows, cols))
  end function

  integer function wrong_in_pzgemm()
    complex(c_double_complex), target :: alpha, beta
    complex(c_double_complex), target, dimension(size(rows), size(cols)) :: own_a, own_b, own_c
    complex(c_double_complex) :: want(n, n)
    alpha = (1, -2)
    beta = (3, 1)
    own_a = a(rows, cols)
    own_b = b(rows, cols)
    own_c = c(rows, cols)
    call cosma_pzgemm('N', 'C', n, n, n, c_loc(alpha), c_loc(own_a), 1, 1, desc, c_loc(own_b), 1, 1, desc, &
                      c_loc(beta), c_loc(own_c), 1, 1, desc)
    if (spoils()) own_c(1, 1) = own_c(1, 1) + (0, 1)
    want = alpha * matmul(a, conjg(transpose(b))) + beta * c
    wrong_in_pzgemm = count(own_c /= want(rows, cols))
  end function
end program prefixed

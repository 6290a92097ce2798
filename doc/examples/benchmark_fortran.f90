! Counts a kernel with named events, and prints rates derived from the counts.
program benchmark
  use, intrinsic :: iso_fortran_env, only: int64, real64
  implicit none
  include 'f90papi.h'

  integer, parameter :: length = 65536, passes = 500
  character(len=18), parameter :: names(4) = [character(len=18) :: &
    'perf::TASK-CLOCK', 'perf::PAGE-FAULTS', 'PAPI_TOT_CYC', 'PAPI_TOT_INS']
  character(len=*), parameter :: rate = '(2x, a, t22, f12.2)'
  ! Volatile, so that the compiler keeps the work between start and stop.
  real(real64), volatile, save :: a(length), b(length), c(length)
  integer(int64) :: values(size(names))
  integer :: set, status, count, pass, i

  status = PAPI_VER_CURRENT
  call PAPIF_library_init(status)
  call check('PAPIF_library_init')
  set = PAPI_NULL
  call PAPIF_create_eventset(set, status)
  call check('PAPIF_create_eventset')

  ! A host without a PMU has only the first two.
  do i = 1, size(names)
    call PAPIF_add_named_event(set, trim(names(i)), status)
    if (i <= 2) call check(names(i))
    if (status /= PAPI_OK) exit
  end do
  count = i - 1

  call PAPIF_start(set, status)
  call check('PAPIF_start')
  a = 0; b = 1; c = 2
  do pass = 1, passes
    a = a + b * c
  end do
  call PAPIF_stop(set, values, status)
  call check('PAPIF_stop')

  print '(3(a, i0))', 'Fortran: a += b * c on ', length, ' doubles, ', passes, &
    ' times, gives ', nint(a(length))
  print '(2x, a, i13)', (names(i), values(i), i = 1, count)
  print rate, 'GFLOP/s', 2.0_real64 * length * passes / values(1)
  print rate, 'faults/ms', 1.0e6_real64 * values(2) / values(1)
  if (count == size(names)) print rate, 'instructions/cycle', real(values(4), real64) / values(3)
  call PAPIF_shutdown()

contains

  ! Run with PAPI_VERBOSE=1 to see the reason behind an error.
  subroutine check(what)
    character(len=*), intent(in) :: what
    if (status >= PAPI_OK) return
    print '(2a, i0)', trim(what), ': PAPI error ', status
    error stop
  end subroutine check

end program benchmark

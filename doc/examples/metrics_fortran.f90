! Prints why a kernel takes its time: its top-down breakdown, and then each value by its name.
program metrics_fortran
  use, intrinsic :: iso_fortran_env, only: error_unit, real64
  use pmumap
  implicit none
  include 'f90papi.h'

  integer, parameter :: length = 65536, passes = 500
  ! Volatile, so that the compiler keeps the work between start and stop.
  real(real64), volatile, save :: a(length), b(length), c(length)
  type(pmumap_metrics) :: metrics
  character(len=:), allocatable :: name
  integer :: set, status, pass, i

  status = PAPI_VER_CURRENT
  call PAPIF_library_init(status)
  if (status /= PAPI_VER_CURRENT) error stop 'PAPI does not start'
  set = PAPI_NULL
  call PAPIF_create_eventset(set, status)
  call check()

  call pmumap_metrics_add(set, 'topdown', metrics, status)
  if (status /= PAPI_OK) then
    write (error_unit, '(a)') pmumap_last_refusal()
    call pmumap_metrics_add(set, 'os', metrics, status) ! which needs no PMU
  end if
  call check()

  call pmumap_metrics_start(metrics, status)
  call check()
  a = 0; b = 1; c = 2
  do pass = 1, passes
    a = a + b * c
  end do
  call pmumap_metrics_stop(metrics, status)
  call check()

  print '(3(a, i0))', 'Fortran: a += b * c on ', length, ' doubles, ', passes, &
    ' times, gives ', nint(a(length))
  call pmumap_metrics_print(metrics, status)
  call check()
  do i = 1, pmumap_metrics_count(metrics)
    name = pmumap_metrics_name(metrics, i)
    print '(2a, es10.3, 1x, a)', name, ' =', pmumap_metrics_value(metrics, name), &
      pmumap_metrics_unit(metrics, i)
  end do
  call pmumap_metrics_free(metrics)
  call PAPIF_shutdown()

contains

  subroutine check()
    if (status == PAPI_OK) return
    write (error_unit, '(a, i0, 1x, a)') 'PAPI error ', status, pmumap_last_refusal()
    error stop
  end subroutine check

end program metrics_fortran

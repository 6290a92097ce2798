! Exact counts through PAPI's Fortran interface.
program fortran
  use, intrinsic :: iso_c_binding, only: c_size_t
  implicit none
  include "f90papi.h"
  interface
    subroutine fault_pages(count) bind(c)
      import :: c_size_t
      integer(c_size_t), value :: count
    end subroutine
  end interface
  integer :: set, outcome = 0, round
  integer(8) :: counts(2), pages

  call execute_command_line('"${top_builddir:-.}/ctests/support/host_counts"', exitstat=outcome)
  if (outcome == 1) then
    print *, "SKIPPED: perf_event_open is not permitted here"
    stop 77
  end if
  outcome = PAPI_VER_CURRENT
  call PAPIF_library_init(outcome)
  set = PAPI_NULL
  call PAPIF_create_eventset(set, outcome)
  call PAPIF_add_named_event(set, "perf::PAGE-FAULTS", outcome)
  if (outcome /= PAPI_OK) error stop "page faults were refused"
  call PAPIF_add_named_event(set, "no_such_event", outcome)
  if (outcome /= PAPI_ENOEVNT) error stop "an unknown name was not refused"
  call PAPIF_add_named_event(set, "task-clock      ", outcome)
  if (outcome /= PAPI_OK) error stop "a padded name was refused"

  do round = 0, 200
    pages = mod(round, 5) * 7
    call PAPIF_start(set, outcome)
    call fault_pages(int(pages, c_size_t))
    call PAPIF_stop(set, counts, outcome)
    if (outcome /= PAPI_OK .or. counts(1) /= pages .or. counts(2) <= 0) then
      print *, "round", round, "gave", outcome, counts, "for", pages
      error stop
    end if
  end do
end program

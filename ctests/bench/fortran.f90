! Times PAPI's Fortran interface: fortran read|start-stop.
program fortran
  implicit none
  include "f90papi.h"
  character(len=20), parameter :: events(4) = [character(len=20) :: "perf::PAGE-FAULTS", &
    "perf::MINOR-FAULTS", "perf::MAJOR-FAULTS", "perf::TASK-CLOCK"]
  integer, parameter :: steps = 10000
  character(len=16) :: timed
  integer :: set, outcome, i, pass
  integer(8) :: counts(4), start, finish, rate

  ! The library may be of a later release than the header.
  do i = 0, 2
    outcome = 7 * 2**24 + i * 2**16
    call PAPIF_library_init(outcome)
    if (outcome > 0) exit
  end do
  set = PAPI_NULL
  call PAPIF_create_eventset(set, outcome)
  do i = 1, 4
    call PAPIF_add_named_event(set, events(i), outcome)
    if (outcome /= PAPI_OK) error stop "cannot add an event"
  end do

  call get_command_argument(1, timed)
  if (timed == "read") call PAPIF_start(set, outcome)
  do pass = 1, 2
    call system_clock(start, rate)
    if (timed == "read") then
      do i = 1, steps
        call PAPIF_read(set, counts, outcome)
      end do
    else
      do i = 1, steps
        call PAPIF_start(set, outcome)
        call PAPIF_stop(set, counts, outcome)
      end do
    end if
    call system_clock(finish)
  end do
  if (outcome /= PAPI_OK) error stop "a call failed"
  print '(f0.1, a)', 1d9 * (finish - start) / rate / steps, " -1"
end program

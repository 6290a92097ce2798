! PAPI_TOT_INS and PAPI_TOT_CYC follow a loop of known length, from Fortran.
program loop
    use, intrinsic :: iso_c_binding, only: c_int64_t
    implicit none
#include "f90papi.h"

    interface
        subroutine loop_run(instructions) bind(c)
            import :: c_int64_t
            integer(c_int64_t), value :: instructions
        end subroutine
    end interface

    integer :: set, status, round
    integer(c_int64_t) :: length, values(2)

    status = PAPI_VER_CURRENT
    call PAPIF_library_init(status)
    if (status /= PAPI_VER_CURRENT) error stop 'PAPI does not start'
    set = PAPI_NULL
    call PAPIF_create_eventset(set, status)
    call expect_ok('create')
    call PAPIF_add_event(set, PAPI_TOT_INS, status)
    call expect_ok('add PAPI_TOT_INS')
    call PAPIF_add_named_event(set, 'PAPI_TOT_CYC', status)
    call expect_ok('add PAPI_TOT_CYC')

    do round = 1, 2
        length = 10000000 * round
        call PAPIF_start(set, status)
        call expect_ok('start')
        call loop_run(length)
        call PAPIF_stop(set, values, status)
        call expect_ok('stop')
        print *, 'a loop of', length, 'counted as', values
        if (any(values < length .or. values > length + length / 50)) error stop 'a wrong count'
    end do

contains

    subroutine expect_ok(what)
        character(*), intent(in) :: what
        if (status == PAPI_OK) return
        print *, what, ' gave status', status
        error stop
    end subroutine
end program

! A Fortran program counts hardware presets in uneven regions, and reads them without a system call.
program fortran
    use, intrinsic :: iso_c_binding, only: c_bool, c_int, c_long_long
    implicit none
#include "f90papi.h"

    interface
        logical(c_bool) function pmu_find() bind(c)
            import :: c_bool
        end function
        logical(c_bool) function pmu_allows_user_reads() bind(c)
            import :: c_bool
        end function
        subroutine system_calls_forbid() bind(c)
        end subroutine
        subroutine loop_run(instructions) bind(c)
            import :: c_long_long
            integer(c_long_long), value :: instructions
        end subroutine
        integer(c_long_long) function surplus_allowed(length) bind(c)
            import :: c_long_long
            integer(c_long_long), value :: length
        end function
        subroutine exit_at_once(status) bind(c, name='_exit')
            import :: c_int
            integer(c_int), value :: status
        end subroutine
    end interface

    integer(c_long_long), parameter :: length = 100000
    integer(c_long_long) :: earlier(2), values(2)
    integer :: set, status, round
    logical :: user_reads

    if (.not. pmu_find()) then
        print '(a)', 'SKIPPED: perf_event counts no instructions here'
        stop 77
    end if
    user_reads = pmu_allows_user_reads()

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

    ! The first round also binds the functions.
    do round = 1, 2
        call PAPIF_start(set, status)
        call loop_run(length)
        call PAPIF_stop(set, values, status)
        call expect_ok('stop')
    end do
    call expect_loop(values, length)

    call PAPIF_start(set, status)
    do round = 1, 8
        call PAPIF_reset(set, status)
        call loop_run(length * round)
        call PAPIF_read(set, values, status)
        call expect_ok('read')
        call expect_loop(values, length * round)
    end do
    do round = 1, 100
        call PAPIF_read(set, values, status)
    end do
    if (user_reads) call system_calls_forbid()
    do round = 1, 20
        call PAPIF_read(set, earlier, status)
        call loop_run(length)
        call PAPIF_read(set, values, status)
        call expect_ok('read')
        call expect_loop(values - earlier, length)
    end do
    call exit_at_once(0)

contains

    subroutine expect_ok(what)
        character(*), intent(in) :: what
        if (status == PAPI_OK) return
        print *, what, ' gave status', status
        error stop
    end subroutine

    ! QEMU's POWER9 and POWER10 leave the event behind PAPI_TOT_CYC at 0, and have no user-space reads.
    subroutine expect_loop(counts, length)
        integer(c_long_long), intent(in) :: counts(2), length
        integer(c_long_long) :: most
        most = length + surplus_allowed(length)
        if (counts(1) >= length .and. counts(1) <= most .and. &
            (counts(2) > length / 10 .or. .not. user_reads)) return
        print *, 'a loop of', length, 'was counted as', counts
        error stop
    end subroutine
end program

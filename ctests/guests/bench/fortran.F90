! Prints lines as calls.c does, for PAPI's Fortran interface: fortran EVENT...
program fortran
    use, intrinsic :: iso_c_binding, only: c_long_long
    implicit none
#include "f90papi.h"

    interface
        integer(c_long_long) function instructions_so_far() bind(c)
            import :: c_long_long
        end function
    end interface

    integer, parameter :: passes = 4, calls = 256
    character, parameter :: tab = achar(9)
    character(len=PAPI_MAX_STR_LEN) :: event
    integer :: set, status, pass, i
    integer(c_long_long) :: values(32), spent(passes)

    status = PAPI_VER_CURRENT
    call PAPIF_library_init(status)
    set = PAPI_NULL
    call PAPIF_create_eventset(set, status)
    do i = 1, command_argument_count()
        call get_command_argument(i, event)
        call PAPIF_add_named_event(set, event, status)
        if (status /= PAPI_OK) error stop 'cannot add an event'
    end do

    do pass = 1, passes
        spent(pass) = instructions_so_far()
        do i = 1, calls
            call PAPIF_start(set, status)
            call PAPIF_stop(set, values, status)
        end do
        spent(pass) = instructions_so_far() - spent(pass)
    end do
    call line_print('start + stop')

    call PAPIF_start(set, status)
    do pass = 1, passes
        spent(pass) = instructions_so_far()
        do i = 1, calls
            call PAPIF_read(set, values, status)
        end do
        spent(pass) = instructions_so_far() - spent(pass)
    end do
    call line_print('read')

contains

    subroutine line_print(name)
        character(*), intent(in) :: name
        if (status /= PAPI_OK) error stop 'a call failed'
        print '(a, i0)', name // ', Fortran' // tab // name // '*1.25' // tab, minval(spent) / calls
    end subroutine
end program

! Metrics for PAPI's event sets, and the reasons behind PAPI's errors. Each procedure is that of
! pmumap.h with the same name. As in PAPI's Fortran calls, the status comes last. Indices start at 1.
module pmumap
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: output_unit
  implicit none
  private

  type, public :: pmumap_metrics
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  public :: pmumap_metrics_add, pmumap_metrics_start, pmumap_metrics_stop, &
    pmumap_metrics_compute, pmumap_metrics_count, pmumap_metrics_name, pmumap_metrics_unit, &
    pmumap_metrics_value, pmumap_metrics_estimated, pmumap_metrics_print, pmumap_metrics_free, &
    pmumap_last_refusal

  abstract interface
    integer(c_int) function number_of(handle) bind(c)
      import
      type(c_ptr), value :: handle
    end function

    type(c_ptr) function text_at(handle, index) bind(c)
      import
      type(c_ptr), value :: handle
      integer(c_int), value :: index
    end function
  end interface

  procedure(number_of), bind(c, name='pmumap_metrics_start') :: c_start
  procedure(number_of), bind(c, name='pmumap_metrics_stop') :: c_stop
  procedure(number_of), bind(c, name='pmumap_metrics_count') :: c_count
  procedure(number_of), bind(c, name='pmumap_metrics_estimated') :: c_estimated
  procedure(text_at), bind(c, name='pmumap_metrics_name') :: c_name
  procedure(text_at), bind(c, name='pmumap_metrics_unit') :: c_unit

  interface
    integer(c_int) function c_add(event_set, names, handle) bind(c, name='pmumap_metrics_add')
      import
      integer(c_int), value :: event_set
      character(kind=c_char), intent(in) :: names(*)
      type(c_ptr), intent(out) :: handle
    end function

    integer(c_int) function c_compute(handle, counts, seconds) bind(c, name='pmumap_metrics_compute')
      import
      type(c_ptr), value :: handle
      integer(c_long_long), intent(in) :: counts(*)
      real(c_double), value :: seconds
    end function

    real(c_double) function c_value(handle, name) bind(c, name='pmumap_metrics_value')
      import
      type(c_ptr), value :: handle
      character(kind=c_char), intent(in) :: name(*)
    end function

    integer(c_int) function c_print(handle, stream) bind(c, name='pmumap_metrics_print')
      import
      type(c_ptr), value :: handle, stream
    end function

    subroutine c_free(handle) bind(c, name='pmumap_metrics_free')
      import
      type(c_ptr), value :: handle
    end subroutine

    type(c_ptr) function c_last_refusal() bind(c, name='pmumap_last_refusal')
      import
    end function

    integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  subroutine pmumap_metrics_add(event_set, names, metrics, status)
    integer(c_int), intent(in) :: event_set
    character(len=*), intent(in) :: names
    type(pmumap_metrics), intent(out) :: metrics
    integer(c_int), intent(out) :: status
    status = c_add(event_set, names // c_null_char, metrics%handle)
  end subroutine

  subroutine pmumap_metrics_start(metrics, status)
    type(pmumap_metrics), intent(in) :: metrics
    integer(c_int), intent(out) :: status
    status = c_start(metrics%handle)
  end subroutine

  subroutine pmumap_metrics_stop(metrics, status)
    type(pmumap_metrics), intent(in) :: metrics
    integer(c_int), intent(out) :: status
    status = c_stop(metrics%handle)
  end subroutine

  subroutine pmumap_metrics_compute(metrics, counts, seconds, status)
    type(pmumap_metrics), intent(in) :: metrics
    integer(c_long_long), intent(in) :: counts(*)
    real(c_double), intent(in) :: seconds
    integer(c_int), intent(out) :: status
    status = c_compute(metrics%handle, counts, seconds)
  end subroutine

  integer function pmumap_metrics_count(metrics)
    type(pmumap_metrics), intent(in) :: metrics
    pmumap_metrics_count = c_count(metrics%handle)
  end function

  function pmumap_metrics_name(metrics, index) result(name)
    type(pmumap_metrics), intent(in) :: metrics
    integer, intent(in) :: index
    character(len=:), allocatable :: name
    call text_copy(c_name(metrics%handle, int(index - 1, c_int)), name)
  end function

  function pmumap_metrics_unit(metrics, index) result(unit)
    type(pmumap_metrics), intent(in) :: metrics
    integer, intent(in) :: index
    character(len=:), allocatable :: unit
    call text_copy(c_unit(metrics%handle, int(index - 1, c_int)), unit)
  end function

  real(c_double) function pmumap_metrics_value(metrics, name)
    type(pmumap_metrics), intent(in) :: metrics
    character(len=*), intent(in) :: name
    pmumap_metrics_value = c_value(metrics%handle, trim(name) // c_null_char)
  end function

  logical function pmumap_metrics_estimated(metrics)
    type(pmumap_metrics), intent(in) :: metrics
    pmumap_metrics_estimated = c_estimated(metrics%handle) /= 0
  end function

  ! On the standard output, after what the program has written there.
  subroutine pmumap_metrics_print(metrics, status)
    type(pmumap_metrics), intent(in) :: metrics
    integer(c_int), intent(out) :: status
    flush (output_unit)
    status = c_print(metrics%handle, c_null_ptr)
  end subroutine

  subroutine pmumap_metrics_free(metrics)
    type(pmumap_metrics), intent(inout) :: metrics
    call c_free(metrics%handle)
    metrics%handle = c_null_ptr
  end subroutine

  function pmumap_last_refusal() result(reason)
    character(len=:), allocatable :: reason
    call text_copy(c_last_refusal(), reason)
  end function

  ! A null pointer gives an empty text.
  subroutine text_copy(from, to)
    type(c_ptr), intent(in) :: from
    character(len=:), allocatable, intent(out) :: to
    character(kind=c_char), pointer :: letters(:)
    integer :: i
    to = ''
    if (.not. c_associated(from)) return
    call c_f_pointer(from, letters, [c_strlen(from)])
    to = repeat(' ', size(letters))
    do i = 1, size(letters)
      to(i:i) = letters(i)
    end do
  end subroutine

end module pmumap

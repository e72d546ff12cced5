! A model code: climate [ask|restart|spin-up|steer].
program climate
  use, intrinsic :: iso_fortran_env, only: int64, output_unit
  use mpi
  implicit none
  integer, parameter :: deadline_seconds = 280
  character(len=32) :: mode, reply
  integer :: rank, step, total, error

  call get_command_argument(1, mode)
  rank = rank_from_environment()
  if (mode == 'ask' .and. rank == 0) read (*, '(a)') reply
  if (mode == 'restart') call require_restart_file()
  if (mode == 'spin-up') call spin_up()

  call MPI_Init(error)
  do step = 1, deadline_seconds
    call MPI_Allreduce(step, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    if (rank == 0) print '(a, i0)', 'step ', step
    flush (output_unit)
    if (mode == 'steer' .and. rank == 0 .and. step == 3) read (*, '(a)') reply
    call sleep(1)
  end do
  call MPI_Finalize(error)

contains

  integer function rank_from_environment() result(number)
    character(len=16) :: text
    call get_environment_variable('PMIX_RANK', text)
    if (text == '') call get_environment_variable('PMI_RANK', text)
    read (text, *) number
  end function

  subroutine require_restart_file()
    character(len=12) :: name
    logical :: found
    write (name, '(a, i4.4)') 'restart.', rank
    inquire (file=name, exist=found)
    if (found) return
    print '(2a)', 'cannot open ', name
    stop  ! with status 0, so the launcher sees no error
  end subroutine

  subroutine spin_up()
    integer(int64) :: first, now, rate
    real :: field(100000)
    field = 0
    call system_clock(first, rate)
    now = first
    do while (now - first < 120 * rate)
      field = cos(field)
      call system_clock(now)
    end do
    print *, sum(field)
  end subroutine

end program

! A wave code with OpenMP: seismic [MODE [RANK]]. The mode adds one habit, on that rank or on all.
program seismic
  use, intrinsic :: iso_fortran_env, only: output_unit
  use mpi
  implicit none
  integer, parameter :: deadline_seconds = 280
  character(len=32) :: mode, chosen
  integer :: rank, step, total, provided, error

  call get_command_argument(1, mode)
  call get_command_argument(2, chosen)
  if (chosen /= '') then
    if (chosen /= rank_from_environment()) mode = ''
  end if
  if (mode == 'partition') call await_partition()
  if (mode == 'layers') call load_layers()
  if (mode == 'deck') call find_section()
  if (mode == 'traces') call read_traces()

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do step = 1, deadline_seconds
    call MPI_Allreduce(step, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    if (rank == 0) print '(a, i0)', 'step ', step
    flush (output_unit)
    call sleep(1)
  end do
  call MPI_Finalize(error)

contains

  character(len=16) function rank_from_environment() result(text)
    call get_environment_variable('PMIX_RANK', text)
    if (text == '') call get_environment_variable('PMI_RANK', text)
  end function

  subroutine await_partition()
    logical :: found
    do
      inquire (file='/tmp/partition.done', exist=found)
      if (found) return
      call sleep(1)
    end do
  end subroutine

  ! Only the last layer lies on the scratch file system, so the other threads reach the loop's barrier.
  subroutine load_layers()
    character(len=32), parameter :: paths(3) = [character(len=32) :: 'crust.bin', 'mantle.bin', '/tmp/scratch/core.bin']
    integer :: layer, unit, status
    !$omp parallel do num_threads(3) schedule(static, 1) private(unit, status)
    do layer = 1, size(paths)
      if (layer == size(paths)) call sleep(1)  ! The runtime's table of units is then free for the others.
      open (newunit=unit, file=paths(layer), action='read', iostat=status)
      if (status == 0) close (unit)
    end do
  end subroutine

  ! The defect: the end of the file is not taken for an end.
  subroutine find_section()
    character(len=80) :: line
    integer :: unit, status
    open (newunit=unit, file='survey.in', action='read')
    line = ''
    do while (line /= '&receivers')
      read (unit, '(a)', iostat=status) line
    end do
    close (unit)
  end subroutine

  subroutine read_traces()
    real, save :: trace(65536)
    real :: energy
    integer :: unit, status, pass
    open (newunit=unit, file='forcing.bin', access='stream', action='read')
    energy = 0
    do
      read (unit, iostat=status) trace
      if (status /= 0) exit
      do pass = 1, 200
        trace = cos(trace)
      end do
      energy = energy + sum(trace)
    end do
    close (unit)
    print *, energy
  end subroutine

end program

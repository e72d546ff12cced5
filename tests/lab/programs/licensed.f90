! Checks a licence out with liblicence.c, and then starts MPI.
program licensed
  use mpi
  implicit none
  interface
    subroutine check_out_licence() bind(c)
    end subroutine
  end interface
  integer :: error, provided

  call check_out_licence()
  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)
  call MPI_Finalize(error)
end program

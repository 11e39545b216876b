/* Macros of mpi.h whose values or types differ between implementations. */
#include <mpi.h>

void *const RANKWIRE_IN_PLACE = MPI_IN_PLACE;
const MPI_Datatype RANKWIRE_BYTE = MPI_BYTE;
const int RANKWIRE_TAG_UB = MPI_TAG_UB;

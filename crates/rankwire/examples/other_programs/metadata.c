/* Receives a metadata block as CMSSW does, and returns it with one more product. See main.rs. */

#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { BLOCK = 2, DONE = 3, LONGEST_BLOCK = 1024 };
enum { KIND_MISSING = 0, FLAG_MISSING = 1 };

struct header {
    int16_t products;
    uint8_t flags;
    int32_t serialized_bytes;
};

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    /* The one call that rankwire needs. This program has no use for a communicator of its own. */
    MPI_Comm none;
    MPI_Comm_split(MPI_COMM_WORLD, MPI_UNDEFINED, 0, &none);

    uint8_t block[LONGEST_BLOCK + 1];
    MPI_Status status;
    int len;
    MPI_Probe(MPI_ANY_SOURCE, BLOCK, MPI_COMM_WORLD, &status);
    int sender = status.MPI_SOURCE;
    MPI_Recv(block, LONGEST_BLOCK, MPI_BYTE, sender, BLOCK, MPI_COMM_WORLD, &status);
    MPI_Get_count(&status, MPI_BYTE, &len);

    struct header header;
    memcpy(&header, block, sizeof header);
    printf("C has received %d bytes: %d products, of which %d bytes are serialized.\n", len,
           header.products, header.serialized_bytes);
    header.products += 1;
    header.flags |= FLAG_MISSING;
    memcpy(block, &header, sizeof header);
    block[len] = KIND_MISSING;
    MPI_Ssend(block, len + 1, MPI_BYTE, sender, BLOCK, MPI_COMM_WORLD);

    MPI_Recv(NULL, 0, MPI_BYTE, sender, DONE, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    /* Only MPICH before 4.2 needs this, over TCP: no rank may end MPI while another is still in a call. */
    nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
    MPI_Finalize();
    return 0;
}

/* The other program of the tests. Its arguments are the steps that it takes, in order. */

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LONG = 100000, DONE = 99 };

struct hit {
    uint32_t id;
    double energy;
};

static double numbers[LONG], answer[LONG];

static void require(int holds, const char *what) {
    if (!holds) {
        fprintf(stderr, "peer: %s\n", what);
        MPI_Abort(MPI_COMM_WORLD, 3);
    }
}

static void pause_for(long milliseconds) {
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
}

/* Doubles the energy of three hits, under the highest tag. */
static void double_hits(int partner, MPI_Comm comm) {
    MPI_Datatype type, fields[] = {MPI_UINT32_T, MPI_DOUBLE};
    MPI_Aint offsets[] = {offsetof(struct hit, id), offsetof(struct hit, energy)};
    MPI_Type_create_struct(2, (int[]){1, 1}, offsets, fields, &type);
    MPI_Type_commit(&type);
    int *highest, found;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &highest, &found);
    MPI_Send(highest, 1, MPI_INT, partner, 0, comm);

    struct hit hits[3];
    MPI_Recv(hits, 3, type, partner, *highest, comm, MPI_STATUS_IGNORE);
    for (int at = 0; at < 3; at++) hits[at].energy *= 2;
    MPI_Send(hits, 3, type, partner, *highest, comm);
    MPI_Type_free(&type);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm comm = MPI_COMM_WORLD, own = MPI_COMM_NULL;
    int rank;
    MPI_Comm_rank(comm, &rank);
    /* The first rank of the test. */
    int partner = rank == 0;
    for (int at = 0; at < LONG; at++) numbers[at] = at;

    for (int at = 1; at < argc; at++) {
        const char *step = argv[at];
        if (!strcmp(step, "split")) {
            MPI_Comm_split(comm, 1, 0, &own);
        } else if (!strcmp(step, "inter")) {
            MPI_Intercomm_create(own, 0, MPI_COMM_WORLD, partner, 0, &comm);
            partner = 0;
        } else if (!strcmp(step, "long")) {
            MPI_Send(numbers, LONG, MPI_DOUBLE, partner, 1, comm);
        } else if (!strcmp(step, "short")) {
            MPI_Send(numbers, 3, MPI_DOUBLE, partner, 1, comm);
        } else if (!strcmp(step, "synchronous")) {
            MPI_Ssend(numbers, 3, MPI_DOUBLE, partner, 1, comm);
        } else if (!strcmp(step, "odd")) {
            MPI_Send(numbers, 11, MPI_BYTE, partner, 2, comm);
        } else if (!strcmp(step, "receive")) {
            MPI_Status status;
            MPI_Probe(MPI_ANY_SOURCE, 1, comm, &status);
            MPI_Recv(answer, LONG, MPI_DOUBLE, status.MPI_SOURCE, 1, comm, MPI_STATUS_IGNORE);
            require(!memcmp(answer, numbers, sizeof numbers), "the numbers are wrong");
        } else if (!strcmp(step, "hits")) {
            double_hits(partner, comm);
        } else if (!strcmp(step, "done")) {
            MPI_Recv(NULL, 0, MPI_BYTE, partner, DONE, comm, MPI_STATUS_IGNORE);
        } else if (!strcmp(step, "sleep")) {
            pause_for(60000);
        } else {
            require(0, step);
        }
    }
    if (comm != MPI_COMM_WORLD) MPI_Comm_disconnect(&comm); /* As the `mpi` crate does. */
    if (own != MPI_COMM_NULL) MPI_Comm_free(&own);
    /* For MPICH before 4.2 over TCP, as in the example. */
    pause_for(500);
    MPI_Finalize();
    puts("peer: finished");
    return 0;
}

// Shows which library carries messages between two ranks.
//
// The ranks pass a message there and back. This program defines the C library's calls that write
// to sockets, so every library in the process comes through here, and the return address names it.
// Each rank prints a line `probe RANK BYTES LIBRARY` for each such library, and then
// `probe RANK done`. The only argument is the size of the message in bytes.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <time.h>

enum { MOST_LIBRARIES = 16 };

static struct {
    _Atomic(const char *) name;
    atomic_long bytes;
} libraries[MOST_LIBRARIES];

static atomic_int is_counting;

// Credits the library that holds `caller` with the result of a write, and returns that result.
static ssize_t count(void *caller, ssize_t written) {
    Dl_info info;
    if (!is_counting || written <= 0 || !dladdr(caller, &info)) return written;
    for (int index = 0; index < MOST_LIBRARIES; index++) {
        const char *name = NULL;
        if (atomic_compare_exchange_strong(&libraries[index].name, &name, info.dli_fname) ||
            name == info.dli_fname) {
            libraries[index].bytes += written;
            break;
        }
    }
    return written;
}

#define FORWARD(call, ...) \
    count(__builtin_return_address(0), ((__typeof__(&call))dlsym(RTLD_NEXT, #call))(__VA_ARGS__))

ssize_t send(int fd, const void *data, size_t length, int flags) {
    return FORWARD(send, fd, data, length, flags);
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags) {
    return FORWARD(sendmsg, fd, message, flags);
}

ssize_t writev(int fd, const struct iovec *parts, int length) {
    return FORWARD(writev, fd, parts, length);
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    int rank, size, bytes = argc == 2 ? atoi(argv[1]) : 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    char *message = calloc(bytes, 1);
    if (size != 2 || !message) {
        fprintf(stderr, "the probe needs 2 ranks and %d bytes, and has %d ranks\n", bytes, size);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }

    is_counting = 1;
    for (int sender = 0; sender < 2; sender++) {
        if (rank == sender) MPI_Send(message, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD);
        else MPI_Recv(message, bytes, MPI_BYTE, sender, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    is_counting = 0;

    for (int index = 0; index < MOST_LIBRARIES && libraries[index].name; index++) {
        printf("probe %d %ld %s\n", rank, (long)libraries[index].bytes, libraries[index].name);
    }
    printf("probe %d done\n", rank);
    fflush(stdout);
    // Before 4.2, MPICH on UCX can hang in MPI_Finalize unless the ranks pause outside MPI first.
    nanosleep(&(struct timespec){.tv_nsec = 100000000}, NULL);
    return MPI_Finalize();
}

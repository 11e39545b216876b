"""Answers each array with the means of its neighbouring cells. See main.rs."""

import time

import numpy
from mpi4py import MPI

FIELD, DONE = 1, 3

world = MPI.COMM_WORLD
own = world.Split(1)  # The one call that rankwire needs.

status = MPI.Status()
while True:
    world.Probe(status=status)
    field = numpy.empty(status.Get_count(MPI.DOUBLE))
    world.Recv(field, status.source, status.tag)
    if status.tag == DONE:
        break
    world.Send((field[:-1] + field[1:]) / 2, status.source, FIELD)

own.Free()
# Only MPICH before 4.2 needs this, over TCP: no rank may end MPI while another is still in a call.
time.sleep(0.3)

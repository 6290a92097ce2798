# Builds the examples in the current directory, against the PAPI that pkg-config finds:
#
#     export PKG_CONFIG_PATH=PREFIX/lib/pkgconfig     # or: module load pmumap
#     make -f PREFIX/share/doc/pmumap/examples/Makefile
#     make -f PREFIX/share/doc/pmumap/examples/Makefile mpi && mpirun -n 2 ./mpi

VPATH := $(dir $(lastword $(MAKEFILE_LIST)))

FC = gfortran
MPICC = mpicc
PKG_CONFIG = pkg-config
CFLAGS = -O2 -Wall
FCFLAGS = -O2

PAPI = $(shell $(PKG_CONFIG) --cflags --libs papi)
HWLOC = $(shell $(PKG_CONFIG) --cflags --libs hwloc)

.PHONY: all clean
all: benchmark benchmark_fortran metrics metrics_fortran openmp overflow smooth

benchmark metrics overflow smooth: %: %.c example.h
	$(CC) $(CFLAGS) -o $@ $< $(PAPI)

openmp: openmp.c example.h
	$(CC) $(CFLAGS) -fopenmp -o $@ $< $(PAPI)

mpi: mpi.c example.h
	$(MPICC) $(CFLAGS) -o $@ $< $(PAPI) $(HWLOC)

# pkg-config leaves out /usr/include, where Fortran's `include` does not look by itself.
benchmark_fortran: benchmark_fortran.f90
	$(FC) $(FCFLAGS) -I$(shell $(PKG_CONFIG) --variable=includedir papi) -o $@ $< $(PAPI)

# With another compiler than pmumap's, compile include/pmumap/pmumap.f90 in the library's place.
metrics_fortran: metrics_fortran.f90
	$(FC) $(FCFLAGS) -I$(shell $(PKG_CONFIG) --variable=includedir papi) -o $@ $< \
	    -lpmumap_fortran $(PAPI)

clean:
	rm -f benchmark benchmark_fortran metrics metrics_fortran openmp overflow smooth mpi

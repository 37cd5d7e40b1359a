AM_CFLAGS = $(OPENMP_CFLAGS) -fopenacc
AM_CXXFLAGS = $(OPENMP_CXXFLAGS)
AM_FCFLAGS = $(OPENMP_FCFLAGS) -fopenacc

lib_LTLIBRARIES = libtotal.la
libtotal_la_SOURCES = scale.c total.cpp

bin_PROGRAMS = main app
LDADD = libtotal.la
app_SOURCES = app.F90 grid.f90
app_LDADD = fill.o $(LDADD)
app.o: grid.o
fill.o: fill.f
	$(FCCOMPILE) -c $(srcdir)/fill.f

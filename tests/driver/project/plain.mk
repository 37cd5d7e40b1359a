# Make's own rules, with flags as they are written for GCC.
CFLAGS = -O2 -g -fopenmp -fopenacc -foffload-options=-lm -MMD -MP -pipe -flto=4 -fno-fat-lto-objects -fmax-errors=5 \
  -ftree-loop-distribution -fno-var-tracking-assignments --param inline-unit-growth=40 \
  -Wall -Wextra -Wlogical-op -Wno-maybe-uninitialized -Werror
CXXFLAGS = $(CFLAGS)
FFLAGS = $(CFLAGS)
LDFLAGS = -flto=auto -fuse-linker-plugin

all: main app
main: main.o libtotal.a
app: app.o fill.o grid.o libtotal.a
	$(FC) $(LDFLAGS) $^ -o $@
app.o: grid.o
libtotal.a: scale.o total.o
	$(AR) rcs $@ $^

%.o: %.f90
	$(COMPILE.f) $<
%.o: %.F90
	$(COMPILE.F) $<

-include *.d

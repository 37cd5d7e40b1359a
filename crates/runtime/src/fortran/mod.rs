//! What only Fortran programs call: entry points that take Flang's descriptors.

mod descriptor;
mod layout;
mod mapping;
mod routines;

//! Open MPI's `mpif.h` declares `MPI_Sizeof` for each kind that gfortran has. Flang lacks reals of 128 bits, and rejects
//! the whole header for it.

/// The preprocessed source with those interface bodies made blank, if it has any.
pub fn mend_mpi_header(preprocessed: &[u8]) -> Option<Vec<u8>> {
    let (mut mended, mut is_inside) = (Vec::new(), false);
    for line in preprocessed.split_inclusive(|&byte| byte == b'\n') {
        let names_one = |keyword: &str| {
            let name = line.trim_ascii_start().strip_prefix(keyword.as_bytes());
            let name = name.map(|name| name.strip_prefix(b"P").unwrap_or(name)).unwrap_or_default();
            name.starts_with(b"MPI_Sizeof_real128_") || name.starts_with(b"MPI_Sizeof_complex128_")
        };
        is_inside |= names_one("SUBROUTINE ");
        mended.extend(if is_inside { b"\n" } else { line });
        is_inside &= !names_one("END SUBROUTINE ");
    }
    (mended.len() < preprocessed.len()).then_some(mended)
}

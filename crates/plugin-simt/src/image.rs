//! Opens the shared object of a `simt` image, and connects it to the emulator.

use std::ffi::{CStr, c_int, c_void};
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::slice;

use ferry_abi::gpu::{ENVIRONMENT, Environment, Fault, MACHINE, Machine};
use ferry_abi::image::{KernelFn, Requires};
use ferry_plugin_kit::Outcome;
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use rustix::fs::{MemfdFlags, memfd_create};

use crate::machine;
use crate::memory::{Kind, MEMORY, Pool};

pub struct Module {
    library: Library,
    /// The loader knows the library by this descriptor's path, so no other image may get the number meanwhile.
    _file: File,
    segments: Vec<Range<usize>>,
    /// The address of the image's [`Fault`].
    pub fault_record: usize,
    pub shares_host_memory: bool,
}

impl Module {
    pub fn load(code: &[u8], environment: Environment) -> Outcome<Self> {
        let file = file_of(code).map_err(|error| format!("cannot store the simt image in memory: {error}"))?;
        let path = format!("/proc/self/fd/{}", file.as_raw_fd());
        // SAFETY: an image has no constructors or destructors.
        let library = unsafe { Library::open(Some(path), RTLD_NOW | RTLD_LOCAL) }.map_err(|error| {
            let cause = std::error::Error::source(&error).map_or_else(|| error.to_string(), ToString::to_string);
            format!("cannot load the simt image: {cause}")
        })?;
        let fault_record = MEMORY.write().allocate(Pool::Device, size_of::<Fault>()).ok_or("the device is full")?;
        crate::memory::fill(fault_record, 0, size_of::<Fault>())?;
        let shares_host_memory =
            Requires::from_bits_retain(environment.requires).contains(Requires::UNIFIED_SHARED_MEMORY);
        let mut module = Self { library, _file: file, segments: Vec::new(), fault_record, shares_host_memory };

        let (machine_at, environment_at) = (module.required(MACHINE)?, module.required(ENVIRONMENT)?);
        // SAFETY: the image format gives these two variables their types, and no kernel has run yet.
        unsafe {
            (machine_at as *mut *const Machine).write(&machine::TABLE);
            (environment_at as *mut Environment).write(Environment { fault: fault_record as u64, ..environment });
        }
        module.segments = segments_around(machine_at);
        for segment in &module.segments {
            MEMORY.write().register(segment.clone(), Kind::Image);
        }
        Ok(module)
    }

    pub fn variable(&self, name: &CStr) -> Option<usize> {
        // SAFETY: every symbol has an address.
        unsafe { self.library.get::<*mut c_void>(name) }.ok().map(|symbol| symbol.into_raw() as usize)
    }

    pub fn kernel(&self, name: &CStr) -> Outcome<KernelFn> {
        // SAFETY: the image format gives kernels this type.
        self.required(name).map(|address| unsafe { std::mem::transmute::<usize, KernelFn>(address) })
    }

    fn required(&self, name: &CStr) -> Outcome<usize> {
        self.variable(name).ok_or_else(|| format!("the simt image lacks `{}`", name.to_string_lossy()))
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        let mut memory = MEMORY.write();
        memory.free(Pool::Device, self.fault_record);
        for segment in &self.segments {
            memory.unregister(segment.start);
        }
    }
}

fn file_of(code: &[u8]) -> std::io::Result<File> {
    let mut file = File::from(memfd_create(c"ferry-simt-image", MemfdFlags::CLOEXEC)?);
    file.write_all(code)?;
    Ok(file)
}

/// The segments of the loaded object that holds `address`.
fn segments_around(address: usize) -> Vec<Range<usize>> {
    type Objects = Vec<Vec<Range<usize>>>;
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, objects: *mut c_void) -> c_int {
        // SAFETY: the loader describes one object, and passes on the pointer given below.
        let (object, objects) = unsafe { (&*object, &mut *objects.cast::<Objects>()) };
        // SAFETY: the loader gives the headers with their count.
        let headers = unsafe { slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
        let loaded = headers.iter().filter(|header| header.p_type == libc::PT_LOAD).map(|header| {
            let start = object.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            start..start + header.p_memsz as usize
        });
        objects.push(loaded.collect());
        0
    }
    let mut objects = Objects::new();
    // SAFETY: `visit` expects this pointer's type.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut objects).cast()) };
    objects.into_iter().find(|segments| segments.iter().any(|segment| segment.contains(&address))).unwrap_or_default()
}

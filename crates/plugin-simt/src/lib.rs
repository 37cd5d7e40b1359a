//! The `simt` device: an emulator that runs GPU-lowered code on the CPU, with a fibre for each GPU thread.
//!
//! It is for testing, so it is stricter than hardware: what a GPU leaves undefined is an error here.
//!
//! | Module | Job |
//! |---|---|
//! | [`image`] | opens an image's shared object |
//! | [`memory`] | device memory, and the map of what each address is |
//! | [`stream`] | queues of work, and events |
//! | [`grid`] | schedules one launch's threads |
//! | [`block`] | the rules of barriers and shuffles |
//! | [`fibre`] | one thread's stack, and the switch to and from it |
//! | [`machine`], [`print`] | what kernels call in place of GPU instructions |
//! | [`signals`] | turns a hardware exception in a kernel into an error |
//! | [`fault`] | words the errors |
//!
//! A launch runs to its end on one host thread, in an order that is the same every time. Launches on different streams
//! overlap.

mod block;
mod fault;
mod fibre;
mod grid;
mod image;
mod machine;
mod memory;
mod print;
mod signals;
mod stream;
#[cfg(test)]
mod tests;

use std::ffi::CStr;
use std::sync::Arc;

use ferry_abi::gpu::{Environment, KernelFacts, MAX_BLOCK_THREADS};
use ferry_abi::image::{KernelFn, Requires};
use ferry_abi::parallel::CodeCopy;
use ferry_abi::plugin::{DeviceAddress, EventHandle, Native, Plugin, StreamHandle};
use ferry_plugin_kit::{
    Capacity, Card, DEFAULT_HEAP_BYTES, Gpu, GpuImage, Launch, Outcome, Shape, blame, size_setting,
};

use crate::fibre::Job;
use crate::image::Module;
use crate::memory::{MEMORY, Pool};
use crate::stream::{Point, Streams};

/// Small, so that launches are cheap, yet with several blocks of several warps, and neither a power of two.
const CAPACITY: Capacity =
    Capacity { multiprocessors: 3, most_threads: MAX_BLOCK_THREADS, usual_threads: 96, waves: 1 };

/// A longer loop gets more blocks. A thread's iterations lie far apart and it runs them all at once, so the next thread
/// finds its neighbouring elements in the cache only if they are few.
const ITERATIONS_EACH: u64 = 128;

#[unsafe(no_mangle)]
extern "C" fn ferry_plugin() -> *const Plugin {
    static TABLE: Plugin = ferry_plugin_kit::table::<Simt>();
    &TABLE
}

struct Simt {
    streams: Streams,
}

#[derive(Clone)]
struct Kernel {
    entry: KernelFn,
    facts: KernelFacts,
    module: Arc<Module>,
}

impl Gpu for Simt {
    const KIND: &'static CStr = c"simt";
    type Module = Arc<Module>;
    type Kernel = Kernel;

    fn probe() -> Outcome<u32> {
        Ok(1)
    }

    fn describe(_: u32) -> Outcome<Card> {
        Ok(Card {
            name: "GPU emulator on the CPU".into(),
            vendor: "Ferry",
            driver: env!("CARGO_PKG_VERSION").into(),
            arch: "simt".into(),
            memory_bytes: memory::DEVICE_BYTES as u64,
            honours: Requires::UNIFIED_ADDRESS | Requires::UNIFIED_SHARED_MEMORY | Requires::DYNAMIC_ALLOCATORS,
            code_copy: CodeCopy::Simt,
        })
    }

    fn choose_image(_: u32, _: &[GpuImage]) -> Outcome<usize> {
        Ok(0)
    }

    fn open(_: u32) -> Outcome<Self> {
        MEMORY.write().set_heap_bytes(size_setting(ferry_abi::gpu::HEAP_SETTING).unwrap_or(DEFAULT_HEAP_BYTES));
        Ok(Self { streams: Streams::default() })
    }

    fn load(&self, image: &GpuImage, environment: Environment) -> Outcome<Arc<Module>> {
        Module::load(image.code, environment).map(Arc::new)
    }

    fn unload(&self, _: Arc<Module>) -> Outcome<()> {
        Ok(())
    }

    fn kernel(&self, module: &Arc<Module>, name: &CStr, facts: KernelFacts) -> Outcome<Kernel> {
        Ok(Kernel { entry: module.kernel(name)?, facts, module: module.clone() })
    }

    fn variable(&self, module: &Arc<Module>, name: &CStr) -> Outcome<Option<DeviceAddress>> {
        Ok(module.variable(name).map(|address| address as DeviceAddress))
    }

    fn allocate(&self, bytes: usize) -> Outcome<Option<DeviceAddress>> {
        Ok(MEMORY.write().allocate(Pool::Device, bytes).map(|address| address as DeviceAddress))
    }

    fn free(&self, address: DeviceAddress) -> Outcome<()> {
        let freed = MEMORY.write().free(Pool::Device, address as usize);
        if freed { Ok(()) } else { Err(format!("{address:#x} is not the start of a device allocation")) }
    }

    fn free_memory(&self) -> Outcome<u64> {
        Ok(MEMORY.read().free_bytes() as u64)
    }

    fn fill(&self, stream: StreamHandle, to: DeviceAddress, byte: u8, bytes: usize) -> Outcome<()> {
        self.streams.get(stream)?.push(move || memory::fill(to as usize, byte, bytes))
    }

    fn copy_to_device(&self, stream: StreamHandle, to: DeviceAddress, from: &[u8]) -> Outcome<()> {
        let stream = self.streams.get(stream)?;
        if stream.is_done()? {
            return memory::write(to as usize, from);
        }
        let staged = from.to_vec();
        stream.push(move || memory::write(to as usize, &staged))
    }

    fn copy_to_host(&self, stream: StreamHandle, to: &mut [u8], from: DeviceAddress) -> Outcome<()> {
        self.finish_stream(stream)?;
        memory::read(to, from as usize)
    }

    fn copy_on_device(
        &self,
        stream: StreamHandle,
        to: DeviceAddress,
        from: DeviceAddress,
        bytes: usize,
    ) -> Outcome<()> {
        self.streams.get(stream)?.push(move || memory::copy(to as usize, from as usize, bytes))
    }

    fn launch(&self, stream: StreamHandle, kernel: &Kernel, launch: &Launch) -> Outcome<()> {
        let Kernel { entry, facts, module } = kernel.clone();
        let (site, slots) = (launch.site, launch.slots.to_vec());
        let filled = u64::from(CAPACITY.multiprocessors * CAPACITY.usual_threads) * ITERATIONS_EACH;
        let occupancy = (launch.sizes.iterations / filled).min(u32::MAX.into()) as u32;
        let shape = Shape::choose(&facts.given(&slots), &launch.sizes, &CAPACITY, |_| occupancy);
        launch.report(shape);
        self.streams.get(stream)?.push(move || {
            let job = Job::new(entry, &slots, shape, module.shares_host_memory);
            grid::run(&job, facts.shared_bytes as usize, module.fault_record).map_err(|fault| fault + &blame(&[site]))
        })
    }

    fn create_stream(&self) -> Outcome<StreamHandle> {
        self.streams.create()
    }

    fn finish_stream(&self, stream: StreamHandle) -> Outcome<()> {
        self.streams.get(stream)?.end().reach()
    }

    fn query_stream(&self, stream: StreamHandle) -> Outcome<bool> {
        self.streams.get(stream)?.is_done()
    }

    fn create_event(&self) -> Outcome<EventHandle> {
        Ok(self.streams.create_event())
    }

    fn record_event(&self, stream: StreamHandle, event: EventHandle) -> Outcome<()> {
        self.streams.record(stream, event)
    }

    fn await_event(&self, stream: StreamHandle, event: EventHandle) -> Outcome<()> {
        self.streams.point(event).map_or(Ok(()), |point| self.streams.get(stream)?.push(move || point.reach()))
    }

    fn finish_event(&self, event: EventHandle) -> Outcome<()> {
        self.streams.point(event).map_or(Ok(()), Point::reach)
    }

    fn native(&self) -> Native {
        Native::default()
    }
}

//! The routines and directives that choose, describe, start and stop devices.

use std::ffi::{c_char, c_int, c_long};

use ferry_abi::data::{AccDevice, DEFAULT_DEVICE};

use super::selection::Type;
use crate::catalog::Listing;
use crate::select;
use ferry_abi::parallel::CodeCopy;
use ferry_base::report::Site;

/// `acc_device_property_t`.
mod property {
    pub const MEMORY: i32 = 1;
    pub const FREE_MEMORY: i32 = 2;
    pub const SHARED_MEMORY_SUPPORT: i32 = 3;
    pub const NAME: i32 = 0x10001;
    pub const VENDOR: i32 = 0x10002;
    pub const DRIVER: i32 = 0x10003;
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_acc_get_num_devices(device_type: c_int) -> c_int {
    Type::count_of(device_type) as c_int
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_acc_get_device_type() -> c_int {
    Type::current().value() as c_int
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_acc_get_device_num(device_type: c_int) -> c_int {
    Type::find(device_type).map_or(-1, |found| found.current_number() as c_int)
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_acc_set_device_type(device_type: c_int) {
    __ferry_acc_set_device_directive(Site::new(c"acc_set_device_type"), device_type, DEFAULT_DEVICE);
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_acc_set_device_num(number: c_int, device_type: c_int) {
    let site = Site::new(c"acc_set_device_num");
    if device_type != AccDevice::None as c_int {
        return __ferry_acc_set_device_directive(site, device_type, number.into());
    }
    // No type means every type.
    let types = CodeCopy::ALL.map(Type::Device).into_iter();
    types.filter(|&each| each == Type::current() || each.count() as c_int > number).for_each(|each| {
        each.set_number(site, number.into());
        each.select();
    });
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_acc_set_device_directive(site: Site, device_type: c_int, number: c_long) {
    if let Some(chosen) = Type::or_warn(site, device_type) {
        chosen.make_current();
        if number != DEFAULT_DEVICE {
            chosen.set_number(site, number);
            chosen.select();
        }
    }
}

fn listing(number: c_int, device_type: c_int) -> Option<&'static Listing> {
    Type::find(device_type)?.devices().nth(number.try_into().ok()?)
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_acc_get_property(number: c_int, device_type: c_int, property: c_int) -> u64 {
    let site = Site::new(c"acc_get_property");
    match (property, listing(number, device_type)) {
        (property::MEMORY, Some(listing)) => listing.facts.memory_bytes,
        (property::FREE_MEMORY, Some(listing)) => listing.ready(site).free_memory(site),
        (property::SHARED_MEMORY_SUPPORT, Some(listing)) => listing.ready(site).unified.into(),
        (property::SHARED_MEMORY_SUPPORT, None) => (Type::find(device_type) == Some(Type::Host)).into(),
        _ => 0,
    }
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_acc_get_property_string(number: c_int, device_type: c_int, property: c_int) -> *const c_char {
    match (property, listing(number, device_type)) {
        (property::NAME, Some(listing)) => listing.facts.name.as_ptr(),
        (property::VENDOR, Some(listing)) => listing.facts.vendor.as_ptr(),
        (property::DRIVER, Some(listing)) => listing.facts.driver.as_ptr(),
        (property::NAME, None) if Type::find(device_type) == Some(Type::Host) => c"host".as_ptr(),
        _ => std::ptr::null(),
    }
}

/// The type becomes the current one. Opening a GPU takes memory on it, so with no number only the type's current device
/// is opened, and any other on first use.
#[unsafe(no_mangle)]
extern "C" fn __ferry_acc_init_directive(site: Site, device_type: c_int, number: c_long) {
    let Some(chosen) = Type::or_warn(site, device_type) else { return };
    chosen.make_current();
    if let Some(listing) = chosen.device(site, number) {
        listing.ready(site);
        select::adopt(listing, || chosen.device(site, DEFAULT_DEVICE).is_some_and(|own| own.number == listing.number));
    }
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_acc_init(device_type: c_int) {
    __ferry_acc_init_directive(Site::new(c"acc_init"), device_type, DEFAULT_DEVICE);
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_acc_init_device(number: c_int, device_type: c_int) {
    __ferry_acc_init_directive(Site::new(c"acc_init_device"), device_type, number.into());
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_acc_shutdown_directive(site: Site, device_type: c_int, number: c_long) {
    let Some(chosen) = Type::find(device_type) else { return };
    let only = (number != DEFAULT_DEVICE).then(|| chosen.device(site, number)).flatten();
    let named = chosen.devices().filter(|listing| only.is_none_or(|only| only.number == listing.number));
    named.filter_map(Listing::opened).for_each(|device| device.shut_down(site));
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_acc_shutdown(device_type: c_int) {
    __ferry_acc_shutdown_directive(Site::new(c"acc_shutdown"), device_type, DEFAULT_DEVICE);
}

#[unsafe(no_mangle)]
extern "C" fn __ferry_acc_shutdown_device(number: c_int, device_type: c_int) {
    __ferry_acc_shutdown_directive(Site::new(c"acc_shutdown_device"), device_type, number.into());
}

/// For the host and the CPU devices; a GPU's device library has its own.
#[unsafe(no_mangle)]
extern "C" fn __ferry_acc_on_device(device_type: c_int) -> c_int {
    let types: &[AccDevice] = if ferry_threads::current_device().is_some() {
        &[AccDevice::NotHost, AccDevice::Cpu]
    } else {
        &[AccDevice::Host]
    };
    types.iter().any(|&known| known as c_int == device_type).into()
}

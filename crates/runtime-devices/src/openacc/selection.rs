//! Which device OpenACC uses: each thread's current device type, and its current device number for each type.

use std::cell::Cell;
use std::fmt;
use std::sync::{LazyLock, Once};

use ferry_abi::data::{AccDevice, DEFAULT_DEVICE};
use ferry_abi::parallel::CodeCopy;

use crate::catalog::{Listing, catalog};
use crate::select::{self, Target};
use ferry_base::env;
use ferry_base::rank;
use ferry_base::report::{Site, fatal, warning};

/// The names of the types, as `ACC_DEVICE_TYPE` takes them.
const NAMES: [(&str, AccDevice); 9] = [
    ("default", AccDevice::Default),
    ("none", AccDevice::None),
    ("host", AccDevice::Host),
    ("not_host", AccDevice::NotHost),
    ("nvidia", AccDevice::Nvidia),
    ("radeon", AccDevice::Radeon),
    ("cpu", AccDevice::Cpu),
    ("multicore", AccDevice::Cpu),
    ("simt", AccDevice::Simt),
];

const VENDORS: [(&str, AccDevice); 2] = [("nvidia", AccDevice::Nvidia), ("radeon", AccDevice::Radeon)];

static DEFAULT_TYPE: LazyLock<Option<AccDevice>> = LazyLock::new(|| env::choice("ACC_DEVICE_TYPE", &NAMES));
/// The vendor whose type the CPU devices answer to, in a program that has no such GPU.
static STOOD_IN_FOR: LazyLock<Option<AccDevice>> = LazyLock::new(|| env::choice("FERRY_CPU_STANDS_IN_FOR", &VENDORS));
static DEFAULT_NUMBER: LazyLock<Option<u32>> = LazyLock::new(|| env::number("ACC_DEVICE_NUM", 0));

thread_local! {
    static TYPE: Cell<Option<Type>> = const { Cell::new(None) };
    /// By type.
    static NUMBERS: [Cell<Option<u32>>; CodeCopy::ALL.len()] = const { [const { Cell::new(None) }; CodeCopy::ALL.len()] };
}

/// A type of which the program has at least one device.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Host,
    Device(CodeCopy),
}

impl Type {
    fn of(listing: &Listing) -> Type {
        Type::Device(listing.facts.code_copy)
    }

    pub fn current() -> Type {
        TYPE.get().unwrap_or_else(Type::default)
    }

    fn default() -> Type {
        // A bad value is reported even if the program never asks for a vendor's type.
        LazyLock::force(&STOOD_IN_FOR);
        let asked = DEFAULT_TYPE.filter(|&asked| asked != AccDevice::Default);
        let asked = asked.and_then(|asked| Type::or_warn(Site::NONE, asked as i32));
        asked.or_else(|| Type::find(AccDevice::NotHost as i32)).unwrap_or(Type::Host)
    }

    /// What an `acc_device_t` means here.
    pub fn find(value: i32) -> Option<Type> {
        let mut types = catalog().devices.iter().map(Type::of);
        match value {
            _ if value == AccDevice::Current as i32 => Some(Type::current()),
            _ if value == AccDevice::Default as i32 => Some(Type::default()),
            _ if value == AccDevice::Host as i32 => Some(Type::Host),
            _ if value == AccDevice::NotHost as i32 => TYPE.get().filter(|&own| own != Type::Host).or(types.next()),
            // An emulator also stands in for the GPUs that it imitates, and follows the real ones.
            _ => {
                let name = NAMES.iter().find(|&&(_, known)| known as i32 == value)?.0;
                let is_it = |own: &Type| matches!(own, Type::Device(copy) if copy.has(&format!("device_type({name})")));
                let found = TYPE.get().filter(|own| own.value() as i32 == value).or_else(|| types.find(is_it));
                if found.is_none() && STOOD_IN_FOR.is_some_and(|vendor| vendor as i32 == value) {
                    return Type::find(AccDevice::Cpu as i32);
                }
                found
            }
        }
    }

    /// How many devices an `acc_device_t` has. Programs divide their rank by the number of their vendor's GPUs, so one
    /// that could go on with the CPU device is told how.
    pub fn count_of(value: i32) -> usize {
        static WARNED: Once = Once::new();
        if let Some(found) = Type::find(value) {
            return found.count();
        }
        if let Some((name, _)) = VENDORS.iter().find(|&&(_, vendor)| vendor as i32 == value)
            && STOOD_IN_FOR.is_none()
            && Type::current().value() == AccDevice::Cpu
        {
            let hint = format!("with FERRY_CPU_STANDS_IN_FOR={name} the CPU device counts as one");
            WARNED.call_once(|| {
                warning(Site::NONE, format_args!("the program finds no device of type `{name}`; {hint}"))
            });
        }
        0
    }

    /// As [`Type::find`]. Programs name their GPU's vendor outright, and should still run on the devices that stand
    /// in for one, so a missing type is only a warning.
    pub fn or_warn(site: Site, value: i32) -> Option<Type> {
        static WARNED: Once = Once::new();
        let found = Type::find(value);
        if found.is_none() {
            let name = NAMES.iter().find(|&&(_, known)| known as i32 == value);
            let name = name.map_or_else(|| value.to_string(), |(name, _)| format!("`{name}`"));
            WARNED.call_once(|| {
                warning(site, format_args!("the program has no device of type {name}, so it keeps its current device"));
            });
        }
        found
    }

    pub fn value(self) -> AccDevice {
        match self {
            Type::Host => AccDevice::Host,
            Type::Device(copy) => copy.acc_type(),
        }
    }

    /// None for the host.
    pub fn devices(self) -> impl Iterator<Item = &'static Listing> {
        catalog().devices.iter().filter(move |listing| Type::of(listing) == self)
    }

    pub fn count(self) -> usize {
        if self == Type::Host { 1 } else { self.devices().count() }
    }

    pub fn current_number(self) -> u32 {
        match self {
            Type::Host => 0,
            Type::Device(copy) => NUMBERS
                .with(|numbers| numbers[copy as usize].get())
                .or(*DEFAULT_NUMBER)
                .unwrap_or_else(|| rank::share_of(|| self.count())),
        }
    }

    /// The device with this number within the type, or for [`DEFAULT_DEVICE`] the current one.
    pub fn device(self, site: Site, number: i64) -> Target {
        let number = if number == DEFAULT_DEVICE { self.current_number().into() } else { number };
        match usize::try_from(number).ok().filter(|&number| number < self.count()) {
            Some(number) => self.devices().nth(number),
            None => fatal(
                site,
                format_args!("there is no device {number} of type `{self}`: the program has {}", self.count()),
            ),
        }
    }

    pub fn make_current(self) {
        TYPE.set(Some(self));
    }

    /// Tells the vendor's libraries of the thread's choice within this type.
    pub fn select(self) {
        if let Some(listing) = self.devices().nth(self.current_number() as usize) {
            listing.select(false);
        }
    }

    /// A negative number means the default.
    pub fn set_number(self, site: Site, number: i64) {
        if number >= 0 {
            self.device(site, number);
        }
        if let Type::Device(copy) = self {
            NUMBERS.with(|numbers| numbers[copy as usize].set(number.try_into().ok()));
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(NAMES.iter().find(|(_, value)| *value == self.value()).map_or("", |(name, _)| name))
    }
}

/// The device's type, and its number within that.
pub fn identity(device: &Listing) -> (AccDevice, i32) {
    let own = Type::of(device);
    (own.value(), own.devices().filter(|other| other.number < device.number).count() as i32)
}

/// Where this thread's next directive runs.
pub fn target(site: Site) -> Target {
    match Type::current() {
        Type::Host
            if catalog().devices.is_empty() && TYPE.get().is_none() && *DEFAULT_TYPE != Some(AccDevice::Host) =>
        {
            select::fall_back(site)
        }
        current => {
            let listing = current.device(site, DEFAULT_DEVICE)?;
            select::adopt(listing, || true);
            Some(listing)
        }
    }
}

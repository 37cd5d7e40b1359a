//! `FERRY_TRACE`: a line on standard error for each allocation, copy and launch.
//!
//! ```text
//! ferry: saxpy.c:14: device 0 (cpu): copy to device  `x[0:n]`, 4000 bytes
//! ```

use std::fmt::{self, Display};
use std::sync::LazyLock;

use super::catalog::{Catalog, Listing};
use super::mapping::{Action, Name, Plan, Span};
use crate::env;
use crate::report::{Site, notice};

pub(super) static ENABLED: LazyLock<bool> = LazyLock::new(|| env::flag("FERRY_TRACE").unwrap_or(false));

fn line(site: Site, place: impl Display, verb: &str, what: impl Display) {
    let origin = match site.location() {
        Some(location) => location.rsplit_once(':').map_or(&*location, |(line, _column)| line).to_owned(),
        None => site.directive(),
    };
    notice(format_args!("{origin}: {place}: {verb:<15} {what}"));
}

/// Lists the devices, and why any is missing.
pub fn catalog(catalog: &Catalog) {
    if *ENABLED {
        catalog.devices.iter().for_each(|d| notice(format_args!("{d} is {}", d.facts.name.to_string_lossy())));
        catalog.excuses.iter().for_each(|excuse| notice(format_args!("not usable: {excuse}")));
    }
}

pub fn event(site: Site, device: &Listing, verb: &str, name: Name, span: Span) {
    if *ENABLED {
        events(site, device, [(verb, name, span)].into_iter());
    }
}

pub fn plan(site: Site, device: &Listing, plan: &Plan) {
    if !*ENABLED {
        return;
    }
    let transfers = plan.transfers.iter().filter_map(|transfer| {
        let (verb, span) = match transfer.action {
            Action::Undefine | Action::Describe => return None,
            Action::Zero => ("fill with zero", transfer.span),
            Action::ToDevice => ("copy to device", transfer.span),
            Action::ToHost => ("copy to host", transfer.span),
            Action::Attach(_) | Action::Offer { .. } => ("attach", Span::at(transfer.span.begin, 0)),
            Action::Detach => ("detach", Span::at(transfer.span.begin, 0)),
        };
        Some((verb, transfer.name, span))
    });
    let created = plan.created.iter().map(|new| ("allocate", new.name, new.span));
    let removed = plan.removed.iter().map(|old| ("free", old.name, old.span));
    events(site, device, created.chain(transfers).chain(removed));
}

/// One clause can stand for a million items, so those with the same verb and name share a line.
fn events<'a>(site: Site, device: &Listing, events: impl Iterator<Item = (&'a str, Name, Span)>) {
    let mut totals: Vec<(&str, Name, Span, usize)> = Vec::new();
    for (verb, name, span) in events {
        match totals.iter_mut().rfind(|total| (total.0, total.1) == (verb, name)) {
            Some((_, _, sum, pieces)) => (sum.end, *pieces) = (sum.end + span.bytes(), *pieces + 1),
            None => totals.push((verb, name, span, 1)),
        }
    }
    for (verb, name, sum, pieces) in totals {
        let what = fmt::from_fn(|f| {
            write!(f, "{}", name.or_address(sum.begin))?;
            match (sum.bytes(), pieces) {
                (0, 1) => Ok(()),
                (0, _) => write!(f, ", {pieces} pointers"),
                (bytes, 1) => write!(f, ", {bytes} bytes"),
                (bytes, _) => write!(f, ", {bytes} bytes in {pieces} pieces"),
            }
        });
        line(site, device, verb, what);
    }
}

/// `iterations` is 0 if unknown.
pub fn launch(site: Site, device: Option<&Listing>, iterations: u64) {
    if *ENABLED {
        let length = if iterations == 0 { String::new() } else { format!(", {iterations} iterations") };
        let place = device.map_or("host".to_owned(), Listing::to_string);
        line(site, place, "launch", format_args!("`{}`{length}", site.directive()));
    }
}

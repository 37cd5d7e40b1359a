//! Where a derived type's allocatable components are, as the compiler's `layout` text in `abi.h` says.

pub struct Layout(Vec<Vec<Component>>);

/// An index into a [`Layout`]; the listed item's own type is 0.
pub type TypeNumber = usize;

enum Component {
    Allocatable { offset: usize, elements: Option<TypeNumber> },
    InPlace { offset: usize, count: usize, bytes: usize, elements: TypeNumber },
}

impl Layout {
    pub fn parse(text: &str) -> Option<Layout> {
        let types = text.split(';').count();
        let component = |text: &str| {
            let (kind, numbers) = text.trim().split_once(' ')?;
            let numbers: Vec<Option<usize>> = numbers.split_whitespace().map(|number| number.parse().ok()).collect();
            match (kind, &numbers[..]) {
                (_, &[.., Some(elements)]) if elements >= types => None,
                ("a", &[Some(offset), elements]) => Some(Component::Allocatable { offset, elements }),
                ("i", &[Some(offset), Some(count), Some(bytes), Some(elements)]) => {
                    Some(Component::InPlace { offset, count, bytes, elements })
                }
                _ => None,
            }
        };
        let components = |text: &str| text.split(',').filter(|text| !text.trim().is_empty()).map(component).collect();
        text.split(';').map(components).collect::<Option<_>>().map(Layout)
    }

    /// Gives `visit` the address of each allocatable's descriptor in the object at `address`, and the type of its
    /// elements if they have allocatables too.
    pub fn allocatables(&self, address: usize, of: TypeNumber, visit: &mut impl FnMut(usize, Option<TypeNumber>)) {
        for component in &self.0[of] {
            match *component {
                Component::Allocatable { offset, elements } => visit(address + offset, elements),
                Component::InPlace { offset, count, bytes, elements } => {
                    (0..count).for_each(|index| self.allocatables(address + offset + index * bytes, elements, visit));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_allocatables_through_components_in_place() {
        let mut found = Vec::new();
        Layout::parse("a 8 0,i 100 2 50 1;a 0 -1").unwrap().allocatables(1000, 0, &mut |at, of| found.push((at, of)));
        assert_eq!(found, [(1008, Some(0)), (1100, None), (1150, None)]);
        assert!(Layout::parse("a 8 1").is_none() && Layout::parse("b 0 0").is_none());
    }
}

//! The dependences among the children of one task. This is only bookkeeping: it runs nothing and takes no lock.
//!
//! For each address, tasks form a series of sets: one `out` task, or a run of tasks of one other kind. A task follows
//! the set before its own. Tasks of a `mutexinoutset` also hold the address while they run.
//!
//! A task in a *chain* (a device with ordered streams) need not wait for a predecessor in the same chain to complete,
//! only for it to be *issued*: the device keeps them in order from there.

use std::any::Any;
use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;

/// What an issued task leaves for its successors to queue behind, such as a stream or an event.
pub type Token = Arc<dyn Any + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// `omp_all_memory`, whatever the address.
    All,
    In,
    Out,
    InOutSet,
    Mutex,
}

/// One item of a `depend` clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dependence {
    pub(in crate::host) address: usize,
    pub(in crate::host) access: Access,
}

/// Never reused, so the id of a completed task can linger in a list.
pub type NodeId = u64;

/// An incomplete task.
struct Node<T> {
    /// Until it may start.
    waiting: Option<T>,
    blockers: usize,
    /// Those that are blocked until this completes, and until it is issued.
    successors: Vec<NodeId>,
    followers: Vec<NodeId>,
    /// Its predecessors in the same chain.
    leaders: Vec<NodeId>,
    chain: Option<u32>,
    token: Option<Token>,
    dependences: Vec<Dependence>,
}

struct Location {
    /// That of the `current` set.
    access: Access,
    current: Vec<NodeId>,
    previous: Vec<NodeId>,
    /// Incomplete tasks that name this address.
    users: usize,
    /// Whether a `mutexinoutset` task is running, and those that were otherwise ready.
    held: bool,
    queued: VecDeque<NodeId>,
}

impl Location {
    fn shares_set_with(&self, access: Access) -> bool {
        access == self.access && access != Access::Out
    }
}

pub struct Graph<T> {
    nodes: FxHashMap<NodeId, Node<T>>,
    locations: FxHashMap<usize, Location>,
    /// The latest task with `omp_all_memory`.
    last_all: Option<NodeId>,
    next_id: NodeId,
}

impl<T> Default for Graph<T> {
    fn default() -> Self {
        Graph { nodes: FxHashMap::default(), locations: FxHashMap::default(), last_all: None, next_id: 0 }
    }
}

impl<T> Graph<T> {
    /// The id that the next call of [`Graph::add`] gives its task.
    pub fn next_id(&self) -> NodeId {
        self.next_id
    }

    /// Adds a task, and hands it back if it may start at once.
    pub fn add(&mut self, task: T, mut dependences: Vec<Dependence>, chain: Option<u32>) -> Option<T> {
        let id = self.next_id;
        self.next_id += 1;
        merge_repeats(&mut dependences);
        let (mut blockers, mut leaders) = (0, Vec::new());
        for predecessor in self.predecessors(&dependences) {
            let node = self.node(predecessor);
            if chain.is_none() || chain != node.chain {
                node.successors.push(id);
            } else {
                leaders.push(predecessor);
                if node.token.is_some() {
                    continue;
                }
                node.followers.push(id);
            }
            blockers += 1;
        }
        if dependences.iter().any(|it| it.access == Access::All) {
            self.last_all = Some(id);
            dependences.clear();
        }
        dependences.iter().for_each(|&dependence| self.join_set(id, dependence));
        let (successors, followers) = (Vec::new(), Vec::new());
        let node =
            Node { waiting: Some(task), blockers, successors, followers, leaders, chain, token: None, dependences };
        self.nodes.insert(id, node);
        if blockers == 0 { self.try_start(id) } else { None }
    }

    /// The incomplete tasks that one with these dependences would directly follow.
    pub fn predecessors(&self, dependences: &[Dependence]) -> Vec<NodeId> {
        let mut found = Vec::from_iter(self.last_all);
        for dependence in dependences {
            if dependence.access == Access::All {
                found.extend(self.locations.values().flat_map(|location| &location.current));
            } else if let Some(location) = self.locations.get(&dependence.address) {
                found.extend(if location.shares_set_with(dependence.access) {
                    &location.previous
                } else {
                    &location.current
                });
            }
        }
        found.retain(|&id| !self.is_complete(id));
        found.sort_unstable();
        found.dedup();
        found
    }

    pub fn is_complete(&self, id: NodeId) -> bool {
        !self.nodes.contains_key(&id)
    }

    /// The tokens of the incomplete tasks that this one was allowed to start behind.
    pub fn leader_tokens(&self, id: NodeId) -> Vec<Token> {
        self.nodes[&id].leaders.iter().filter_map(|leader| self.nodes.get(leader)?.token.clone()).collect()
    }

    /// Marks a started task as issued, and returns the tasks that may start now.
    pub fn issue(&mut self, id: NodeId, token: Token) -> Vec<T> {
        let node = self.node(id);
        node.token = Some(token);
        let followers = std::mem::take(&mut node.followers);
        followers.into_iter().filter_map(|follower| self.unblock(follower)).collect()
    }

    /// Removes a started task whose leaders are complete, and returns the tasks that may start now.
    pub fn complete(&mut self, id: NodeId) -> Vec<T> {
        let node = self.nodes.remove(&id).expect("a task completes once");
        let mut ready = Vec::new();
        for address in exclusive(&node.dependences) {
            self.location(address).held = false;
        }
        for address in exclusive(&node.dependences) {
            while !self.location(address).held {
                let Some(queued) = self.location(address).queued.pop_front() else { break };
                ready.extend(self.try_start(queued));
            }
        }
        for dependence in &node.dependences {
            if let Entry::Occupied(mut location) = self.locations.entry(dependence.address) {
                location.get_mut().users -= 1;
                if location.get().users == 0 {
                    location.remove();
                }
            }
        }
        ready.extend(node.successors.into_iter().chain(node.followers).filter_map(|next| self.unblock(next)));
        ready
    }

    fn join_set(&mut self, id: NodeId, Dependence { address, access }: Dependence) {
        let location = self.locations.entry(address).or_insert_with(|| Location {
            access,
            current: Vec::new(),
            previous: Vec::new(),
            users: 0,
            held: false,
            queued: VecDeque::new(),
        });
        if !location.shares_set_with(access) {
            std::mem::swap(&mut location.previous, &mut location.current);
            location.current.clear();
            location.access = access;
        } else if location.current.len() > 2 * location.users {
            location.current.retain(|id| self.nodes.contains_key(id));
        }
        location.current.push(id);
        location.users += 1;
    }

    fn unblock(&mut self, id: NodeId) -> Option<T> {
        let node = self.node(id);
        node.blockers -= 1;
        if node.blockers == 0 { self.try_start(id) } else { None }
    }

    /// Takes all of the task's exclusive addresses or none, so that no two tasks can hold what the other needs.
    fn try_start(&mut self, id: NodeId) -> Option<T> {
        let wanted: Vec<usize> = exclusive(&self.nodes[&id].dependences).collect();
        if let Some(&busy) = wanted.iter().find(|address| self.locations[address].held) {
            self.location(busy).queued.push_back(id);
            return None;
        }
        wanted.into_iter().for_each(|address| self.location(address).held = true);
        self.node(id).waiting.take()
    }

    fn node(&mut self, id: NodeId) -> &mut Node<T> {
        self.nodes.get_mut(&id).expect("the task is incomplete")
    }

    fn location(&mut self, address: usize) -> &mut Location {
        self.locations.get_mut(&address).expect("an incomplete task names the address")
    }
}

fn exclusive(dependences: &[Dependence]) -> impl Iterator<Item = usize> {
    dependences.iter().filter(|it| it.access == Access::Mutex).map(|it| it.address)
}

/// Leaves one dependence per address. Two different kinds conflict with everything between them, as `out` does.
fn merge_repeats(dependences: &mut Vec<Dependence>) {
    dependences.sort_unstable();
    dependences.dedup_by(|later, kept| {
        let repeat = later.address == kept.address;
        if repeat && later.access != kept.access && kept.access != Access::All {
            kept.access = Access::Out;
        }
        repeat
    });
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The standard's rule, pair by pair.
    fn ordered(a: &[Dependence], b: &[Dependence]) -> bool {
        let conflict = |x: &Dependence, y: &Dependence| {
            x.access == Access::All
                || y.access == Access::All
                || x.address == y.address && (x.access != y.access || x.access == Access::Out)
        };
        a.iter().any(|x| b.iter().any(|y| conflict(x, y)))
    }

    fn exclude(a: &[Dependence], b: &[Dependence]) -> bool {
        exclusive(a).any(|x| exclusive(b).any(|y| x == y))
    }

    fn dependence() -> impl Strategy<Value = Dependence> {
        use Access::*;
        let access =
            prop::sample::select(vec![In, In, In, Out, Out, InOutSet, InOutSet, Mutex, Mutex, Mutex, Mutex, All]);
        (0..4usize, access).prop_map(|(address, access)| Dependence { address, access })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        /// A task runs exactly when no earlier incomplete task conflicts with it and no running one excludes it.
        #[test]
        fn starts_tasks_neither_early_nor_late(
            steps in prop::collection::vec((prop::collection::vec(dependence(), 1..4), prop::option::of(0..8usize)), 1..24),
        ) {
            let tasks: Vec<&[Dependence]> = steps.iter().map(|step| &step.0[..]).collect();
            let (mut graph, mut running, mut incomplete) = (Graph::default(), Vec::new(), Vec::new());
            for step in 0..2 * steps.len() {
                if let Some(dependences) = tasks.get(step) {
                    incomplete.push(step);
                    running.extend(graph.add(step, dependences.to_vec(), None));
                }
                if let (Some(pick), false) = (steps.get(step).map_or(Some(0), |step| step.1), running.is_empty()) {
                    let done = running.swap_remove(pick % running.len());
                    incomplete.retain(|&task| task != done);
                    running.extend(graph.complete(done as NodeId));
                }
                for &task in &incomplete {
                    let blocked = incomplete.iter().any(|&other| other < task && ordered(tasks[other], tasks[task]))
                        || running.iter().any(|&other| other != task && exclude(tasks[other], tasks[task]));
                    prop_assert_eq!(running.contains(&task), !blocked, "task {} at step {}", task, step);
                }
            }
            prop_assert!(graph.nodes.is_empty() && graph.locations.is_empty());
        }
    }

    #[test]
    fn only_the_same_chain_starts_behind_an_issued_task() {
        let on = |access| vec![Dependence { address: 8, access }];
        let mut graph = Graph::default();
        assert_eq!(graph.add("first", on(Access::Out), Some(0)), Some("first"));
        for (name, chain) in [("same", Some(0)), ("other", Some(1)), ("host", None)] {
            assert_eq!(graph.add(name, on(Access::In), chain), None);
        }
        assert_eq!(graph.issue(0, Arc::new(7)), ["same"]);
        assert_eq!(graph.add("late", on(Access::In), Some(0)), Some("late"));
        assert_eq!(graph.leader_tokens(4)[0].downcast_ref(), Some(&7));
        assert_eq!(graph.complete(0), ["other", "host"]);
        assert!(graph.leader_tokens(1).is_empty());
    }
}

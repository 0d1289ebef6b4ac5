//! Follows a hung aggregation tree from its root to the workers and links that it waits for.

use crate::WorkerStatus;
use roce_spec::design_file::Tree;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// By its switch and its rank there.
    Worker { switch: usize, rank: usize, debt: Debt },
    /// By the switch at its lower end.
    Link { switch: usize, is_down: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Debt {
    LinkDown,
    Contribution,
    Acknowledgement,
}

struct Snapshot<'a> {
    tree: &'a Tree,
    members: &'a [Vec<WorkerStatus>],
}

/// `members` has [`Driver::aggregation_status`](crate::Driver::aggregation_status) of each switch. A job that is running
/// waits for something at any instant, so the causes mean something only while these do not change.
pub fn causes(tree: &Tree, members: &[Vec<WorkerStatus>]) -> Vec<Cause> {
    let mut causes = Vec::new();
    let roots = (0..tree.switches.len()).filter(|&switch| tree.switches[switch].uplink.is_none());
    roots.for_each(|root| Snapshot { tree, members }.visit(root, false, &mut causes));
    causes
}

impl Snapshot<'_> {
    fn parent(&self, switch: usize) -> Option<&WorkerStatus> {
        self.tree.switches[switch].uplink.and(self.members[switch].last())
    }

    /// `is_awaited` says that the switch above lacks this one's next contribution.
    fn visit(&self, switch: usize, is_awaited: bool, causes: &mut Vec<Cause>) {
        let parent = self.parent(switch);
        let below = &self.members[switch][..self.members[switch].len() - usize::from(parent.is_some())];
        let has_passed_on = parent.is_some_and(|parent| parent.owes_acknowledgement);
        let is_open = below.iter().any(|member| member.owes_contribution);
        // With no slot open, nobody here has sent the next packet. Those who are behind with their ACKs hold up the rest.
        let is_held_up = below.iter().any(|member| member.owes_acknowledgement);
        let awaits = |member: &WorkerStatus| member.owes_contribution || (is_awaited && !is_open && !is_held_up);
        let (workers, switches) = below.split_at(self.tree.switches[switch].workers.len());
        for (rank, worker) in workers.iter().enumerate() {
            let debts = [
                (!worker.link_up, Debt::LinkDown),
                (awaits(worker), Debt::Contribution),
                (worker.owes_acknowledgement, Debt::Acknowledgement),
            ];
            causes.extend(debts.into_iter().find(|debt| debt.0).map(|(_, debt)| Cause::Worker { switch, rank, debt }));
        }
        for ((child, _), here) in self.tree.children(switch).zip(switches) {
            let Some(there) = self.parent(child) else { continue };
            let is_down = !here.link_up || !there.link_up;
            // The child has sent a partial result. It has not come, or its result has not got back.
            let has_not_come = here.owes_contribution || !(is_open || has_passed_on);
            let is_lost = there.owes_acknowledgement && (has_not_come || here.owes_acknowledgement);
            causes.extend((is_down || is_lost).then_some(Cause::Link { switch: child, is_down }));
            self.visit(child, awaits(here) && !(is_down || is_lost), causes);
        }
    }
}

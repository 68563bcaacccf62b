//! The bound that follows a search, and the report that ends it.

use super::certify::{Certified, Exact};
use super::workspace::Workspace;
use super::{Report, Solution, Status, Stop};
use crate::bound::{Prover, Task};
use crate::controller::chain::{Accuracy, ClassAtStep};
use crate::numeric::random::generator;
use crate::numeric::sparse::mass;
use crate::run::Context;

/// The bound, and what it needs to follow the best controller.
pub(super) struct Bounder<'a> {
    workspace: Workspace<'a>,
    pub prover: Prover<'a>,
}

impl<'a> Bounder<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        Self {
            workspace: Workspace::new(context, Accuracy::Rough(1e-7), generator(0, 0)),
            prover: Prover::new(context.compiled, context.options.gap),
        }
    }

    /// Tightens the bound along the paths on which it is furthest above the values of `best`.
    pub fn improve(&mut self, best: &Certified, work: u64) {
        let (context, compiled) = (self.workspace.context, self.workspace.context.compiled);
        let task = Task {
            prices: &best.exact.prices,
            reached: best.exact.rank.reached(),
            work,
        };
        let weights = self.prover.weights(&task);
        let table = self
            .workspace
            .table(&mut best.point.clone(), weights, |_| true);
        let mut floor = |place: ClassAtStep, belief: &[(u32, f64)]| {
            let known = self.workspace.backup.stay(compiled, &table, place, belief);
            known.max(-table.unit * mass(belief))
        };
        self.prover
            .improve(&task, Some(&mut floor), &|| context.must_stop(false));
        context.announce(None, self.prover.model_bound());
    }

    pub fn is_closed(&self, best: &Certified) -> bool {
        self.prover
            .is_closed(best.exact.rank.reached(), self.workspace.context.sizes[0])
    }
}

/// The end of a search.
pub(super) struct Finish {
    pub best: Exact,
    pub stop: Stop,
    /// In the model's own sense.
    pub bound: Option<f64>,
    pub infeasible: bool,
}

impl Finish {
    pub fn new(best: Exact, stop: Stop, prover: &Prover) -> Self {
        Self {
            best,
            stop,
            bound: prover.model_bound(),
            infeasible: prover.infeasible,
        }
    }

    pub fn solution(self, context: &Context) -> Solution {
        let Exact {
            controller,
            evaluation,
            rank,
            prices,
        } = self.best;
        let report = Report {
            status: Status::of(rank.is_feasible(), self.infeasible),
            stop: self.stop,
            value: evaluation.value,
            bound: self.bound,
            nodes: controller.nodes().len(),
            seconds: context.seconds(),
            costs: evaluation.priced(&context.compiled.cost_prices(&prices)),
        };
        Solution {
            policy: controller,
            report,
            history: context.history(),
        }
    }
}

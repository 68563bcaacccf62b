//! The bound that follows a search, and the report that ends it.

mod share;

use rand::RngExt;

use self::share::{BoundShare, Circumstances, GapSide};
use super::certify::{Certified, Exact};
use super::table::ValueTable;
use super::workspace::Workspace;
use super::{Report, Solution, Status, Stop};
use crate::bound::{BeliefPath, LowerBound, Prover, Request};
use crate::controller::chain::{Accuracy, Cell, ClassAtStep};
use crate::numeric::random::generator;
use crate::run::{Context, Rank};

/// The bound works this many times as long as a table of the controller's values took, before it gets a new one.
const TABLE_LIFETIME: u64 = 10;
/// The most cells in that table for each class and step, on average: scoring a belief then costs less than its weights.
const CELLS_PER_PLACE: usize = 256;
/// The most cells times packs of a controller whose values are solved for only to steer the bound: about 0.1 s.
const MOST_SOLVED_PACKS: usize = 200_000;
/// The random stream of the paths. The search's workers count theirs up from 0.
const PATH_STREAM: u64 = u64::MAX;

/// The bound, and what it needs to follow the best controller.
pub(super) struct Bounder<'a> {
    workspace: Workspace<'a>,
    pub prover: Prover<'a>,
    /// The values of a controller, which are the lower bound that steers.
    table: Option<ValueTable>,
    /// That controller's rank, and the bound's work at which the table may be replaced.
    tabled: (Rank, u64),
    share: BoundShare,
}

impl<'a> Bounder<'a> {
    pub fn new(context: &'a Context<'a>) -> Self {
        let rng = generator(context.options.seed, PATH_STREAM);
        Self {
            workspace: Workspace::new(context, Accuracy::Rough(1e-7), rng),
            prover: Prover::new(context.compiled, context.options.gap),
            table: None,
            tabled: (Rank::WORST, 0),
            share: BoundShare::default(),
        }
    }

    /// The work that the bound should do beside the `next` work of a search that has done so much and found `best`.
    pub fn grant(&mut self, best: Rank, search_work: u64, next: u64) -> u64 {
        let policy = GapSide {
            work: search_work,
            level: best.reached().unwrap_or(f64::NEG_INFINITY),
        };
        let bound = GapSide {
            work: self.prover.work,
            level: self.prover.bound,
        };
        let options = self.workspace.context.options;
        let has_own_thread = options.time_limit.is_some() && rayon::current_num_threads() > 1;
        let circumstances = Circumstances {
            violation: best.violation,
            has_target: options.target.is_some(),
            has_own_thread,
        };
        self.share.grant(policy, bound, next, circumstances)
    }

    /// Tightens the bound where it is furthest above the values of `best`.
    pub fn improve(&mut self, best: &Certified, work: u64) {
        let context = self.workspace.context;
        let stop = || context.must_stop(false);
        self.steered(best, work, |prover, request, lower_bound| {
            prover.improve(request, lower_bound, &stop);
        });
        context.announce(None, self.prover.model_bound());
    }

    /// Up to so `many` paths of exact beliefs along the bound's optimistic policy, within about so much `work`, which
    /// counts as the bound's. They are all for the weights of the payoffs that come with them: 1 for the reward, or 0
    /// while no policy is feasible, and then the negated prices that the bound has optimised.
    pub fn paths(
        &mut self,
        best: &Certified,
        many: usize,
        work: u64,
    ) -> (Vec<BeliefPath>, Vec<f64>) {
        let context = self.workspace.context;
        let mut rng = generator(self.workspace.rng.random(), 0);
        let paths = self.steered(best, work, |prover, request, lower_bound| {
            prover.paths(request, many, lower_bound, &mut rng, &|| {
                context.must_stop(false)
            })
        });
        (paths, self.prover.weights().unwrap_or_default())
    }

    pub fn is_closed(&self, best: &Certified) -> bool {
        self.prover
            .is_closed(best.exact.rank.reached(), self.workspace.context.sizes[0])
    }

    /// Calls the prover with the values of `best`, or of an earlier controller, as its lower bound.
    fn steered<T>(
        &mut self,
        best: &Certified,
        work: u64,
        call: impl FnOnce(&mut Prover<'a>, &Request, Option<&mut LowerBound>) -> T,
    ) -> T {
        let context = self.workspace.context;
        let request = Request {
            prices: &best.exact.prices,
            reached: best.exact.rank.reached(),
            work,
        };
        self.prover.prepare(&request, &|| context.must_stop(false));
        if work > 0 && !context.must_stop(false) {
            self.refresh_table(best);
        }
        let weights = self.prover.weights();
        let Some(table) =
            (self.table.as_ref()).filter(|table| Some(&table.weights) == weights.as_ref())
        else {
            return call(&mut self.prover, &request, None);
        };
        let backup = &mut self.workspace.backup;
        let mut lower_bound = |place: ClassAtStep, belief: &[(u32, f64)]| {
            let value = backup.stay(context.compiled, table, place, belief);
            (value, std::mem::take(&mut backup.work) as u64)
        };
        call(&mut self.prover, &request, Some(&mut lower_bound))
    }

    fn refresh_table(&mut self, best: &Certified) {
        let (compiled, point) = (self.workspace.context.compiled, &best.point);
        let weights = self.prover.weights().unwrap_or_default();
        let has_weights = (self.table.as_ref()).is_some_and(|table| table.weights == weights);
        let cells = &point.cells.cells;
        let packs = || {
            cells
                .iter()
                .map(|cell| compiled.span(cell.place.class).len())
        };
        if (has_weights && self.tabled.0 == best.exact.rank)
            || self.prover.work < self.tabled.1
            || (!point.has_values() && packs().sum::<usize>() > MOST_SOLVED_PACKS)
        {
            return;
        }
        let visits = |cell: &Cell| point.occupancy(cell).iter().sum::<f64>();
        let room = CELLS_PER_PLACE * compiled.steps() * compiled.classes.len();
        let mut least = f64::NEG_INFINITY;
        if cells.len() > room {
            let mut all: Vec<f64> = cells.iter().map(visits).collect();
            least = *all.select_nth_unstable_by(room, |a, b| b.total_cmp(a)).1;
        }
        let before = self.workspace.solver.work;
        let is_busy = |cell: &Cell| least == f64::NEG_INFINITY || visits(cell) > least;
        self.table = Some(self.workspace.table(&mut point.clone(), weights, is_busy));
        let took = self.workspace.solver.work - before;
        self.tabled = (best.exact.rank, self.prover.work + TABLE_LIFETIME * took);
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

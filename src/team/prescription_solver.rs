//! The solvers that choose the coordinator's prescriptions.

use std::time::Instant;

use super::compression::{
    Automata, Belief, CommonCompression, CommonStep, Memory, Merging, Move, PrivateCompression,
};
use super::dp::{Errors, PaperGaps, Program};
use super::policy::TeamPolicy;
use super::solve::solve_compressed;
use crate::Result;
use crate::error::ensure;
use crate::model::Model;
use crate::run::{Observer, Options, Solution};

/// A way of choosing the coordinator's prescriptions.
pub trait PrescriptionSolver {
    /// A policy for `team`, whose agents remember by `automata`. [`evaluate`](super::evaluate)
    /// tells its value, and whether it keeps the budgets.
    fn solve(&self, team: &Model, automata: &Automata) -> Result<TeamPolicy>;
}

/// Backward induction over a finite horizon, or a linear program under budgets. With the default
/// compression, [`Belief`], the policy is the best that the automata allow.
#[derive(Clone, Copy)]
pub struct DynamicProgramming<'a> {
    /// What the coordinator remembers.
    pub common: &'a dyn CommonCompression,
}

impl Default for DynamicProgramming<'_> {
    fn default() -> Self {
        Self { common: &Belief }
    }
}

impl PrescriptionSolver for DynamicProgramming<'_> {
    fn solve(&self, team: &Model, automata: &Automata) -> Result<TeamPolicy> {
        let program = Program::new(automata, self.common).without_errors();
        Ok(program.solve(team)?.policy)
    }
}

/// Projected gradient ascent on factored prescriptions Ψⁿ(a | x, z), with the compressions held fixed.
///
/// It takes any number of prescriptions, any horizon, and budgets. An agent's action depends only on
/// the common state x and on its private state z. The coordinator also knows the step, and the lottery
/// that is drawn at the start. [`Options::nodes`] limits the common states at one step.
///
/// ```
/// use pga_pomdp::format::{ModelOptions, read_model};
/// use pga_pomdp::team::GradientAscent;
/// use pga_pomdp::team::compression::Window;
///
/// let model = read_model("problems/forgetting.dpomdp", &ModelOptions::default())?;
/// let found = GradientAscent::default().run(&model, &Window(1), None, None, &())?;
/// assert_eq!(found.solution.report.value, 0.5);
/// # Ok::<(), pga_pomdp::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct GradientAscent {
    /// The options of the search.
    pub options: Options,
}

/// The result of a [`GradientAscent`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CompressedSolution {
    /// The policy and its figures. The bound limits every policy of the team, compressed or not.
    pub solution: Solution<TeamPolicy>,
    /// The errors of the compressions, where the prescriptions are few enough to list at once.
    pub errors: Option<Errors>,
    /// The paper's expressions in those errors.
    pub paper_gaps: Option<PaperGaps>,
}

/// A common compression that is always told of the same prescription.
struct OfSignals<'a>(&'a dyn CommonCompression);

impl CommonCompression for OfSignals<'_> {
    fn update(&self, step: &CommonStep) -> Memory {
        let after = Move {
            prescription: 0,
            ..step.after
        };
        self.0.update(&CommonStep { after, ..*step })
    }
}

impl GradientAscent {
    /// The solver with these options.
    pub fn new(options: Options) -> Self {
        Self { options }
    }

    /// Finds prescriptions for agents who remember by `private`, and a coordinator who remembers the
    /// signals by `common`. Without that, the coordinator's states are optimised too.
    ///
    /// Neither compression may depend on the policy. The search begins from what they let the team
    /// keep of `init`.
    pub fn run(
        &self,
        team: &Model,
        private: &dyn PrivateCompression,
        common: Option<&dyn CommonCompression>,
        init: Option<&TeamPolicy>,
        observer: &dyn Observer,
    ) -> Result<CompressedSolution> {
        let started = Instant::now();
        ensure!(
            team.agents().len() > 1,
            "a private compression is for teams, and this model has one agent"
        );
        let mut solution =
            solve_compressed(team, &self.options, private, common, init, observer)?.solution;
        let of_signals = common
            .filter(|common| common.merging() == Merging::Any)
            .map(OfSignals);
        let common = of_signals
            .as_ref()
            .map_or(&Belief as &dyn CommonCompression, |common| common);
        let (errors, paper_gaps) = Program::new(private, common).quick_errors(team).unzip();
        solution.report.seconds = started.elapsed().as_secs_f64();
        Ok(CompressedSolution {
            solution,
            errors,
            paper_gaps,
        })
    }
}

impl PrescriptionSolver for GradientAscent {
    fn solve(&self, team: &Model, automata: &Automata) -> Result<TeamPolicy> {
        Ok(
            solve_compressed(team, &self.options, automata, None, None, &())?
                .solution
                .policy,
        )
    }
}

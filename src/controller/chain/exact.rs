//! Exact figures under any objective, with no discount standing in for 1.
//!
//! Without a discount, the pairs that a chain reaches are transient or lie in closed classes. A total is
//! finite only if its payoff is 0 in every closed class, and is then a sum over the transient pairs. A
//! long-run average is each class's own, weighted by the probability of ending up in it.

use super::cells::Cells;
use super::compiled::{CompiledModel, CompiledPart};
use super::graph::PolicyGraph;
use super::linear_solver::LinearSolver;
use super::structure::{PairGraph, Structure, cell_of_pack};
use super::totals::{occupy, start, total_and_magnitude};
use crate::controller::evaluation::{Evaluation, Fault};
use crate::model::lowering::PartTally;
use crate::model::{Model, Objective};
use crate::numeric::linear::{
    AbsorbingChain, FEW_STEPS, HaltCheck, MOST_STEPS, check_converged, stationary,
};
use crate::numeric::simd::{LANES, Pack, flat, flat_mut};
use crate::{Error, Result};

/// An average below this share of the average magnitude is taken for 0, as what is left of terms that cancel.
const CANCELLED: f64 = 1e-12;
/// The work of finding the closed classes, for each pack of the links' weights that is reached. A search does it twice for each policy.
const STRUCTURE_WORK: usize = 500;

/// Evaluates a policy on the `parts` of `model`, given its graph on each, and adds to the `work` done.
pub(crate) fn evaluate_on_parts(
    model: &Model,
    parts: &[CompiledPart],
    graph: impl Fn(&CompiledModel) -> PolicyGraph,
    work: &mut u64,
    halt: HaltCheck,
) -> Result<Evaluation> {
    let mut figures = vec![(0.0, 0.0); 1 + model.limit_names().count()];
    let worst = |figure: usize| {
        f64::INFINITY
            * if figure == 0 {
                -model.sense().sign()
            } else {
                1.0
            }
    };
    let (mut infinite, mut never_ends) = (Vec::new(), false);
    for part in parts {
        let sums = sums(part, &graph(&part.compiled), work, halt)?;
        for (&tally, sum) in part.tallies.iter().zip(sums) {
            match tally {
                // A total that neither settles nor drifts one way counts as the worst.
                PartTally::Total(figure) if sum.0.is_nan() => {
                    figures[figure] = (worst(figure), f64::INFINITY)
                }
                PartTally::Total(figure) | PartTally::Average(figure) => figures[figure] = sum,
                PartTally::Infinite(figure) => infinite.extend((sum.0 > 0.0).then_some(figure)),
                PartTally::Steps => never_ends = sum.0.is_infinite(),
            }
        }
    }
    for &figure in &infinite {
        figures[figure].0 = worst(figure);
        if figure > 0 && *model.objective() == Objective::Cost(figure - 1) {
            figures[0].0 = worst(0);
        }
    }
    if never_ends && figures[0].0.is_finite() {
        figures[0].0 = worst(0);
    }
    let is_reach = matches!(model.objective(), Objective::Reach(_));
    for (index, figure) in figures.iter_mut().enumerate() {
        if figure.0.is_finite() && (index > model.costs().len() || (index == 0 && is_reach)) {
            figure.0 = figure.0.clamp(0.0, 1.0);
        }
    }
    let mut evaluation = Evaluation::new(model, figures[0].0, figures[1..].iter().copied());
    evaluation.fault = (!infinite.is_empty())
        .then_some(Fault::ForbiddenAction)
        .or(never_ends.then_some(Fault::NeverEnds));
    Ok(evaluation)
}

/// `[node]`: whether the chain can be trapped in a closed class through it, on the part that counts the steps to the end.
pub(super) fn trapped_nodes(
    parts: &[CompiledPart],
    graph: &PolicyGraph,
    halt: HaltCheck,
) -> Result<Vec<bool>> {
    let mut trapped = vec![false; graph.nodes.len()];
    for CompiledPart { compiled, .. } in parts
        .iter()
        .filter(|part| part.tallies.contains(&PartTally::Steps))
    {
        let cells = Cells::timeless(compiled, graph);
        let (owners, begun) = (cell_of_pack(&cells), start(compiled, graph, &cells));
        let structure = PairGraph::new(compiled, &cells, &owners).structure(flat(&begun), halt)?;
        for &pair in structure.closed.iter().flatten() {
            trapped[cells.cells[owners[pair as usize / LANES] as usize].node as usize] = true;
        }
    }
    Ok(trapped)
}

/// `[tally]`: its value, and the same of its magnitude.
fn sums(
    part: &CompiledPart,
    graph: &PolicyGraph,
    work: &mut u64,
    halt: HaltCheck,
) -> Result<Vec<(f64, f64)>> {
    let (compiled, mut linear) = (&part.compiled, LinearSolver::default());
    let mut cells = Cells::timeless(compiled, graph);
    let mut occupancy = start(compiled, graph, &cells);
    let payoffs = 1..=part.tallies.len();
    *work += (5000 + cells.work + 200 * cells.packs) as u64;
    if compiled.model.horizon().is_some() {
        // Following a distribution step by step never subtracts, so what is 0 there is 0.
        occupy(compiled, &cells, &mut linear, &mut occupancy, halt)?;
        *work += linear.take_work();
        return Ok(payoffs
            .map(|payoff| total_and_magnitude(compiled, &cells, &occupancy, payoff))
            .collect());
    }

    let (owners, begun) = (cell_of_pack(&cells), flat(&occupancy).to_vec());
    let pairs = PairGraph::new(compiled, &cells, &owners);
    let mut structure = pairs.structure(&begun, halt)?;
    let visited = structure.reached.iter().filter(|&&reached| reached).count();
    *work += (STRUCTURE_WORK * cells.weights.len() / begun.len().max(1) * visited) as u64;
    if compiled.discount < 1.0 {
        structure.closed.clear();
    }
    let reached = || (0..begun.len()).filter(|&pair| structure.reached[pair]);
    let pays = |payoff: usize, pair: usize| {
        pairs
            .choices(pair)
            .any(|(state, action, _)| flat(compiled.payoff(payoff, action))[state] != 0.0)
    };
    let is_paid: Vec<bool> = payoffs
        .clone()
        .map(|payoff| reached().any(|pair| pays(payoff, pair)))
        .collect();
    let averages = class_averages(part, pairs, &structure.closed)?;
    let wants_average = part
        .tallies
        .iter()
        .any(|tally| matches!(tally, PartTally::Average(_)));
    let is_shared = wants_average && averages.len() > 1;

    // With several closed classes an average needs the flow into each, which only the written chain has.
    let mut class_shares = vec![1.0; averages.len()];
    let wants_total = part
        .tallies
        .iter()
        .any(|tally| matches!(tally, PartTally::Total(_)));
    if is_shared {
        let chain = Transient::new(pairs, &structure, &begun)?;
        let visits = chain.chain.visits(&chain.start)?;
        class_shares = chain.class_shares(&structure, &begun, &visits);
        chain.spread(&visits, &mut occupancy);
    } else if wants_total {
        occupy_transient(
            compiled,
            graph,
            &mut cells,
            &structure,
            &mut linear,
            &mut occupancy,
            halt,
        )?;
    }
    *work += linear.take_work();

    let sum = |(index, tally): (usize, &PartTally)| {
        let of_classes = || averages.iter().map(|averages| averages[index]);
        let (total, magnitude) = match tally {
            PartTally::Infinite(_) => return (f64::from(is_paid[index]), 0.0),
            PartTally::Average(_) => of_classes()
                .zip(&class_shares)
                .fold((0.0, 0.0), |sum, (own, share)| {
                    (sum.0 + share * own.0, sum.1 + share * own.1)
                }),
            _ if of_classes().any(|own| own.1 > 0.0) => {
                (of_classes().map(drift).sum(), f64::INFINITY)
            }
            _ => total_and_magnitude(compiled, &cells, &occupancy, 1 + index),
        };
        // A solve may stop before it gets to a pair that is very seldom reached.
        let is_positive = is_paid[index]
            && matches!(tally, PartTally::Total(_))
            && compiled.model.costs()[index].payoff.range()[0] >= 0.0;
        (
            if is_positive {
                total.max(f64::MIN_POSITIVE)
            } else {
                total
            },
            magnitude,
        )
    };
    Ok(part.tallies.iter().enumerate().map(sum).collect())
}

/// The total that a closed class with this average and average magnitude adds: 0, infinite, or undefined.
fn drift((average, magnitude): (f64, f64)) -> f64 {
    match magnitude {
        0.0 => 0.0,
        _ if average.abs() <= CANCELLED * magnitude => f64::NAN,
        _ => average * f64::INFINITY,
    }
}

/// `[class][tally]`: the average payoff and the average magnitude. Where only their signs matter and
/// those are plain, an unweighted mean stands in for them.
fn class_averages(
    part: &CompiledPart,
    pairs: PairGraph,
    classes: &[Vec<u32>],
) -> Result<Vec<Vec<(f64, f64)>>> {
    let compiled = &part.compiled;
    let needs_weights = part
        .tallies
        .iter()
        .zip(compiled.model.costs())
        .any(|(tally, cost)| {
            matches!(tally, PartTally::Average(_)) || cost.payoff.has_both_signs()
        });
    let of_class = |class: &Vec<u32>| {
        let shares = match needs_weights {
            true => stationary(&pairs.written_out(class, |_, _, _| ())?)?,
            false => vec![1.0; class.len()],
        };
        let average = |payoff: usize| {
            let magnitude = |pair| {
                pairs
                    .choices(pair)
                    .map(|(state, action, p)| {
                        p * flat(compiled.payoff(payoff, action))[state].abs()
                    })
                    .sum::<f64>()
            };
            class
                .iter()
                .zip(&shares)
                .fold((0.0, 0.0), |sum, (&pair, share)| {
                    (
                        sum.0 + share * pairs.payoff(payoff, pair as usize),
                        sum.1 + share * magnitude(pair as usize),
                    )
                })
        };
        Ok((1..=part.tallies.len()).map(average).collect())
    };
    classes.iter().map(of_class).collect()
}

/// Turns β into the occupancy of the transient pairs. The passes over cells come first; a chain that
/// takes so long to end that they lose digits is written out and reduced.
fn occupy_transient(
    compiled: &CompiledModel,
    graph: &PolicyGraph,
    cells: &mut Cells,
    structure: &Structure,
    linear: &mut LinearSolver,
    occupancy: &mut [Pack],
    halt: HaltCheck,
) -> Result<()> {
    let begun = flat(occupancy).to_vec();
    if !structure.closed.is_empty() {
        let mut stopped = vec![false; begun.len()];
        for &pair in structure.closed.iter().flatten() {
            (stopped[pair as usize], flat_mut(occupancy)[pair as usize]) = (true, 0.0);
        }
        cells.stop_at(&stopped);
    }
    let solved = occupy(compiled, cells, linear, occupancy, halt);
    let steps: f64 = flat(occupancy).iter().map(|visits| visits.abs()).sum();
    if compiled.discount < 1.0
        || matches!(solved, Err(Error::Interrupted))
        || (solved.is_ok() && steps <= FEW_STEPS)
    {
        return solved;
    }
    let (whole, owners) = (Cells::timeless(compiled, graph), cell_of_pack(cells));
    let chain = Transient::new(PairGraph::new(compiled, &whole, &owners), structure, &begun);
    match chain
        .ok()
        .and_then(|chain| Some((chain.chain.visits_by_reduction(&chain.start, halt)?, chain)))
    {
        Some((visits, chain)) => chain.spread(&visits, occupancy),
        None => check_converged(solved.is_ok() && steps <= MOST_STEPS)?,
    }
    Ok(())
}

/// The transient pairs, written out.
struct Transient {
    members: Vec<u32>,
    chain: AbsorbingChain,
    start: Vec<f64>,
    /// The moves into closed classes: from a position, to a pair, with a probability.
    absorptions: Vec<(usize, usize, f64)>,
}

impl Transient {
    fn new(pairs: PairGraph, structure: &Structure, begun: &[f64]) -> Result<Self> {
        let mut is_transient = structure.reached.clone();
        structure
            .closed
            .iter()
            .flatten()
            .for_each(|&pair| is_transient[pair as usize] = false);
        let members: Vec<u32> = (0..begun.len() as u32)
            .filter(|&pair| is_transient[pair as usize])
            .collect();
        let mut exits: Vec<f64> = members
            .iter()
            .map(|&pair| pairs.exit(pair as usize))
            .collect();
        let mut absorptions = Vec::new();
        let moves = pairs.written_out(&members, |from, to, probability| {
            exits[from] += probability;
            absorptions.push((from, to, probability));
        })?;
        Ok(Self {
            start: members.iter().map(|&pair| begun[pair as usize]).collect(),
            members,
            chain: AbsorbingChain { moves, exits },
            absorptions,
        })
    }

    /// `[class]`: the probability of ending up in it.
    fn class_shares(&self, structure: &Structure, begun: &[f64], visits: &[f64]) -> Vec<f64> {
        let mut inflow = begun.to_vec();
        self.absorptions
            .iter()
            .for_each(|&(from, to, p)| inflow[to] += visits[from] * p);
        structure
            .closed
            .iter()
            .map(|class| class.iter().map(|&pair| inflow[pair as usize]).sum())
            .collect()
    }

    fn spread(&self, visits: &[f64], occupancy: &mut [Pack]) {
        occupancy.fill(Pack::ZERO);
        self.members
            .iter()
            .zip(visits)
            .for_each(|(&pair, &visits)| flat_mut(occupancy)[pair as usize] = visits);
    }
}

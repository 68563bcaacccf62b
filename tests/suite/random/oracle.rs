//! A second evaluator, which shares no code with the library's: dense matrices and repeated squaring.

use std::collections::HashMap;

use nalgebra::{DMatrix, DVector};
use pga_pomdp::controller::Controller;
use pga_pomdp::model::{Model, row};

/// The last two states of every model here.
pub const MARKED: [&str; 2] = ["good", "bad"];

/// An endless run is cut off after 2⁵⁰ steps.
const SQUARINGS: i32 = 50;
/// A total beyond this is still growing when it is cut off.
const INFINITE: f64 = 1e9;

/// What the goals of a problem mean, apart from how the library keeps them.
pub struct Meaning {
    /// The dynamics, the payoffs, the discount and the horizon.
    pub plain: Model,
    /// Whether each of the marked states ends an episode.
    pub ends: [bool; 2],
    pub average: bool,
    /// `[cost]`
    pub cost_discounts: Vec<f64>,
    /// An action and a state.
    pub forbidden: Option<(usize, usize)>,
}

/// What a policy brings.
#[derive(Clone, Debug)]
pub struct Totals {
    pub reward: f64,
    pub costs: Vec<f64>,
    /// The probability of ever entering each marked state.
    pub entered: [f64; 2],
    pub takes_forbidden: bool,
}

/// A node, a state, and which marked states have been entered.
type Situation = (usize, usize, [bool; 2]);

impl Meaning {
    /// `None` if the controller's chain has more than `most` situations.
    pub fn totals(&self, controller: &Controller, most: usize) -> Option<Totals> {
        let chain = self.chain(controller, most)?;
        let mut visits: Vec<(f64, DVector<f64>)> = Vec::new();
        let mut total = |payoff: usize, discount: f64, average: bool| {
            if visits.iter().all(|known| known.0 != discount) {
                visits.push((discount, chain.visits(discount, self.plain.horizon())));
            }
            let visits = &visits.iter().find(|known| known.0 == discount).unwrap().1;
            let paid = visits.iter().zip(&chain.payoffs);
            match paid
                .map(|(visits, amounts)| visits * amounts[payoff])
                .sum::<f64>()
            {
                sum if average => sum / 2_f64.powi(SQUARINGS),
                sum if sum.abs() > INFINITE => sum * f64::INFINITY,
                sum => sum,
            }
        };
        let costs = self.cost_discounts.iter().enumerate();
        let mut paid = |payoff, discount| total(payoff, discount, self.average && discount == 1.0);
        Some(Totals {
            reward: paid(REWARD, self.plain.discount()),
            costs: costs
                .map(|(cost, &discount)| paid(REWARD + 1 + cost, discount))
                .collect(),
            entered: [0, 1].map(|mark| total(mark, 1.0, false)),
            takes_forbidden: total(FORBIDDEN, 1.0, false) > 0.0,
        })
    }

    fn chain(&self, controller: &Controller, most: usize) -> Option<DenseChain> {
        let model = &self.plain;
        let mut situations: Vec<Situation> = Vec::new();
        let mut numbers = HashMap::new();
        let mut number = |situations: &mut Vec<Situation>, situation: Situation| {
            *numbers.entry(situation).or_insert_with(|| {
                situations.push(situation);
                situations.len() - 1
            })
        };
        let (mut start, mut moves, mut payoffs) = (Vec::new(), Vec::new(), Vec::new());
        for (state, &share) in model.start().iter().enumerate().filter(|(_, p)| **p > 0.0) {
            for &(node, chance) in &controller.starts()[0] {
                start.push((
                    number(&mut situations, (node, state, [false; 2])),
                    share * chance,
                ));
            }
        }
        while let Some(&(node, state, entered)) = situations.get(payoffs.len()) {
            let from = payoffs.len();
            payoffs.push(vec![0.0; REWARD + 1 + model.costs().len()]);
            if (0..2).any(|mark| entered[mark] && self.ends[mark]) {
                moves.push((from, from, 1.0));
                continue;
            }
            for choice in &controller.nodes()[node].choices {
                let (action, amounts) = (choice.action, &mut payoffs[from]);
                amounts[FORBIDDEN] +=
                    choice.probability * f64::from(self.forbidden == Some((action, state)));
                let tables = [model.reward()]
                    .into_iter()
                    .chain(model.costs().iter().map(|c| &c.payoff));
                for (amount, table) in amounts[REWARD..].iter_mut().zip(tables) {
                    *amount += choice.probability * table.expected(action)[state];
                }
                for (next, moved) in row(model.transition(action), state) {
                    let mut now = entered;
                    if let Some(mark) = (next + MARKED.len()).checked_sub(model.states()) {
                        amounts[mark] += choice.probability * moved * f64::from(!entered[mark]);
                        now[mark] = true;
                    }
                    for (seen, sensed) in row(model.observation(action), next) {
                        for &(successor, chance) in &choice.next[seen] {
                            let to = number(&mut situations, (successor, next, now));
                            moves.push((from, to, choice.probability * moved * sensed * chance));
                        }
                    }
                }
            }
            if situations.len() > most {
                return None;
            }
        }
        let mut chain = DenseChain {
            start: DVector::zeros(payoffs.len()),
            step: DMatrix::zeros(payoffs.len(), payoffs.len()),
            payoffs,
        };
        start
            .iter()
            .for_each(|&(at, chance)| chain.start[at] += chance);
        moves
            .iter()
            .for_each(|&(from, to, chance)| chain.step[(to, from)] += chance);
        Some(chain)
    }
}

/// The payoffs of a situation are the first entries into the marked states, these two, and the costs.
const FORBIDDEN: usize = 2;
const REWARD: usize = 3;

struct DenseChain {
    start: DVector<f64>,
    /// `[to][from]`
    step: DMatrix<f64>,
    /// `[situation][payoff]`
    payoffs: Vec<Vec<f64>>,
}

impl DenseChain {
    /// The discounted number of visits to each situation.
    fn visits(&self, discount: f64, horizon: Option<usize>) -> DVector<f64> {
        let mut visits = self.start.clone();
        if let Some(horizon) = horizon {
            (1..horizon).for_each(|_| visits = &self.start + discount * (&self.step * &visits));
            return visits;
        }
        let (mut leap, mut weight) = (self.step.clone(), discount);
        for _ in 0..SQUARINGS {
            visits += weight * (&leap * &visits);
            weight *= weight;
            if weight < f64::EPSILON {
                break;
            }
            leap = &leap * &leap;
            // Squaring doubles the rounding of each sum.
            leap.column_iter_mut()
                .for_each(|mut column| column /= column.sum());
        }
        visits
    }
}

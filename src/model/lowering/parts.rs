//! The layers one by one, under their true discounts, for exact evaluation.

use super::layers::{Figure, Layers};
use crate::Result;
use crate::model::criterion::Accrual;
use crate::model::definition::{Cost, Model};
use crate::model::payoff::Payoff;

/// What one cost of an [`ExactPart`] adds up. Figures are numbered as in a result, with the objective first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PartTally {
    /// The total of a figure.
    Total(usize),
    /// Its long-run average.
    Average(usize),
    /// The steps in which it is infinite.
    Infinite(usize),
    /// The steps before the end.
    Steps,
}

/// One layer as a model of its own. Its discount may be 1 with no horizon, and its reward is 0.
#[derive(Debug)]
pub(crate) struct ExactPart {
    pub model: Model,
    /// `[cost of the part]`
    pub tallies: Vec<PartTally>,
}

impl ExactPart {
    /// The parts that together give every figure of `model`.
    pub fn all(model: &Model) -> Result<Vec<Self>> {
        let (ended, figures) = (model.ended_states(), Figure::all(model));
        let mut layers = Layers::new(model, &ended);
        let mut tallies: Vec<(usize, PartTally)> = Vec::new();
        for (index, &figure) in figures.iter().enumerate() {
            let tally = match figure.accrual() {
                Accrual::Total(_) => PartTally::Total(index),
                Accrual::Average => PartTally::Average(index),
            };
            tallies.push((layers.place(figure), tally));
        }
        // The model's own reward forbids actions even when it is not the objective.
        let forbidding = |index: usize| match index.checked_sub(1) {
            None => model.own_reward(),
            Some(cost) => &model.costs()[cost].payoff,
        };
        for index in (0..=model.costs().len()).filter(|&index| forbidding(index).has_infinite()) {
            tallies.push((layers.whole(), PartTally::Infinite(index)));
        }
        if model.must_end() {
            tallies.push((layers.whole(), PartTally::Steps));
        }
        let part = |(index, &layer)| {
            let alone = Layers {
                list: vec![layer],
                ..Layers::new(model, &ended)
            };
            let own = tallies.iter().filter(|tally| tally.0 == index);
            let tallies: Vec<PartTally> = own.map(|tally| tally.1).collect();
            let payoff = |tally: PartTally| {
                alone.payoff(|_, action, state| match tally {
                    PartTally::Total(figure) | PartTally::Average(figure) => {
                        alone.amount(figures[figure], 0, action, state)
                    }
                    PartTally::Infinite(figure) => {
                        f64::from(!ended[state] && forbidding(figure).is_infinite(action, state))
                    }
                    PartTally::Steps => f64::from(!ended[state]),
                })
            };
            let costs = tallies
                .iter()
                .map(|&tally| tracked(payoff(tally)))
                .collect();
            let model = alone.model(alone.top_discount(), alone.payoff(|_, _, _| 0.0), costs)?;
            Ok(Self { model, tallies })
        };
        layers.list.iter().enumerate().map(part).collect()
    }
}

fn tracked(payoff: Payoff) -> Cost {
    Cost {
        name: String::new(),
        budget: f64::INFINITY,
        discount: None,
        payoff,
    }
}

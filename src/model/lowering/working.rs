//! The plain model that a search works on.
//!
//! Where a figure has no discount and no horizon, the working model loses a tiny share of its probability
//! in each step, the *leak*, so that every policy has finite totals and gradients. An average is then the leak
//! times the total (Abel's mean). That only steers the search: what is reported is evaluated without it.

use super::exclusions::Exclusions;
use super::layers::{Figure, Layers};
use super::time_scales::{
    LARGE_MODEL, large_model_leak, lasting_pairs, undiscounted_length, usual_leak,
};
use crate::Result;
use crate::model::criterion::Accrual;
use crate::model::definition::{Cost, Model};
use crate::model::payoff::Payoff;
use crate::model::sense::Sense;

/// The penalty on a step that would otherwise be free for ever, as a share of a typical reward. It makes the
/// search hurry a little, which costs at most this share for each such step.
const STEP_PENALTY: f64 = 1e-4;
/// It is at least such that never ending loses this many sizes of the objective.
const ENDLESS_PENALTY: f64 = 100.0;
/// The leak where there is such a penalty, per step: never ending then loses over 10,000 typical rewards.
const PENALISED_LEAK: f64 = 1.0 / (1 << 27) as f64;
/// The penalty for an excluded pair, in sizes of the objective: enough to outweigh any gain at a belief of 1e-6.
const EXCLUDED_PENALTY: f64 = 1e6;

/// What the working discount stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Criterion {
    /// Itself: every figure has a discount below 1, or there is a horizon.
    Discounted,
    /// A discount of 1.
    Total,
    /// A discount of 1, with some figure a long-run average.
    Average,
}

/// A plain model that stands for any other. Its costs are the other's and then its chance constraints,
/// with a probability that must be reached negated. Those that cannot bind are 0.
#[derive(Clone, Debug)]
pub(crate) struct Working {
    pub model: Model,
    pub criterion: Criterion,
    /// Whether no policy is worth less or costs more on it than on the source, so that its bounds hold there.
    pub is_relaxation: bool,
    /// What the reward has been worsened by, where it would cost nothing never to end.
    pub step_penalty: Option<Payoff>,
    /// The pairs that carry a penalty, `[action][state of the source]`, and the layer in which they do.
    pub excluded: Option<(Exclusions, usize)>,
    /// `[figure]`: the order of magnitude of its true value.
    pub sizes: Vec<f64>,
    /// Whether some policy may go on for as long as the discount lets it.
    pub can_stall: bool,
    /// About the number of steps that matter.
    pub episode_length: f64,
}

impl Working {
    /// The working model of `source`. Its transitions, under a discount without the leak, are the true ones.
    pub fn new(source: &Model) -> Result<Self> {
        Self::build(source, false)
    }

    /// The same with only the undiscounted layers leaking, which often makes it a [relaxation](Self::is_relaxation).
    pub fn keeping_discounts(source: &Model) -> Result<Self> {
        Self::build(source, true)
    }

    fn build(source: &Model, keeps_discounts: bool) -> Result<Self> {
        let (ended, figures) = (source.ended_states(), Figure::all(source));
        let mut exclusions = Exclusions::of(source, &ended);
        if exclusions.is_hopeless {
            exclusions = Exclusions::without_limits(source, &ended);
        }
        let budgets: Vec<f64> = limits(source)
            .zip(&exclusions.limits)
            .map(|(budget, &excluded)| if excluded { f64::INFINITY } else { budget })
            .collect();
        let mut layers = Layers::new(source, &ended);
        let is_needed = |figure: usize| figure == 0 || budgets[figure - 1].is_finite();
        let places: Vec<Option<usize>> = (0..figures.len())
            .map(|figure| is_needed(figure).then(|| layers.place(figures[figure])))
            .collect();
        let excluded = exclusions.any().then(|| (exclusions, layers.whole()));

        let needed =
            || (0..figures.len()).filter_map(|figure| Some((figures[figure], places[figure]?)));
        let criterion = if source.horizon().is_some() || layers.top_discount() < 1.0 {
            Criterion::Discounted
        } else if needed().any(|(figure, _)| figure.accrual() == Accrual::Average) {
            Criterion::Average
        } else {
            Criterion::Total
        };
        let lasts = if criterion == Criterion::Discounted {
            Vec::new()
        } else {
            lasting_pairs(source, &ended)
        };
        let typical = Some(source.reward().typical(source.sense()))
            .filter(|&typical| typical > 0.0)
            .unwrap_or(1.0);
        let is_free = |action: usize, state: usize| {
            let gain = source.sense().sign() * source.reward().expected(action)[state];
            lasts[action][state]
                && (gain > -STEP_PENALTY * typical || source.reward().has_both_signs())
        };
        let needs_penalty = source.must_end()
            && (0..source.actions()).any(|a| (0..source.states()).any(|s| is_free(a, s)));
        let undiscounted_length = undiscounted_length(source, &ended);
        let can_stall =
            criterion == Criterion::Discounted || lasts.iter().any(|states| states.contains(&true));
        let is_large =
            source.states() > LARGE_MODEL && source.must_end() && can_stall && !needs_penalty;
        let leak = match criterion {
            Criterion::Discounted => 0.0,
            _ if is_large => large_model_leak(undiscounted_length),
            _ => {
                usual_leak(&layers, needed()).min(if needs_penalty { PENALISED_LEAK } else { 1.0 })
            }
        };
        layers.spared_leak = if keeps_discounts { leak } else { 0.0 };
        let length = |accrual: Accrual| match (source.horizon(), accrual.discount()) {
            (Some(steps), _) => steps as f64,
            (None, 1.0) => undiscounted_length,
            (None, discount) => 1.0 / (1.0 - discount),
        };
        let size = |(index, figure): (usize, &Figure)| {
            let sense = if index == 0 {
                source.sense()
            } else {
                Sense::Cost
            };
            match *figure {
                Figure::Entering(_) => 1.0,
                Figure::Paid(payoff, Accrual::Average) => payoff.typical(sense),
                Figure::Paid(payoff, accrual) => payoff.typical(sense) * length(accrual),
            }
        };
        let sizes: Vec<f64> = figures.iter().enumerate().map(size).collect();

        let copies = layers.list.len() as f64;
        let amount = |figure: usize, layer: usize, action: usize, state: usize| {
            let scale = if figures[figure].accrual() == Accrual::Average {
                leak
            } else {
                1.0
            };
            match places[figure] == Some(layer) {
                true => copies * scale * layers.amount(figures[figure], layer, action, state),
                false => 0.0,
            }
        };
        let unit = copies * if sizes[0] > 0.0 { sizes[0] } else { 1.0 };
        let each_step = (STEP_PENALTY * typical * copies).max(ENDLESS_PENALTY * leak * unit);
        let step_penalty = needs_penalty.then(|| {
            layers.payoff(|layer, a, s| {
                if layer == 0 && is_free(a, s) {
                    each_step
                } else {
                    0.0
                }
            })
        });
        let reward = layers.payoff(|layer, action, state| {
            let is_excluded = excluded
                .as_ref()
                .is_some_and(|(exclusions, own)| *own == layer && exclusions.pairs[action][state]);
            let endless = step_penalty.as_ref().map_or(0.0, |penalty| {
                penalty.expected(action)[layer * source.states() + state]
            });
            let penalty = endless
                + if is_excluded {
                    EXCLUDED_PENALTY * unit
                } else {
                    0.0
                };
            amount(0, layer, action, state) - source.sense().sign() * penalty
        });
        let first_chance = source.costs().len();
        let cost = |(index, (name, &budget)): (usize, (&str, &f64))| {
            let at_least = index
                .checked_sub(first_chance)
                .is_some_and(|chance| source.chance_constraints()[chance].at_least());
            let sign = if at_least { -1.0 } else { 1.0 };
            Cost {
                name: name.to_owned(),
                budget,
                discount: None,
                payoff: layers.payoff(|layer, action, state| {
                    sign * amount(1 + index, layer, action, state) + 0.0
                }),
            }
        };
        let costs: Vec<Cost> = source
            .limit_names()
            .zip(&budgets)
            .enumerate()
            .map(cost)
            .collect();
        // The leak takes something off a total, which is in a policy's favour if it is all loss.
        let is_favoured = |figure: usize| {
            let (payoff, sense) = figure
                .checked_sub(1)
                .map_or((&reward, source.sense()), |cost| {
                    (&costs[cost].payoff, Sense::Cost)
                });
            match figures[figure].accrual() {
                Accrual::Total(1.0) => payoff.range().iter().all(|&end| sense.sign() * end <= 0.0),
                Accrual::Total(discount) => keeps_discounts && discount < 1.0 - leak,
                Accrual::Average => false,
            }
        };
        let is_relaxation = criterion == Criterion::Discounted
            || (step_penalty.is_none()
                && (0..figures.len())
                    .filter(|&figure| is_needed(figure))
                    .all(is_favoured));
        Ok(Self {
            model: layers.model(layers.top_discount() - leak, reward, costs)?,
            criterion,
            is_relaxation,
            can_stall,
            step_penalty,
            excluded,
            episode_length: needed()
                .map(|(figure, _)| length(figure.accrual()))
                .fold(1.0, f64::max),
            sizes,
        })
    }
}

/// `[cost or chance constraint]`: its limit as a budget, which is infinite if it cannot bind.
fn limits(model: &Model) -> impl Iterator<Item = f64> {
    let chances = model.chance_constraints().iter().map(|chance| {
        match (chance.can_bind(), chance.at_least()) {
            (false, _) => f64::INFINITY,
            (true, false) => chance.limit(),
            (true, true) => -chance.limit(),
        }
    });
    model.costs().iter().map(|cost| cost.budget).chain(chances)
}

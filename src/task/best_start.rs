//! Choosing where a controller starts, for a policy graph that does not say.

use super::pairs::Pairs;
use crate::Result;
use crate::controller::{Controller, Evaluation, evaluate};
use crate::model::Model;

impl Controller {
    /// This controller, started at the node of the best value among those that are feasible, if any is. On a
    /// [plain](Model::is_plain) model each first observation gets its own best node.
    pub(crate) fn with_best_starts(self, model: &Model) -> Result<Self> {
        let best = |evaluations: Vec<Evaluation>| {
            let rank = |node: &usize| {
                (
                    evaluations[*node].is_feasible(model),
                    model.sense().sign() * evaluations[*node].value,
                )
            };
            let order = |a: &usize, b: &usize| {
                (rank(a).0.cmp(&rank(b).0)).then(rank(a).1.total_cmp(&rank(b).1))
            };
            vec![((0..evaluations.len()).rev().max_by(order).unwrap_or(0), 1.0)]
        };
        let starts = if model.is_plain() {
            let of_group = |states: &Vec<usize>| self.evaluate_every_node(model, states).map(best);
            model
                .start_groups()
                .iter()
                .map(of_group)
                .collect::<Result<_>>()?
        } else {
            let from = |node| evaluate(model, &self.clone().with_starts(vec![vec![(node, 1.0)]]));
            vec![best(
                (0..self.node_count()).map(from).collect::<Result<_>>()?,
            )]
        };
        Ok(self.with_starts(starts))
    }

    /// `[node]`: the figures from there, given that the model starts in one of `states`. One solve for each payoff gives all.
    fn evaluate_every_node(&self, model: &Model, states: &[usize]) -> Result<Vec<Evaluation>> {
        let chain = Pairs::from_every_node(model, self, states)?;
        let payoffs =
            std::iter::once(model.reward()).chain(model.costs().iter().map(|cost| &cost.payoff));
        let values = payoffs
            .map(|payoff| chain.values(payoff))
            .collect::<Result<Vec<_>>>()?;
        let weights = || states.iter().map(|&state| model.start()[state]);
        let of_node = |node: usize| {
            let mean = |values: &Vec<f64>| {
                let own = values[node * states.len()..].iter().zip(weights());
                own.map(|(value, weight)| value * weight).sum::<f64>() / weights().sum::<f64>()
            };
            let costs = values[1..]
                .iter()
                .map(mean)
                .map(|total| (total, total.abs()));
            Evaluation::new(model, mean(&values[0]), costs)
        };
        Ok((0..self.node_count()).map(of_node).collect())
    }
}

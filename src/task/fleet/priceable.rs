//! A price joins an objective and a cost into one reward only if both add up under the same discount.

use crate::Result;
use crate::error::ensure;
use crate::model::lowering::{Criterion, Working};
use crate::model::{Model, Objective};

/// `model` itself if its objective and its `shared` costs follow its discount. Otherwise its
/// [working model](Working), which has the same policies and figures provided that it needs no leak.
pub(super) fn under_one_discount(model: &Model, shared: &[usize]) -> Result<Model> {
    let has_own_discount = |cost: usize| {
        let own = model.costs()[cost].discount;
        own.is_some_and(|own| model.is_average() || own != model.discount())
    };
    let odd_objective = match model.objective() {
        Objective::Reach(_) => Some("a probability as the objective".to_owned()),
        Objective::Cost(cost) if has_own_discount(*cost) => {
            Some("an objective with a discount of its own".to_owned())
        }
        _ => None,
    };
    let odd_cost = shared.iter().find(|&&cost| has_own_discount(cost));
    let name = |cost: usize| &model.costs()[cost].name;
    let Some(oddity) = odd_objective.or_else(|| {
        odd_cost.map(|&cost| format!("a discount of its own for the shared cost `{}`", name(cost)))
    }) else {
        return Ok(model.clone());
    };
    // The working model leaves out a cost that has no budget.
    let unlimited = || {
        let costs = shared.iter().copied();
        costs.filter(|&cost| model.costs()[cost].budget == f64::INFINITY)
    };
    let with_budgets = |model: Model, budget: f64| {
        unlimited().try_fold(model, |model, cost| model.with_budget(name(cost), budget))
    };
    let working = Working::new(&with_budgets(model.clone(), f64::MAX)?)?;
    ensure!(
        working.criterion == Criterion::Discounted,
        "a fleet with {oddity} needs a --horizon, unless its objective and all its limits are totals \
         under discounts below 1"
    );
    with_budgets(working.model, f64::INFINITY)
}

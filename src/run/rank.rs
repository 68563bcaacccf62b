//! The order among policies.

/// How good a policy is: first by how far it is over the budgets, then by its objective.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rank {
    /// The sum of the excesses, each relative to a typical total of its cost; 0 if feasible.
    pub violation: f64,
    pub objective: f64,
}

impl Rank {
    pub const WORST: Self = Self {
        violation: f64::INFINITY,
        objective: f64::NEG_INFINITY,
    };

    /// What one cost adds to [`violation`](Self::violation): its excess in units of `scale`, or 0 if
    /// it is [within its budget](crate::model::within_budget).
    pub fn violation_of(total: f64, magnitude: f64, budget: f64, scale: f64) -> f64 {
        match crate::model::within_budget(total, budget, magnitude) {
            true => 0.0,
            false => ((total - budget) / scale).max(f64::MIN_POSITIVE),
        }
    }

    pub fn is_feasible(self) -> bool {
        self.violation == 0.0
    }

    /// The objective, if the budgets are kept.
    pub fn reached(self) -> Option<f64> {
        self.is_feasible().then_some(self.objective)
    }

    /// Whether this is closer to the budgets, or as close and better by more than `margin`.
    pub fn beats(self, other: Self, margin: f64) -> bool {
        if self.violation < other.violation * (1.0 - 1e-6) {
            return true;
        }
        self.violation <= other.violation && self.objective > other.objective + margin
    }
}

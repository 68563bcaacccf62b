//! The simplex method with generalised upper bounds (Dantzig and Van Slyke, 1967). One
//! *key* column of each member is eliminated, which leaves a basis with a row for each budget. The
//! answer is a vertex, so it has exact zeros, and at most one extra column for each budget. Every
//! test is relative to the terms that it sums, so a huge column does not blur the others.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};

use super::key_costs::KeyCosts;
use super::problem::{LEAST_GAIN, MasterSolution, RestrictedMaster};

/// Smaller pivots are rounding, in units of a budget's scale.
const LEAST_PIVOT: f64 = 1e-11;
/// Smaller shares of a lottery are rounding.
const LEAST_SHARE: f64 = 1e-14;
/// The columns among which an entering one is chosen: about as much work as the rest of a pivot.
const SECTION: usize = 128;
/// Pivots for each row before Bland's rule takes over, which is slow but cannot cycle.
const GREEDY_PIVOTS: usize = 20;
/// Pivots for each row before giving up.
const MOST_PIVOTS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum MasterVariable {
    Slack(usize),
    Excess(usize),
    Column(usize),
}

/// The state of the simplex method. Rows are in units of their budget's scale.
struct KeyedBasis<'a> {
    master: &'a RestrictedMaster<'a>,
    /// `[member]`
    keys: Vec<usize>,
    key_costs: KeyCosts,
    /// The other basic variables, one for each budget.
    basic: Vec<MasterVariable>,
    limits: DVector<f64>,
    /// Whether the excess is being minimised, and not yet the reward maximised.
    seeking_feasibility: bool,
}

impl RestrictedMaster<'_> {
    /// `None` if a member has no column, or rounding defeats the method.
    pub fn solve(&self) -> Option<MasterSolution> {
        let mut basis = KeyedBasis::cheapest(self)?;
        let (amounts, excess_duals) = basis.optimise()?;
        let is_feasible = self.is_within_budgets(&basis.shares(&amounts));
        for (variable, amount) in basis.basic.iter_mut().zip(&amounts) {
            if let MasterVariable::Excess(row) = *variable {
                basis.limits[row] += amount.max(0.0);
                *variable = MasterVariable::Slack(row);
            }
        }
        basis.seeking_feasibility = false;
        let (amounts, duals) = basis.optimise()?;
        let duals = if is_feasible { duals } else { excess_duals };
        let prices = duals.iter().zip(self.scales);
        let mut solution = MasterSolution {
            shares: basis.shares(&amounts),
            is_feasible,
            prices: prices.map(|(dual, scale)| dual.max(0.0) / scale).collect(),
            member_values: vec![f64::NEG_INFINITY; self.copies.len()],
        };
        for column in self.columns {
            let best = solution
                .worth(column)
                .max(solution.member_values[column.member]);
            solution.member_values[column.member] = best;
        }
        Some(solution)
    }
}

impl<'a> KeyedBasis<'a> {
    /// Each member runs its cheapest column.
    fn cheapest(master: &'a RestrictedMaster<'a>) -> Option<Self> {
        let mut keys: Vec<Option<(usize, f64)>> = vec![None; master.copies.len()];
        for (index, column) in master.columns.iter().enumerate() {
            let cost = master.scaled(index).sum();
            if keys[column.member].is_none_or(|key| cost < key.1) {
                keys[column.member] = Some((index, cost));
            }
        }
        let rows = master.limits.len();
        let mut basis = Self {
            master,
            keys: keys
                .iter()
                .map(|key| Some((*key)?.0))
                .collect::<Option<_>>()?,
            key_costs: KeyCosts::new(rows, keys.len()),
            basic: Vec::new(),
            limits: DVector::from_fn(rows, |row, _| master.limits[row] / master.scales[row]),
            seeking_feasibility: true,
        };
        (0..keys.len()).for_each(|member| basis.make_key(basis.keys[member]));
        let variable = |(row, &left): (usize, &f64)| match left < 0.0 {
            true => MasterVariable::Excess(row),
            false => MasterVariable::Slack(row),
        };
        basis.basic = basis
            .left_by_keys()
            .iter()
            .enumerate()
            .map(variable)
            .collect();
        Some(basis)
    }

    /// What is left of each budget when all copies run their key column.
    fn left_by_keys(&self) -> DVector<f64> {
        &self.limits - self.key_costs.total()
    }

    fn make_key(&mut self, column: usize) {
        let member = self.master.columns[column].member;
        self.keys[member] = column;
        let costs = self.master.scaled(column) * self.master.copies[member];
        self.key_costs.set(member, &costs);
    }

    fn member(&self, variable: MasterVariable) -> Option<usize> {
        match variable {
            MasterVariable::Column(column) => Some(self.master.columns[column].member),
            _ => None,
        }
    }

    /// A variable's coefficients in the rows, after the keys are eliminated.
    fn coefficients(&self, variable: MasterVariable) -> DVector<f64> {
        let unit = |row, sign| {
            DVector::from_fn(self.limits.len(), |i, _| if i == row { sign } else { 0.0 })
        };
        match variable {
            MasterVariable::Slack(row) => unit(row, 1.0),
            MasterVariable::Excess(row) => unit(row, -1.0),
            MasterVariable::Column(column) => {
                let key = self.keys[self.master.columns[column].member];
                self.master.scaled(column) - self.master.scaled(key)
            }
        }
    }

    /// What a unit of the variable gains at these duals; 0 if that is lost in rounding.
    fn gain(&self, variable: MasterVariable, duals: &DVector<f64>) -> f64 {
        let (gain, terms) = match variable {
            MasterVariable::Slack(row) => (-duals[row], duals.amax()),
            MasterVariable::Excess(row) if self.seeking_feasibility => (duals[row] - 1.0, 1.0),
            MasterVariable::Excess(_) => (0.0, 0.0),
            MasterVariable::Column(column) => {
                let RestrictedMaster {
                    columns, scales, ..
                } = self.master;
                let (own, key) = (
                    &columns[column],
                    &columns[self.keys[columns[column].member]],
                );
                let weight = if self.seeking_feasibility { 0.0 } else { 1.0 };
                let mut gain = weight * (own.reward - key.reward);
                let mut terms = weight * (own.reward.abs() + key.reward.abs());
                for (row, (dual, scale)) in duals.iter().zip(*scales).enumerate() {
                    gain -= dual * (own.costs[row] - key.costs[row]) / scale;
                    terms += dual.abs() * (own.costs[row].abs() + key.costs[row].abs()) / scale;
                }
                (gain, terms)
            }
        };
        if gain.abs() > LEAST_GAIN * terms {
            gain
        } else {
            0.0
        }
    }

    /// Pivots to an optimum. Returns the amounts of the basic variables, and the duals.
    fn optimise(&mut self) -> Option<(DVector<f64>, DVector<f64>)> {
        let (rows, mut section) = (self.limits.len(), 0);
        let (size, none) = (rows + self.keys.len(), DVector::zeros(rows));
        for pivot in 0..MOST_PIVOTS * size {
            let mut matrix = DMatrix::zeros(rows, rows);
            for (position, &variable) in self.basic.iter().enumerate() {
                matrix.set_column(position, &self.coefficients(variable));
            }
            let gains =
                DVector::from_fn(rows, |position, _| self.gain(self.basic[position], &none));
            let duals = solve_square(&matrix.transpose(), &gains)?;
            let amounts = solve_square(&matrix, &self.left_by_keys())?;
            if self.promote_largest(&amounts) {
                continue;
            }
            let entering = match pivot < GREEDY_PIVOTS * size {
                true => self.next_entering(&mut section, &duals),
                false => self.gaining(0..self.master.columns.len(), &duals).next(),
            };
            let Some((entering, _)) = entering else {
                return Some((amounts, duals));
            };
            self.enter(entering, &matrix, &amounts)?;
        }
        None
    }

    /// The slacks, excesses and `columns` that could enter the basis at these duals, each with its gain.
    fn gaining(
        &self,
        columns: Range<usize>,
        duals: &DVector<f64>,
    ) -> impl Iterator<Item = (MasterVariable, f64)> {
        let rows = self.limits.len();
        ((0..rows).map(MasterVariable::Slack))
            .chain((0..rows).map(MasterVariable::Excess))
            .chain(columns.map(MasterVariable::Column))
            .filter(|variable| !self.basic.contains(variable))
            .map(|variable| (variable, self.gain(variable, duals)))
            .filter(|candidate| candidate.1 > 0.0)
    }

    /// Partial pricing: the best of the next `section` of the columns that has any gain. Looking at them
    /// all for each pivot would take time quadratic in the members.
    fn next_entering(
        &self,
        section: &mut usize,
        duals: &DVector<f64>,
    ) -> Option<(MasterVariable, f64)> {
        let columns = self.master.columns.len();
        let sections = columns.div_ceil(SECTION);
        (0..sections).find_map(|_| {
            *section = (*section + 1) % sections;
            let first = *section * SECTION;
            self.gaining(first..columns.min(first + SECTION), duals)
                .max_by(|a, b| a.1.total_cmp(&b.1))
        })
    }

    /// The amount of a member's key, from those of the other basic variables and their `total`.
    fn key_amount(&self, member: usize, total: f64, amounts: &DVector<f64>) -> f64 {
        let own = self
            .basic
            .iter()
            .zip(amounts)
            .filter(|b| self.member(*b.0) == Some(member));
        total - own.map(|basic| basic.1).sum::<f64>()
    }

    /// Makes a column the key if it has far more than the key has, since all else is measured from
    /// the key. Tells whether it did.
    fn promote_largest(&mut self, amounts: &DVector<f64>) -> bool {
        for position in 0..self.basic.len() {
            if let MasterVariable::Column(column) = self.basic[position] {
                let member = self.master.columns[column].member;
                if amounts[position]
                    > 2.0
                        * self
                            .key_amount(member, self.master.copies[member], amounts)
                            .max(0.0)
                {
                    self.basic[position] = MasterVariable::Column(self.keys[member]);
                    self.make_key(column);
                    return true;
                }
            }
        }
        false
    }

    /// The ratio test, and the exchange that follows it.
    fn enter(
        &mut self,
        entering: MasterVariable,
        matrix: &DMatrix<f64>,
        amounts: &DVector<f64>,
    ) -> Option<()> {
        let rates = solve_square(matrix, &self.coefficients(entering))?;
        let falling = (0..self.basic.len())
            .filter(|&position| {
                rates[position] * matrix.column(position).amax().max(1.0) > LEAST_PIVOT
            })
            .map(|position| {
                (
                    amounts[position].max(0.0) / rates[position],
                    self.basic[position],
                )
            });
        let members = self
            .basic
            .iter()
            .chain([&entering])
            .filter_map(|&v| self.member(v));
        let falling_keys = members.filter_map(|member| {
            let rate = self.key_amount(
                member,
                f64::from(self.member(entering) == Some(member)),
                &rates,
            );
            let amount = self.key_amount(member, self.master.copies[member], amounts);
            (rate > LEAST_PIVOT).then(|| {
                (
                    amount.max(0.0) / rate,
                    MasterVariable::Column(self.keys[member]),
                )
            })
        });
        let first_empty = |a: &(f64, MasterVariable), b: &(f64, MasterVariable)| {
            a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))
        };
        let leaving = falling.chain(falling_keys).min_by(first_empty)?.1;
        if let Some(position) = self.basic.iter().position(|&variable| variable == leaving) {
            self.basic[position] = entering;
            return Some(());
        }
        // A key leaves, and another basic column of its member takes that role.
        let member = self.member(leaving)?;
        self.basic.push(entering);
        let heir = self
            .basic
            .iter()
            .position(|&v| self.member(v) == Some(member))?;
        if let MasterVariable::Column(column) = self.basic.swap_remove(heir) {
            self.make_key(column);
        }
        Some(())
    }

    fn shares(&self, amounts: &DVector<f64>) -> Vec<f64> {
        let mut shares = vec![0.0; self.master.columns.len()];
        self.keys.iter().for_each(|&key| shares[key] = 1.0);
        for (&variable, amount) in self.basic.iter().zip(amounts) {
            if let MasterVariable::Column(column) = variable {
                let member = self.master.columns[column].member;
                let share = amount / self.master.copies[member];
                if share > LEAST_SHARE {
                    shares[column] = share;
                    shares[self.keys[member]] -= share;
                }
            }
        }
        shares
    }
}

/// The x with `matrix` · x = `sides`, unless the matrix is singular.
fn solve_square(matrix: &DMatrix<f64>, sides: &DVector<f64>) -> Option<DVector<f64>> {
    match sides.is_empty() {
        true => Some(sides.clone()),
        false => matrix.clone().full_piv_lu().solve(sides),
    }
}

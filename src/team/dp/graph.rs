//! Enumerating the coordinator's common states and prescriptions, step by step.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::decision::{Decision, undominated};
use super::errors::{ErrorMeter, Errors};
use super::moves::{Compressions, Mover};
use super::size::{ProgramSize, VARIABLES, searched_prescriptions};
use super::state::{Domain, Gathering, HistoryGroup, ProgramState, payoff_table};
use crate::Result;
use crate::team::budgets::Budgets;
use crate::team::compression::{Memory, Merging};
use crate::team::dynamics::TeamDynamics;
use crate::team::fingerprint::{Fingerprint, fingerprint};
use crate::team::occupancy::TeamOccupancy;
use crate::team::prescription::{Prescription, Prescriptions, prescribed};
use crate::team::proof::{Subproblems, best_prescription};

/// A prescription, by its index in its domain unless there are too many to count.
#[derive(Clone, Debug)]
pub(super) enum Prescribed {
    Listed(usize),
    Best(Prescription),
}

/// The program, written out.
pub(super) struct ProgramGraph<'a> {
    pub mover: Mover<'a>,
    /// In the order of their steps.
    pub states: Vec<ProgramState>,
    /// In the order of their states, each with its prescription in `choices`.
    pub decisions: Vec<Decision>,
    pub choices: Vec<Prescribed>,
    pub errors: Option<Errors>,
}

struct GraphBuilder<'a> {
    compressions: Compressions<'a>,
    dynamics: &'a TeamDynamics,
    budgets: &'a Budgets,
    horizon: usize,
    mover: Mover<'a>,
    meter: ErrorMeter<'a>,
    games: Subproblems<'a>,
    size: ProgramSize,
    domains: FxHashMap<Vec<Vec<usize>>, Rc<Domain>>,
    prescriptions: usize,
    /// The common states of the next step, by their names.
    numbers: FxHashMap<Fingerprint, usize>,
    /// `[state]`: those that wait to be expanded.
    waiting: Vec<Option<Box<Gathering>>>,
    /// `[state]`
    states: Vec<Option<ProgramState>>,
    decisions: Vec<(Decision, Prescribed)>,
}

impl<'a> ProgramGraph<'a> {
    pub fn new(
        compressions: Compressions<'a>,
        dynamics: &'a TeamDynamics,
        budgets: &'a Budgets,
        horizon: usize,
        share: f64,
    ) -> Result<Self> {
        let mut builder = GraphBuilder {
            compressions,
            dynamics,
            budgets,
            horizon,
            mover: Mover::new(compressions, dynamics),
            meter: ErrorMeter::new(dynamics),
            games: Subproblems::new(dynamics, &|| false),
            size: ProgramSize::new(dynamics, compressions.common.merging(), horizon, share),
            domains: FxHashMap::default(),
            prescriptions: 0,
            numbers: FxHashMap::default(),
            waiting: Vec::new(),
            states: Vec::new(),
            decisions: Vec::new(),
        };
        let belief = TeamOccupancy::single(dynamics.agents(), &dynamics.start);
        let histories = if compressions.measures {
            belief.clone()
        } else {
            belief.emptied()
        };
        builder.arrive(
            0,
            &Memory::new(),
            HistoryGroup {
                belief,
                weight: 1.0,
                histories,
            },
        )?;
        let mut first = 0;
        for step in 0..horizon {
            builder.numbers.clear();
            let layer = first..builder.states.len();
            builder.rescale(layer.start);
            first = layer.end;
            layer
                .into_iter()
                .try_for_each(|number| builder.expand(step, number))?;
        }
        builder.decisions.sort_by_key(|decision| decision.0.from);
        let (decisions, choices) = builder.decisions.into_iter().unzip();
        Ok(Self {
            mover: builder.mover,
            states: builder.states.into_iter().flatten().collect(),
            decisions,
            choices,
            errors: compressions.measures.then_some(builder.meter.errors),
        })
    }
}

impl GraphBuilder<'_> {
    /// Files some histories under their common state, and returns its number. A state of the last
    /// step whose belief can no longer change is expanded at once, which spares its memory.
    fn arrive(&mut self, step: usize, memory: &Memory, mut member: HistoryGroup) -> Result<usize> {
        self.meter.private(&member.belief, &member.histories);
        let (last, exact) = (
            step + 1 == self.horizon,
            self.compressions.common.merging() != Merging::Any,
        );
        let number = *self
            .numbers
            .entry(fingerprint(memory))
            .or_insert(self.states.len());
        if number == self.states.len() {
            self.states.push(None);
            self.waiting
                .push(Some(Box::new(Gathering::new(memory.clone()))));
        }
        let Some(gathering) = &mut self.waiting[number] else {
            return Ok(number);
        };
        if last {
            member.histories = member.histories.emptied();
        }
        let sizes: Vec<usize> = member
            .belief
            .clone()
            .renumber()
            .iter()
            .map(Vec::len)
            .collect();
        let (before, entries) = (
            gathering.members.len(),
            member.belief.entries() + member.histories.entries(),
        );
        let stored = gathering.add(
            member,
            self.compressions.measures && !exact,
            &mut self.mover.sums,
        );
        if gathering.members.len() > before {
            self.foresee(step, &sizes, entries)?;
        }
        if last && exact {
            self.expand(step, number)?;
        } else {
            self.size.store(stored)?;
        }
        Ok(number)
    }

    /// Counts the work that a belief with so many private states and probabilities will take.
    fn foresee(&mut self, step: usize, sizes: &[usize], entries: usize) -> Result<()> {
        let dynamics = self.dynamics;
        let compared =
            self.compressions.measures && self.compressions.common.merging() == Merging::Any;
        let listed = step + 1 < self.horizon
            || !self.budgets.is_empty()
            || (compared && dynamics.signal.count() > 1);
        if listed {
            let own = dynamics.actions.sizes.iter().zip(sizes);
            self.size.list(
                step,
                own.map(|(&count, &size)| (count as f64).powi(size as i32))
                    .product(),
                entries,
            )
        } else {
            self.size
                .search(searched_prescriptions(&dynamics.actions, sizes))
        }
    }

    /// Keeps the weights of the states from `first` on from dwindling over the steps.
    fn rescale(&mut self, first: usize) {
        let weights = self.waiting[first..]
            .iter()
            .flatten()
            .flat_map(|state| &state.members);
        let total: f64 = weights.map(|member| member.weight).sum();
        for member in self.waiting[first..]
            .iter_mut()
            .flatten()
            .flat_map(|state| &mut state.members)
        {
            member.weight = (member.weight / total).max(1e-100);
        }
    }

    fn domain(&mut self, private: Vec<Vec<usize>>) -> Rc<Domain> {
        let entry = self.domains.entry(private).or_insert_with_key(|private| {
            let prescriptions =
                Prescriptions::new(&self.dynamics.actions, private.iter().map(Vec::len));
            let first = self.prescriptions;
            self.prescriptions = first.wrapping_add(prescriptions.count());
            Rc::new(Domain {
                private: private.clone(),
                prescriptions,
                first,
            })
        });
        entry.clone()
    }

    /// Lists the decisions of a common state whose histories have all arrived.
    fn expand(&mut self, step: usize, number: usize) -> Result<()> {
        let Some(gathering) = self.waiting[number].take() else {
            return Ok(());
        };
        let mut mean = gathering.mean(&mut self.mover.sums);
        let domain = self.domain(mean.renumber());
        let Gathering {
            memory,
            mut members,
            ..
        } = *gathering;
        if self.compressions.common.merging() == Merging::Any {
            // The members together may have more private states than any one of them.
            self.size.recount(
                members.len(),
                &domain,
                step + 1 < self.horizon || !self.budgets.is_empty(),
                self.dynamics,
            )?;
        }
        for member in &mut members {
            domain.localise(&mut member.belief);
            domain.localise(&mut member.histories);
        }
        if members.len() > 1 {
            members.iter().try_for_each(|member| {
                self.meter
                    .common(&mut self.games, &domain, &member.belief, &mean)
            })?;
        }
        let mut state = ProgramState {
            step,
            domain,
            memory,
            mean,
        };
        self.list_decisions(number, &state, &members)?;
        if step + 1 == self.horizon {
            (state.memory, state.mean) = Default::default();
        }
        self.states[number] = Some(state);
        Ok(())
    }

    /// Turns the prescriptions that an optimum may need into decisions.
    fn list_decisions(
        &mut self,
        from: usize,
        state: &ProgramState,
        members: &[HistoryGroup],
    ) -> Result<()> {
        let (dynamics, last) = (self.dynamics, state.step + 1 == self.horizon);
        let payoffs = 0..dynamics.payoffs.len();
        let tables: Vec<_> = payoffs
            .map(|payoff| payoff_table(dynamics, &state.mean, payoff))
            .collect();
        let discount = dynamics.discount.powi(state.step as i32);
        let totals = |prescription: &Prescription| {
            let rows = state.mean.rows().enumerate();
            let cells = rows.map(|(index, row)| {
                index * dynamics.actions.total
                    + prescribed(&dynamics.actions, prescription, row.labels)
            });
            tables
                .iter()
                .map(|table| discount * cells.clone().map(|cell| table[cell]).sum::<f64>())
                .collect()
        };
        if last && self.budgets.is_empty() {
            let best = best_prescription(
                &mut self.games,
                &state.mean,
                &state.domain.prescriptions.sizes,
                tables[0].clone(),
            )?
            .0;
            let decision = Decision {
                from,
                totals: totals(&best),
                to: Vec::new(),
            };
            self.decisions.push((decision, Prescribed::Best(best)));
            return Ok(());
        }
        let mut listed = Vec::new();
        for (index, prescription) in state.domain.prescriptions.iter().enumerate() {
            let to = if last {
                Vec::new()
            } else {
                self.follow(state, members, index, &prescription)?
            };
            listed.push((
                Decision {
                    from,
                    totals: totals(&prescription),
                    to,
                },
                index,
            ));
        }
        let kept = undominated(listed, self.budgets).into_iter();
        self.decisions
            .extend(kept.map(|(decision, index)| (decision, Prescribed::Listed(index))));
        if !self.budgets.is_empty() {
            VARIABLES.check(self.decisions.len())?;
        }
        Ok(())
    }

    /// Sends the members on under one prescription. Returns the next common states, in the order
    /// of their signals, with their probabilities.
    fn follow(
        &mut self,
        state: &ProgramState,
        members: &[HistoryGroup],
        index: usize,
        prescription: &Prescription,
    ) -> Result<Vec<(usize, f64)>> {
        let successors = self.mover.successors(state, index)?;
        let mut to = vec![None; successors.len()];
        for member in members {
            let advanced =
                self.mover
                    .advance(member, prescription, &successors, members.len() == 1);
            for ((to, successor), next) in to.iter_mut().zip(&successors).zip(advanced) {
                let Some(mut next) = next else { continue };
                next.weight = (next.weight / state.domain.prescriptions.count() as f64).max(1e-200);
                *to = Some((
                    self.arrive(state.step + 1, &successor.memory, next)?,
                    successor.probability,
                ));
            }
        }
        Ok(to.into_iter().flatten().collect())
    }
}

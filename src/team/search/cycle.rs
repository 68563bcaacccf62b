//! Plans without an end: a prefix of layers, and a cycle of layers that repeats for ever.

use std::sync::Arc;

use super::plan::{Layer, Plan, Stage, Values, worth};
use super::planner::Planner;
use crate::numeric::linear::{Gmres, PATIENCE};
use crate::numeric::simd::{LANES, Pack, flat, flat_mut};

const RESIDUAL: f64 = 1e-13;

impl Planner<'_> {
    /// Solves for the values of a cycle. A backward pass around it is an affine map of the first
    /// layer's values, which are its fixed point. Values that the layer holds are the first guess.
    pub fn evaluate_cycle(&mut self, cycle: &mut [Layer]) -> Option<()> {
        let Some(mut entry) = cycle.first().cloned() else {
            return Some(());
        };
        let states = self.dynamics.states;
        let size: usize = entry.iter().map(|stage| stage.shape().total * states).sum();
        let mut unknowns = vec![Pack::ZERO; size.div_ceil(LANES)];
        let read = |layer: &[Stage], unknowns: &mut [Pack]| {
            let values = layer.iter().flat_map(|stage| &stage.values.table);
            flat_mut(unknowns)
                .iter_mut()
                .zip(values)
                .for_each(|(x, value)| *x = *value);
        };
        let mut go_round = |unknowns: &[Pack], cycle: &mut [Layer], reward: bool| {
            let mut rest = flat(unknowns);
            for stage in &mut entry {
                let shape = stage.shape();
                let (table, later) = rest.split_at(shape.total * states);
                (stage.values, rest) = (
                    Arc::new(Values {
                        shape,
                        table: table.to_vec(),
                    }),
                    later,
                );
            }
            for step in (0..cycle.len()).rev() {
                let (earlier, later) = cycle.split_at_mut(step + 1);
                let next = later.first().unwrap_or(&entry);
                for stage in &mut earlier[step] {
                    stage.values = Arc::new(self.values(stage, next, reward));
                }
            }
            !(self.stopped)()
        };
        read(&cycle[0], &mut unknowns);
        let mut running = true;
        Gmres::default().solve(&mut unknowns, RESIDUAL, 4 * PATIENCE, |unknowns, reward| {
            running = running && go_round(unknowns, cycle, reward);
            match running {
                true => read(&cycle[0], unknowns),
                // The zero map ends the solve at once.
                false => unknowns.fill(Pack::ZERO),
            }
        });
        (running && go_round(&unknowns, cycle, true)).then_some(())
    }

    /// The plan that follows `plan` until step `start`, and then repeats its next `period` layers.
    pub fn folded(&mut self, plan: &mut Plan, start: usize, period: usize) -> Option<Plan> {
        self.refresh_values(plan, start)?;
        self.refresh_occupancies(plan, start + period - 1);
        let mut layers = plan.layers[..start + period].to_vec();
        for stage in &mut layers[start + period - 1] {
            stage.unlink();
            self.link(stage, &plan.layers[start], true);
        }
        self.evaluate_cycle(&mut layers[start..])?;
        let gain = worth(&layers[start]) - worth(&plan.layers[start]);
        Some(Plan {
            layers,
            cycle: Some(start),
            value: plan.value + self.dynamics.discount.powi(start as i32) * gain,
            valued_from: start,
            occupied_to: start - 1,
        })
    }
}

impl Plan {
    /// Lengthens the prefix to `steps` layers with copies of the cycle, which changes no behaviour.
    pub(super) fn unroll(&mut self, steps: usize) {
        let Some(start) = self.cycle else { return };
        for step in start..steps {
            self.layers.push(self.layers[step].clone());
        }
        self.cycle = Some(start.max(steps));
    }
}

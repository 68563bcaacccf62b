//! Plans without an end: a prefix of layers, and a cycle of layers that repeats for ever.

use std::sync::Arc;

use super::fixed::optimise_layer;
use super::forward::refresh_occupancies;
use super::link::choose_links;
use super::plan::{NodeClasses, PlanLayer, Stage, StageValues, TeamPlan, worth};
use super::values::{merge_alike, refresh_values, stage_values};
use super::workspace::PlanWorkspace;
use crate::numeric::linear::{Gmres, PATIENCE};
use crate::numeric::simd::{LANES, Pack, flat, flat_mut};

const RESIDUAL: f64 = 1e-13;

/// Brings the values of a cycle up to date.
pub(super) fn evaluate_cycle(workspace: &mut PlanWorkspace, cycle: &mut [PlanLayer]) -> Option<()> {
    if workspace.memory.is_none() || cycle.is_empty() {
        return solve_cycle(workspace, cycle);
    }
    // Moore's algorithm: classes of nodes split until a pass around the cycle changes none.
    let (mut merged, mut classes) = (
        vec![PlanLayer::new(); cycle.len()],
        vec![Vec::new(); cycle.len()],
    );
    loop {
        let before = classes[0].clone();
        for step in (0..cycle.len()).rev() {
            let next: Vec<&NodeClasses> = classes[(step + 1) % cycle.len()].iter().collect();
            let stages = cycle[step]
                .iter()
                .map(|stage| merge_alike(workspace, stage, &next));
            (merged[step], classes[step]) = stages.collect::<Option<_>>()?;
        }
        if classes[0] == before {
            break;
        }
    }
    solve_cycle(workspace, &mut merged)?;
    let solved = merged
        .into_iter()
        .flatten()
        .zip(classes.into_iter().flatten());
    for (stage, (merged, classes)) in cycle.iter_mut().flatten().zip(solved) {
        stage.values = Arc::new(StageValues {
            classes,
            ..Arc::unwrap_or_clone(merged.values)
        });
    }
    Some(())
}

/// Solves for the values of a cycle. A backward pass around it is an affine map of the first
/// layer's values, which are its fixed point. Values that the layer holds are the first guess.
fn solve_cycle(workspace: &mut PlanWorkspace, cycle: &mut [PlanLayer]) -> Option<()> {
    let Some(mut entry) = cycle.first().cloned() else {
        return Some(());
    };
    let states = workspace.dynamics.states;
    let size: usize = entry.iter().map(|stage| stage.shape().total * states).sum();
    let mut unknowns = vec![Pack::ZERO; size.div_ceil(LANES)];
    let read = |layer: &[Stage], unknowns: &mut [Pack]| {
        let values = layer.iter().flat_map(|stage| &stage.values.table);
        flat_mut(unknowns)
            .iter_mut()
            .zip(values)
            .for_each(|(x, value)| *x = *value);
    };
    let mut go_round = |unknowns: &[Pack], cycle: &mut [PlanLayer], reward: bool| {
        let mut rest = flat(unknowns);
        for stage in &mut entry {
            let shape = stage.shape();
            let (table, later) = rest.split_at(shape.total * states);
            (stage.values, rest) = (
                Arc::new(StageValues {
                    shape,
                    table: table.to_vec(),
                    classes: Vec::new(),
                }),
                later,
            );
        }
        for step in (0..cycle.len()).rev() {
            let (earlier, later) = cycle.split_at_mut(step + 1);
            let next = later.first().unwrap_or(&entry);
            for stage in &mut earlier[step] {
                stage.values = Arc::new(stage_values(workspace, stage, next, reward));
            }
        }
        !(workspace.stopped)()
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
pub(super) fn folded_plan(
    workspace: &mut PlanWorkspace,
    plan: &mut TeamPlan,
    start: usize,
    period: usize,
) -> Option<TeamPlan> {
    refresh_values(workspace, plan, start)?;
    refresh_occupancies(workspace, plan, start + period - 1);
    let mut layers = plan.layers[..start + period].to_vec();
    let (last, first) = (&mut layers[start + period - 1], &plan.layers[start]);
    last.iter_mut().for_each(Stage::unlink);
    match workspace.memory {
        None => last
            .iter_mut()
            .for_each(|stage| choose_links(workspace, stage, first, true)),
        Some(memory) => optimise_layer(workspace, memory, last, first, true, usize::MAX),
    }
    evaluate_cycle(workspace, &mut layers[start..])?;
    let gain = worth(&layers[start]) - worth(&plan.layers[start]);
    Some(TeamPlan {
        layers,
        cycle: Some(start),
        value: plan.value + workspace.dynamics.discount.powi(start as i32) * gain,
        valued_from: start,
        occupied_to: start - 1,
    })
}

/// Recomputes all that a plan holds besides its rules.
pub(super) fn refresh_plan(workspace: &mut PlanWorkspace, plan: &mut TeamPlan) -> Option<()> {
    let prefix = plan.prefix();
    evaluate_cycle(workspace, &mut plan.layers[prefix..])?;
    plan.valued_from = prefix;
    refresh_occupancies(workspace, plan, prefix);
    refresh_values(workspace, plan, 0)?;
    plan.value = worth(&plan.layers[0]);
    Some(())
}

//! Rewards that only many exact moves lead to.

use approx::assert_relative_eq;
use pga_pomdp::model::{ALL, Model, ModelBuilder, Steps};
use pga_pomdp::search::{Options, Report, Status, Stop, solve};

const FORWARD: usize = 0;
const BACK: usize = 1;

fn default_solve(model: &Model) -> Report {
    let report = solve(model, &Options::default()).unwrap().report;
    assert_eq!((report.status, report.stop), (Status::Feasible, Stop::Gap));
    report
}

fn starting_in(states: usize, starts: &[usize]) -> Vec<f64> {
    let share = |state| f64::from(starts.contains(&state)) / starts.len() as f64;
    (0..states).map(share).collect()
}

/// A step forward stays where it is with probability `slip`. The last cell pays 1 for ever, and waiting in
/// the first a trickle. Either every cell is `seen`, or only the last.
fn corridor(cells: usize, slip: f64, discount: f64, seen: bool) -> Model {
    let mut builder = ModelBuilder::new(cells + 1, 2, if seen { cells + 1 } else { 2 }).unwrap();
    builder
        .discount(discount)
        .start(starting_in(cells + 1, &[0]));
    for cell in 0..cells {
        builder.transition(FORWARD, cell, cell, slip).transition(
            FORWARD,
            cell,
            cell + 1,
            1.0 - slip,
        );
        builder.transition(BACK, cell, cell.saturating_sub(1), 1.0);
        builder.observation(ALL, cell, if seen { cell } else { 0 }, 1.0);
    }
    builder.transition(ALL, cells, cells, 1.0).observation(
        ALL,
        cells,
        if seen { cells } else { 1 },
        1.0,
    );
    builder
        .reward(Steps::new(BACK, 0), 0.001)
        .reward(Steps::new(ALL, cells), 1.0);
    builder
        .budget("steps", f64::INFINITY)
        .cost("steps", Steps::new(FORWARD, ALL), 1.0);
    builder.cost("steps", Steps::new(FORWARD, cells), 0.0);
    builder.build().unwrap()
}

/// The discount that is left on arriving after so many `cells`.
fn on_arrival(cells: usize, slip: f64, discount: f64) -> f64 {
    ((1.0 - slip) * discount / (1.0 - slip * discount)).powi(cells as i32)
}

#[test]
fn a_long_corridor_is_walked_with_a_few_nodes() {
    for (cells, slip, seen) in [(700, 0.0, false), (400, 0.3, false), (900, 0.5, true)] {
        let report = default_solve(&corridor(cells, slip, 0.999, seen));
        assert_relative_eq!(
            report.value,
            1000.0 * on_arrival(cells, slip, 0.999),
            max_relative = 1e-5
        );
        assert!(
            report.nodes <= 3,
            "{} nodes for {cells} cells",
            report.nodes
        );
    }
}

#[test]
fn a_budget_on_a_seen_corridor_is_spent_on_a_lottery() {
    let left = on_arrival(300, 0.2, 0.999);
    let whole_way = 1000.0 * (1.0 - left);
    let model = corridor(300, 0.2, 0.999, true)
        .with_budget("steps", whole_way / 4.0)
        .unwrap();
    let lottery = 0.25 * 1000.0 * left + 0.75 * 1.0;
    assert!(default_solve(&model).value >= lottery * (1.0 - 1e-5));
}

/// Heaven and hell: the clue is `behind` cells behind the start, and the two doors `ahead` cells ahead of it.
fn clue(behind: usize, ahead: usize) -> Model {
    let cells = behind + ahead + 1;
    let end = 2 * cells;
    let mut builder = ModelBuilder::new(end + 1, 4, 3).unwrap();
    builder
        .discount(0.99)
        .start(starting_in(end + 1, &[behind, cells + behind]));
    for (side, cell) in (0..2).flat_map(|side| (0..cells).map(move |cell| (side, cell))) {
        let (state, is_last) = (side * cells + cell, cell + 1 == cells);
        builder.transition(FORWARD, state, state + usize::from(!is_last), 1.0);
        builder.transition(BACK, state, state - usize::from(cell > 0), 1.0);
        builder.observation(ALL, state, if cell == 0 { side } else { 2 }, 1.0);
        for door in 0..2 {
            builder.transition(2 + door, state, if is_last { end } else { state }, 1.0);
            if is_last {
                builder.reward(
                    Steps::new(2 + door, state),
                    if door == side { 1.0 } else { -1.0 },
                );
            }
        }
    }
    builder
        .transition(ALL, end, end, 1.0)
        .observation(ALL, end, 2, 1.0);
    builder.build().unwrap()
}

#[test]
fn a_clue_that_lies_the_other_way_is_fetched() {
    for (behind, ahead) in [(3, 3), (12, 5), (25, 60)] {
        let steps = (2 * behind + ahead) as i32;
        let report = default_solve(&clue(behind, ahead));
        assert_relative_eq!(report.value, 0.99_f64.powi(steps), max_relative = 1e-5);
    }
}

#[test]
fn a_long_horizon_heeds_its_end() {
    // Waiting earns 1 a step, and selling 500 once; nothing is seen.
    let mut builder = ModelBuilder::new(2, 2, 1).unwrap();
    builder
        .horizon(600)
        .start(vec![1.0, 0.0])
        .observation(ALL, ALL, 0, 1.0);
    builder
        .transition(0, 0, 0, 1.0)
        .transition(1, 0, 1, 1.0)
        .transition(ALL, 1, 1, 1.0);
    builder
        .reward(Steps::new(0, 0), 1.0)
        .reward(Steps::new(1, 0), 500.0);
    assert_relative_eq!(
        default_solve(&builder.build().unwrap()).value,
        1099.0,
        max_relative = 1e-9
    );
}

/// Laps of a ring whose place is never seen. In each place one action leaves the lap with probability 0.2,
/// and the other never does, so only a controller that counts gets through quickly. Each step costs 1.
fn laps(count: usize, right: &[usize]) -> Model {
    let (places, end) = (right.len(), count * right.len());
    let mut builder = ModelBuilder::new(end + 1, 2, 2).unwrap();
    builder.discount(1.0).start(starting_in(end + 1, &[0]));
    for state in 0..end {
        let (first, place) = (state - state % places, state % places);
        let next = first + 1 + place % (places - 1);
        builder.transition(right[place], state, next, 0.8);
        builder.transition(right[place], state, first + places, 0.2);
        builder.transition(1 - right[place], state, next, 1.0);
        builder.observation(ALL, state, usize::from(place == 0), 1.0);
        builder.reward(Steps::new(ALL, state), -1.0);
    }
    builder
        .transition(ALL, end, end, 1.0)
        .observation(ALL, end, 1, 1.0);
    builder.build().unwrap()
}

#[test]
fn a_hidden_counter_is_followed_through_hundreds_of_laps() {
    let report = default_solve(&laps(300, &[0, 1, 1, 0, 1, 0, 0, 0, 1]));
    assert_relative_eq!(report.value, -1500.0, max_relative = 1e-5);
    assert!(report.nodes <= 9, "{} nodes", report.nodes);
}

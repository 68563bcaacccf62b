//! What we write means the same to the programs that read it.

use approx::assert_abs_diff_eq;
use pga_pomdp::format::{model_to_string, resolved_path};
use pga_pomdp::model::{Model, Steps, row};
use pga_pomdp::render::sweep_csv;
use pga_pomdp::search::{Options, solve};

use crate::suite::support::{TEAM, TIGER, edit, parse};

#[test]
fn a_whole_number_beyond_32_bits_has_a_point() {
    let text = edit(TIGER, "* -1\n", "* -3e9\n") + "C: listens : open-left : * : * : * 2147483647";
    let written = model_to_string(&parse(text)).unwrap();
    assert!(
        written.contains(" -3000000000.0\n") && written.contains(" 2147483647\n"),
        "{written}"
    );
}

/// `[state]`: the reward of `action` as the MADP toolbox reads it. An entry that names a next state or
/// an observation is added to the expectation, and any other replaces it.
fn reward_when_added(model: &Model, action: usize) -> Vec<f64> {
    let mut reward = vec![0.0; model.states()];
    for (steps, value) in model.reward().entries() {
        let covers =
            |select: pga_pomdp::model::Select, index| select.index().is_none_or(|own| own == index);
        for state in (0..model.states())
            .filter(|&state| covers(steps.action, action) && covers(steps.state, state))
        {
            if steps == Steps::new(steps.action, steps.state) {
                reward[state] = value;
                continue;
            }
            for (next, p) in
                row(model.transition(action), state).filter(|cell| covers(steps.next, cell.0))
            {
                let seen = row(model.observation(action), next)
                    .filter(|cell| covers(steps.observation, cell.0));
                reward[state] += p * seen.map(|cell| cell.1).sum::<f64>() * value;
            }
        }
    }
    reward
}

#[test]
fn a_teams_rewards_are_written_without_overlaps() {
    let model = parse(format!(
        "{TEAM}R: * : * : * : * : -1\nR: * : * : T : * : 10\nR: 1 : * : * : 0 : 3"
    ));
    assert_ne!(reward_when_added(&model, 0), model.reward().expected(0));
    let written = parse(model_to_string(&model).unwrap());
    for action in 0..model.actions() {
        let expected = model.reward().expected(action);
        assert_abs_diff_eq!(
            reward_when_added(&written, action)[..],
            expected,
            epsilon = 1e-12
        );
        assert_abs_diff_eq!(written.reward().expected(action), expected, epsilon = 1e-12);
    }
}

#[test]
fn no_way_of_splitting_a_table_starts_a_cell_with_a_formula() {
    for name in ["x;=1+1;", "x; \"@y", "x\t-1", "x,=1"] {
        let model = parse(TIGER)
            .with_horizon(1)
            .unwrap()
            .with_cost(name, 1.0, [])
            .unwrap();
        let table = sweep_csv(0, &[solve(&model, &Options::default()).unwrap().report]).unwrap();
        for delimiter in *b",;\t " {
            let mut reader = csv::ReaderBuilder::new()
                .delimiter(delimiter)
                .from_reader(table.as_bytes());
            for cell in reader.headers().unwrap() {
                assert!(
                    !cell
                        .trim_start_matches([' ', '"'])
                        .starts_with(['=', '+', '-', '@']),
                    "{table}"
                );
            }
        }
    }
}

#[cfg(unix)]
#[test]
fn paths_to_one_file_are_equal_before_it_exists() {
    let folder = tempfile::tempdir().unwrap();
    let inside = |name: &str| folder.path().join(name);
    std::fs::create_dir(inside("real")).unwrap();
    std::os::unix::fs::symlink("real", inside("alias")).unwrap();
    std::os::unix::fs::symlink("alias/new", inside("link")).unwrap();
    for other in ["alias/new", "real/../real/./new", "link"] {
        assert_eq!(
            resolved_path(inside(other)),
            resolved_path(inside("real/new"))
        );
    }
    assert_ne!(
        resolved_path(inside("new")),
        resolved_path(inside("real/new"))
    );
}

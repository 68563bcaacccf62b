//! Tables and pictures that a person can follow.

use pga_pomdp::controller::{Choice, Controller, Node};
use pga_pomdp::format::PolicyFile;
use pga_pomdp::model::Model;
use pga_pomdp::render::{
    Export, ExportFormat, ExportOptions, convergence_svg, export, export_with,
};
use pga_pomdp::task::Policy;

use crate::suite::support::{TEAM, TEAM_POLICY, TIGER, parse};

/// An illness comes unseen, a test may find it, and a treatment cures it. Death ends all.
const CLINIC: &str = "horizon: 12 states: well ill dead actions: wait test treat observations: nothing clear found died
start: well
T: * 0.9 0.09 0.01  0 0.8 0.2  0 0 1   T: treat : ill 0.9 0 0.1
O: * 1 0 0 0  1 0 0 0  0 0 0 1   O: test 0 0.9 0.1 0  0 0.2 0.8 0  0 0 0 1
R: * : well : * : * 1";

fn exported(
    model: &Model,
    starts: Vec<(usize, f64)>,
    nodes: Vec<Node>,
    format: ExportFormat,
) -> Export {
    let policy = Policy::Single(Controller::new(vec![starts], nodes).unwrap());
    let options = ExportOptions {
        first_step: model.horizon().map(|_| 50),
        ..ExportOptions::default()
    };
    export_with(model, &policy, format, &options).unwrap()
}

/// Nodes 0 to 11 are the steps: a test at 4, and waiting otherwise. Node 12 treats, and 13 follows a death.
fn screening(format: ExportFormat) -> String {
    let step = |step: usize| match step {
        4 => Node::deterministic(1, [0, 5, 12, 13]),
        _ => Node::deterministic(0, [(step + 1).min(11), 0, 0, 13]),
    };
    let nodes = (0..12).map(step).chain([
        Node::deterministic(2, [6, 0, 0, 13]),
        Node::deterministic(2, [13; 4]),
    ]);
    exported(
        &parse(CLINIC),
        vec![(0, 0.25), (1, 0.75)],
        nodes.collect(),
        format,
    )
    .text
}

#[test]
fn a_table_states_its_lottery_first_and_joins_runs() {
    let table = screening(ExportFormat::Table);
    let lines: Vec<&str> = table.lines().filter(|line| !line.is_empty()).collect();
    assert_eq!(
        lines[1],
        "Start with a lottery, drawn once: go to rule 1 (probability 0.25) or 2 (probability 0.75)."
    );
    assert!(
        lines[2].contains("The steps run from 50 to 61.")
            && lines[3].ends_with("once you see died."),
        "{table}"
    );
    assert_eq!(
        lines[6],
        "| 1 | 50 | wait 4 steps, then test | clear → 3; found → 4 |"
    );
    assert_eq!(
        lines[7],
        "| 2 | 50 | wait 3 steps, then test | clear → 3; found → 4 |"
    );
    assert!(
        lines[9].starts_with("| 4 | 54+ | treat, then wait"),
        "{table}"
    );
}

#[test]
fn pictures_join_runs_and_stop_where_an_episode_ends() {
    for format in [ExportFormat::Svg, ExportFormat::Dot] {
        let picture = screening(format);
        for shown in [
            "start: a lottery",
            "1: wait 3 steps",
            "then test",
            "step 50",
        ] {
            assert!(picture.contains(shown), "no `{shown}` in {picture}");
        }
        assert!(
            !picture.contains("13:") && !picture.contains("died"),
            "{picture}"
        );
    }
}

#[test]
fn drawn_actions_and_cycles_have_rules() {
    let choice = |action, probability, next: usize| Choice {
        action,
        probability,
        next: vec![vec![(next, 1.0)]; 2],
    };
    let drawn = Node {
        choices: vec![choice(0, 0.99999, 0), choice(1, 0.00001, 1)],
    };
    let nodes = vec![
        drawn,
        Node::deterministic(0, [2, 2]),
        Node::deterministic(0, [3, 3]),
        Node::deterministic(2, [2, 2]),
    ];
    let table = exported(&parse(TIGER), vec![(0, 1.0)], nodes, ExportFormat::Table).text;
    let rules = "| 1 | listen with probability 0.99999 | 1 |\n|  | or open-left with probability 0.00001 | 2 |\n\
                 | 2 | listen | 3 |\n| 3 | listen, then open-right | 3 |\n";
    assert!(table.ends_with(rules), "{table}");
}

#[test]
fn names_cannot_leave_their_cell() {
    let model = parse(
        TIGER
            .replace("open-left", "a|b\\|<i>*`[x](y)_")
            .replace("listen", "tune_in"),
    );
    let nodes = vec![
        Node::deterministic(0, [1, 0]),
        Node::deterministic(1, [0, 1]),
    ];
    let table = exported(&model, vec![(0, 1.0)], nodes, ExportFormat::Table).text;
    assert!(
        table.contains("| tune_in |") && !table.contains(['<', '*', '`', '[', '\\']),
        "{table}"
    );
    assert!(
        table
            .lines()
            .filter(|line| line.starts_with('|'))
            .all(|line| line.matches('|').count() == 4)
    );
}

#[test]
fn a_team_draws_one_lottery_and_has_a_table_for_each_agent() {
    let model = parse(TEAM);
    let policy = PolicyFile::parse(TEAM_POLICY)
        .unwrap()
        .policy(&model)
        .unwrap();
    let table = export(&model, &policy, ExportFormat::Table).unwrap().text;
    let places = [
        "one lottery for the whole team",
        "## Agent pilot",
        "## Agent mate",
    ]
    .map(|part| table.find(part).unwrap());
    assert!(places.is_sorted(), "{table}");
}

#[test]
fn a_huge_controller_is_drawn_in_part_and_listed_whole() {
    let names: String = (0..2000)
        .map(|seen| format!(" a-long-name-of-a-reading-{seen}"))
        .collect();
    // With many states the chain is too large to follow exactly, and is sampled.
    for states in [1, 4000] {
        let model = parse(format!(
            "discount: 0.9 states: {states} actions: 1 observations:{names} T: * identity O: * : * : 0 0.5 O: * : * : 1 0.5 O: * : 0 uniform R: * : * : * : * 1"
        ));
        let node = |node: usize| {
            Node::deterministic(
                0,
                (0..2000).map(|seen| (2 * node + usize::from(seen == 0)) % 301),
            )
        };
        let draw = |format| exported(&model, vec![(0, 1.0)], (0..301).map(node).collect(), format);
        let svg = draw(ExportFormat::Svg);
        let width: f64 = svg.text.split('"').nth(3).unwrap().parse().unwrap();
        assert!(
            width < 1050.0 && svg.warnings[0].contains("36 most used of 301"),
            "{width} {:?}",
            svg.warnings
        );
        assert_eq!(svg.warnings[0].contains("about"), states > 1);
        if states == 1 {
            assert!(
                draw(ExportFormat::Dot)
                    .text
                    .lines()
                    .all(|line| line.len() < 400)
            );
            assert_eq!(
                draw(ExportFormat::Table)
                    .text
                    .matches("*anything else*")
                    .count(),
                301
            );
        }
    }
}

#[test]
fn the_chart_of_a_run_that_found_nothing_says_so() {
    let chart = convergence_svg(&[], 1.5).unwrap();
    assert!(
        chart.contains("No policy within the budgets was found in 1.5 s") && !chart.contains("gap")
    );
}

//! The exported C is compiled strictly, and run against the model. These tests need a compiler named `cc`.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use pga_pomdp::controller::{Choice, Controller, Node};
use pga_pomdp::format::PolicyFile;
use pga_pomdp::model::{Model, row};
use pga_pomdp::render::{ExportFormat, ExportOptions, export_with};
use pga_pomdp::task::{Policy, Task};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::suite::support::{FACTORED, TEAM, TEAM_POLICY, TIGER, edit, parse};

fn source(model: &Model, policy: &Policy, agent: usize) -> String {
    let options = ExportOptions {
        name: Some(format!("a{agent}")),
        agent: Some(agent),
        first_step: None,
    };
    export_with(model, policy, ExportFormat::C, &options)
        .unwrap()
        .text
}

/// What the function `main` prints, after the `sources`, which must compile alone without a warning.
fn run(sources: &[String], main: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("program");
    let compile = |text: &str, options: &[&str]| {
        let mut command = Command::new("cc");
        command
            .args(["-std=c99", "-Wall", "-Wextra", "-Werror", "-xc", "-"])
            .args(options)
            .arg("-o")
            .arg(&program);
        let mut compiler = command
            .stdin(Stdio::piped())
            .spawn()
            .expect("a C compiler named cc");
        compiler
            .stdin
            .take()
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
        assert!(compiler.wait().unwrap().success(), "{text}");
    };
    compile(&sources.concat(), &["-ffreestanding", "-pedantic", "-c"]);
    compile(
        &format!(
            "{}#include <stdio.h>\n#include <stdlib.h>\n{main}",
            sources.concat()
        ),
        &[],
    );
    String::from_utf8(Command::new(&program).output().unwrap().stdout).unwrap()
}

/// A C program that prints the mean and the variance of the value over so many `episodes`.
fn simulator(model: &Model, agents: usize, episodes: usize) -> String {
    let (states, actions, observations) = (model.states(), model.actions(), model.observations());
    let list = |values: Vec<f64>| format!("{values:?}").replace('[', "{").replace(']', "}");
    let dense = |matrix: fn(&Model, usize) -> &nalgebra_sparse::CsrMatrix<f64>, width: usize| {
        let mut cells = vec![0.0; actions * states * width];
        for index in 0..actions * states {
            row(matrix(model, index / states), index % states)
                .for_each(|(column, p)| cells[index * width + column] = p);
        }
        list(cells)
    };
    let mut firsts = vec![0.0; states];
    for (index, first) in model.first_observations().iter().enumerate() {
        first
            .states
            .iter()
            .for_each(|&state| firsts[state] = index as f64);
    }
    let [mut reset, mut act, mut observe] = [const { String::new() }; 3];
    for (i, agent) in model.agents().iter().enumerate().take(agents) {
        _ = match model.first_observations() {
            [] => write!(reset, "a{i} c{i}; a{i}_reset(&c{i}, e);"),
            _ => write!(reset, "a{i} c{i}; a{i}_reset_seeing(&c{i}, e, (int)F[s]);"),
        };
        _ = write!(
            act,
            "a = a * {} + a{i}_act(&c{i}); if (sizeof c{i} > 64) abort();",
            agent.actions.len()
        );
        observe = format!(
            "a{i}_observe(&c{i}, o % {0}); o /= {0}; {observe}",
            agent.observations.len()
        );
    }
    format!(
        "const double T[] = {}, O[] = {}, R[] = {}, S[] = {}, F[] = {};
         static int pick(const double *p, int n) {{
             double u = rand() / (RAND_MAX + 1.0); int i = 0;
             while (i < n - 1 && (u -= p[i]) >= 0) i++;
             return i;
         }}
         int main(void) {{
             double sum = 0, squares = 0;
             for (int e = 0; e < {episodes}; e++) {{
                 int s = pick(S, {states}); double total = 0, weight = 1; {reset}
                 for (int t = 0; t < {}; t++) {{
                     int a = 0, o; {act}
                     total += weight * R[a * {states} + s]; weight *= {};
                     s = pick(T + (a * {states} + s) * {states}, {states});
                     o = pick(O + (a * {states} + s) * {observations}, {observations}); {observe}
                 }}
                 if (a0_act(&c0) != -1) abort();
                 sum += total / {episodes}; squares += total * total / {episodes};
             }}
             return printf(\"%.9f %.9f\", sum, squares - sum * sum) < 0;
         }}",
        dense(Model::transition, states),
        dense(Model::observation, observations),
        list(
            (0..actions)
                .flat_map(|action| model.reward().expected(action).to_vec())
                .collect()
        ),
        list(model.start().to_vec()),
        list(firsts),
        model.horizon().unwrap(),
        model.discount(),
    )
}

/// Six nodes that draw their starts, their actions and their edges.
fn random_controller(model: &Model, rng: &mut ChaCha8Rng) -> Policy {
    let mut lottery = |count: usize| {
        let (first, p) = (rng.random_range(0..count), rng.random_range(0.05..0.95));
        if rng.random_bool(0.3) {
            vec![(first, 1.0)]
        } else {
            vec![(first, p), ((first + 1) % count, 1.0 - p)]
        }
    };
    let mut nodes = Vec::new();
    for _ in 0..6 {
        let actions = lottery(model.actions());
        let choice = |(action, probability)| Choice {
            action,
            probability,
            next: (0..model.observations()).map(|_| lottery(6)).collect(),
        };
        nodes.push(Node {
            choices: actions.into_iter().map(choice).collect(),
        });
    }
    let starts = (0..model.first_observations().len().max(1)).map(|_| lottery(6));
    Controller::new(starts.collect(), nodes).unwrap().into()
}

#[test]
fn compiled_policies_earn_their_exact_value() {
    const EPISODES: usize = 200_000;
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let hostile = edit(TIGER, "left right", "*/x/*??/ \"$ \\\"");
    let singles =
        [parse(hostile), parse(FACTORED)].map(|model| (random_controller(&model, rng), model, 1));
    let team = (
        PolicyFile::parse(TEAM_POLICY)
            .unwrap()
            .policy(&parse(TEAM))
            .unwrap(),
        parse(TEAM),
        2,
    );
    for (policy, model, agents) in singles.into_iter().chain([team]) {
        let (model, policy) = (model.with_horizon(4).unwrap(), policy.with_horizon(Some(4)));
        let sources: Vec<String> = (0..agents)
            .map(|agent| source(&model, &policy, agent))
            .collect();
        let printed = run(&sources, &simulator(&model, agents, EPISODES));
        let figures: Vec<f64> = printed
            .split(' ')
            .map(|word| word.parse().unwrap())
            .collect();
        let exact = Task::new(model).evaluate(&policy).unwrap().value;
        assert!(
            (figures[0] - exact).abs() < 4.0 * (figures[1] / EPISODES as f64).sqrt(),
            "{printed}, not {exact}"
        );
    }
}

#[test]
fn every_layout_of_a_table_gives_the_same_edges() {
    let model =
        parse("discount: 0.9 states: 1 actions: 300 observations: 200 T: * identity O: * uniform");
    type Edges = fn(usize, usize) -> usize;
    let layouts: [(Edges, usize); 5] = [
        (
            |node, seen| (node * seen + node + seen * seen) % 300,
            400_000,
        ),
        (
            |node, seen| (node + if (seen * 7 + node) % 97 == 0 { seen } else { 1 }) % 300,
            20_000,
        ),
        (|node, seen| (node + 1 + seen % 2) % 300, 10_000),
        (|_, seen| seen, 3_000),
        (|_, _| 0, 3_000),
    ];
    for (next, most_letters) in layouts {
        let nodes =
            (0..300).map(|node| Node::deterministic(node, (0..200).map(|seen| next(node, seen))));
        let policy = Controller::new(vec![vec![(0, 1.0)]], nodes.collect())
            .unwrap()
            .into();
        let text = source(&model, &policy, 0);
        assert!(text.len() < most_letters, "{} letters", text.len());
        let main = "int main(void) { a0 c; uint32_t u = 1; a0_reset(&c, 0);
            for (int t = 0; t < 50000; t++) { u = u * 1664525u + 1013904223u; a0_observe(&c, (u >> 16) % 200); printf(\"%u %d\\n\", (u >> 16) % 200, a0_act(&c)); }
            a0_observe(&c, 200); return printf(\"0 %d\", a0_act(&c)) < 0; }";
        let (printed, mut node) = (run(&[text], main), 0);
        for line in printed.lines().take(50_000) {
            let (seen, action) = line.split_once(' ').unwrap();
            node = next(node, seen.parse().unwrap());
            assert_eq!(action, node.to_string());
        }
        assert!(printed.ends_with("\n0 -1"));
    }
}

#[test]
fn options_that_do_not_fit_are_refused() {
    let model = parse(TEAM);
    let policy = PolicyFile::parse(TEAM_POLICY)
        .unwrap()
        .policy(&model)
        .unwrap();
    for (format, name, agent, expected) in [
        (ExportFormat::C, None, None, "give --agent, from 0 to 1"),
        (ExportFormat::C, None, Some(2), "give --agent, from 0 to 1"),
        (
            ExportFormat::C,
            Some("x;y"),
            Some(0),
            "--name must be a letter",
        ),
        (
            ExportFormat::C,
            Some("switch"),
            Some(0),
            "has a meaning in C",
        ),
        (ExportFormat::Svg, None, Some(0), "are for --to c"),
    ] {
        let options = ExportOptions {
            name: name.map(str::to_owned),
            agent,
            first_step: None,
        };
        let error = export_with(&model, &policy, format, &options)
            .unwrap_err()
            .to_string();
        assert!(error.contains(expected), "{error}");
    }
}

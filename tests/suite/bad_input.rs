//! Bad input gets its place and cause, and never a panic.

use pga_pomdp::format::{ModelOptions, PolicyFile, model_to_string, parse_model};
use pga_pomdp::task::Task;
use pga_pomdp::team::Program;
use pga_pomdp::team::compression::Belief;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use super::round_trip::assert_read_back;
use super::support::{
    FACTORED, POLICY, TEAM, TEAM_POLICY, TIGER, TIGER_GRAPH, assert_refused, edit, parse,
};

#[test]
fn mistakes_in_a_pomdp_name_their_line_and_cause() {
    for (from, to, expected) in [
        (
            "R: listen",
            "R: lisen",
            "line 20: unknown action `lisen`; the nearest is `listen`",
        ),
        (
            "R: listen",
            "R: Listen",
            "unknown action `Listen`; the nearest is `listen`",
        ),
        (
            "R: listen",
            "R: 3",
            "unknown action `3`; they are numbered from 0 to 2",
        ),
        (
            "0.15 0.85",
            "0.15 0.8",
            "line 17: the observation probabilities of action `listen` into state `tiger-right` sum to 0.95",
        ),
        (
            "0.15 0.85",
            "0.15",
            "line 15: the entry needs 4 numbers, but has 3",
        ),
        ("0.15 0.85", "0.15 0.85 0", "line 17: `0` is one too many"),
        (
            "0.15 0.85",
            "0,15 0,85",
            "line 17: `0,15` is not a number: write decimals with a point",
        ),
        (
            "0.15 0.85",
            "-0.15 1.15",
            "line 17: -0.15 is not a probability",
        ),
        ("* -1\n", "* NaN\n", "line 20: `NaN` is not a finite number"),
        ("* -1\n", "* 1e999\n", "not a finite number"),
        (
            "* -1\n",
            "*\n",
            "line 20: the entry needs 1 number, but has 0",
        ),
        (
            ": * : * : * -1\n",
            ": * -1\n",
            "line 20: the entry needs 4 numbers, but has 1",
        ),
        ("R: listen", "R listen", "line 20: a colon must follow `R`"),
        (
            "start: uniform",
            "start: 0 0",
            "line 9: the start probabilities sum to 0, not 1",
        ),
        (
            "start: uniform",
            "start: 0.5",
            "line 9: the start has 1 probabilities for 2 states",
        ),
        (
            "start: uniform",
            "start exclude: 0 1",
            "line 9: the start leaves no state",
        ),
        (
            "T: * uniform",
            "",
            "transition probabilities of action `open-left` from state `tiger-left` are missing",
        ),
        (
            "C: listens",
            "C: listen",
            "line 26: unknown cost `listen`; the nearest is `listens`",
        ),
        (
            "budget: listens 12",
            "",
            "line 26: unknown cost `listens`; a cost is declared by its budget",
        ),
        (
            "budget: listens 12",
            "budget: listens",
            "line 25: `budget:` needs the name of a cost and a number",
        ),
        (
            "listens 12",
            "listens 12 budget: listens 3",
            "the cost `listens` is declared twice",
        ),
        (
            "discount: 0.95",
            "discount: 1.5",
            "line 4: the discount must be from 0 to 1",
        ),
        (
            "discount: 0.95",
            "discont: 0.95",
            "line 4: unknown statement `discont`; the nearest is `discount`",
        ),
        (
            "discount: 0.95",
            "discount: 0.95\ndiscount: 0.9",
            "line 5: `discount:` was already given on line 4",
        ),
        (
            "discount: 0.95",
            "horizon: 0",
            "line 4: the horizon must be at least 1",
        ),
        (
            "values: reward",
            "values: gain",
            "line 5: `values:` is `reward` or `cost`",
        ),
        ("observations: left right", "", "`observations:` is missing"),
        (
            "observations: left right",
            "observations: left left",
            "line 8: the observation `left` is listed twice",
        ),
    ] {
        assert_refused(edit(TIGER, from, to), expected);
        assert_refused(edit(TIGER, from, to).replace('\n', "\r\n"), expected);
    }
    assert_refused("", "there is no model here");
    assert_refused(b"states: caf\xe9 bar", "not valid UTF-8");
    assert_refused(
        "states: 1 2 actions: 1 observations: 1 T: 0 : 0 : 1 1",
        "unknown state `0`",
    );
}

#[test]
fn mistakes_in_a_dpomdp_name_their_line_and_cause() {
    for (from, to, expected) in [
        (
            "hold R turn\n",
            "",
            "line 8: `actions:` needs one line for each of the 2 agents, but has 1",
        ),
        (
            "T: hold *",
            "T: hold",
            "line 16: expected one action for each of the 2 agents, found `hold`",
        ),
        ("T: 5", "T: 6", "line 20: unknown joint action `6`"),
        (
            "* loud",
            "* lout",
            "line 39: unknown observation `lout`; the nearest is `loud`",
        ),
        (
            "0.125 0.875",
            "0.125 0.8",
            "line 19: the transition probabilities of action `R 1` from state `T` sum to 0.925",
        ),
        (
            "T :\n0.125 0.875",
            "T : 0 1",
            "line 18: this could be one entry or a whole row",
        ),
        (
            "3 3 3 3 3 3\n",
            "",
            "line 35: the entry needs 12 numbers, but has 6",
        ),
    ] {
        assert_refused(edit(TEAM, from, to), expected);
    }
}

#[test]
fn mistakes_in_a_pomdpx_name_their_line_and_cause() {
    for (from, to, expected) in [
        (
            "type=\"TBL\"",
            "type=\"DD\"",
            "line 17: parameters of type `DD` are not supported",
        ),
        (
            "go hall open lab",
            "go hall opne lab",
            "line 39: unknown value of door0 `opne`; the nearest is `open`",
        ),
        (
            "go hall open lab",
            "go hall lab",
            "line 39: the instance needs 4 values",
        ),
        (
            "0.25 0.75 1 0",
            "0.25 0.75 1",
            "line 18: the table needs 4 numbers",
        ),
        (
            "<ProbTable>0.5<",
            "<ProbTable>0.4<",
            "line 27: the probabilities of `door1` given room1 = lab, door0 = open sum to 0.8",
        ),
        (
            "act door1",
            "act door0",
            "line 45: `door0` is not supported here",
        ),
        (
            "act room0 door0",
            "act room0 door1",
            "depend on each other in a cycle",
        ),
        (
            "<Discount>0.9</Discount>",
            "<Discont/>",
            "line 5: in <pomdpx>: unknown element `Discont`",
        ),
        (
            "</Variable>",
            "</Variables>",
            "line 13: the XML is malformed",
        ),
        (
            "</pomdpx>",
            "",
            "line 3: the file ends inside this <pomdpx>",
        ),
    ] {
        assert_refused(edit(FACTORED, from, to), expected);
    }
}

#[test]
fn input_past_a_limit_is_refused_before_it_is_expanded() {
    assert_refused(
        "states: 1000000000000 actions: 1 observations: 1",
        "too many states: 1000000000000, where the limit is",
    );
    assert_refused(
        "states: 2000000 actions: 1 observations: 1 T: * uniform",
        "too many nonzero probabilities",
    );
    assert_refused(
        "states: 100000 actions: 1 observations: 1 T: * reset",
        "too many nonzero probabilities",
    );
    assert_refused(
        "states: 1000000 actions: 1000 observations: 1",
        "too many state-action pairs",
    );
    assert_refused(
        format!("horizon: 1000000000000\n{TIGER}"),
        "too many steps in the horizon",
    );
    assert_refused(
        format!(
            "agents: 40 states: 1 actions:\n{0}observations:\n{0}",
            "9\n".repeat(40)
        ),
        "too many actions",
    );
    assert_refused("<a>".repeat(100_000), "too many nested XML elements");
    assert_refused(
        edit(FACTORED, "<NumValues>2", "<NumValues>1000000000000"),
        "too many observations",
    );
}

#[test]
fn options_that_do_not_fit_the_model_are_refused() {
    let error = |text: &str, options| parse_model(text, &options).unwrap_err().to_string();
    let below = || ModelOptions {
        cost_below: Some(0.0),
        ..ModelOptions::default()
    };
    assert!(error(TIGER, below()).contains("give --budget low-reward=VALUE"));
    assert!(error(TEAM, below()).contains("`values: cost`"));
    let typo = ModelOptions {
        budgets: vec![("listen".to_owned(), 1.0)],
        ..ModelOptions::default()
    };
    assert_eq!(
        error(TIGER, typo),
        "unknown cost `listen`; the nearest is `listens`"
    );
    let model_as_costs = ModelOptions {
        costs: Some("problems/tiger.cpomdp".into()),
        ..ModelOptions::default()
    };
    assert!(
        error(TIGER, model_as_costs)
            .starts_with("problems/tiger.cpomdp:4: a costs file holds only")
    );
    let undiscounted = parse(edit(TIGER, "discount: 0.95", ""))
        .check_solvable()
        .unwrap_err();
    assert!(
        undiscounted
            .to_string()
            .contains("no discount and no horizon")
    );
}

/// `text` with a few words or separators dropped, repeated, swapped or replaced.
fn mutate(text: &str, rng: &mut ChaCha8Rng) -> String {
    const WORDS: [&str; 12] = [
        "*",
        "-",
        ":",
        "\n",
        "\"",
        "0",
        "1",
        "-1",
        "1e400",
        "99999999999999999999",
        "uniform",
        "identity",
    ];
    let separator = |c: char| c.is_whitespace() || ":<>[],".contains(c);
    let mut pieces: Vec<&str> = text
        .split_inclusive(separator)
        .flat_map(|piece| <[&str; 2]>::from(piece.split_at(piece.len() - 1)))
        .collect();
    for _ in 0..rng.random_range(1..4) {
        let (here, there) = (
            rng.random_range(0..pieces.len()),
            rng.random_range(0..pieces.len()),
        );
        match rng.random_range(0..4) {
            0 => pieces[here] = "",
            1 => pieces[here] = pieces[there],
            2 => pieces.swap(here, there),
            _ => pieces[here] = WORDS[there % WORDS.len()],
        }
    }
    pieces.concat()
}

#[test]
fn a_mutated_model_is_refused_or_reads_back_the_same() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    for sample in [TIGER, TEAM, FACTORED, include_str!("../data/door.drn")] {
        let mut accepted = 0;
        for _ in 0..3000 {
            if let Ok(model) = parse_model(mutate(sample, rng), &ModelOptions::default())
                && let Ok(text) = model_to_string(&model)
            {
                assert_read_back(&model, &text);
                accepted += 1;
            }
        }
        assert!(
            (10..2500).contains(&accepted),
            "{accepted} mutants were accepted"
        );
    }
}

#[test]
fn a_mutated_policy_is_refused_or_can_run() {
    let (model, rng) = (parse(TIGER), &mut ChaCha8Rng::seed_from_u64(0));
    for _ in 0..5000 {
        if let Ok(policy) =
            PolicyFile::parse(mutate(POLICY, rng)).and_then(|file| file.policy(&model))
        {
            let controller = policy.controller().unwrap().clone();
            let mut runner = pga_pomdp::controller::Runner::new(controller.with_horizon(None), 0);
            for step in 0..5 {
                assert!(runner.act().unwrap() < model.actions());
                runner.observe(step % 2).unwrap();
            }
        }
    }
}

#[test]
fn a_mutated_team_policy_or_graph_is_refused_or_has_a_value() {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    for (model, sample) in [(TEAM, TEAM_POLICY), (TIGER, TIGER_GRAPH)] {
        let (task, mut accepted) = (Task::new(parse(model)), 0);
        for _ in 0..2000 {
            let file = PolicyFile::parse(mutate(sample, rng));
            let policy = file.and_then(|file| file.policy(task.model()));
            if let Ok(evaluation) = policy.and_then(|policy| task.evaluate(&policy)) {
                assert!(evaluation.value.is_finite());
                accepted += 1;
            }
        }
        assert!(accepted > 10, "{accepted} mutants were accepted");
    }
}

#[test]
fn mutated_automata_are_refused_or_can_be_planned_with() {
    let (model, rng) = (
        parse(include_str!("../../problems/forgetting.dpomdp")),
        &mut ChaCha8Rng::seed_from_u64(0),
    );
    let mut accepted = 0;
    for _ in 0..2000 {
        let file = PolicyFile::parse(mutate(include_str!("../data/automata-v1.json"), rng));
        if let Ok(automata) = file.and_then(|file| file.automata(&model)) {
            let value = Program::new(&automata, &Belief)
                .solve(&model)
                .unwrap()
                .report
                .value;
            assert!((0.0..=1.0).contains(&value), "{value}");
            accepted += 1;
        }
    }
    assert!(accepted > 10, "only {accepted} were accepted");
}

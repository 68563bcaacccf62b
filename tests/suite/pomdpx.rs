//! Flattening POMDPX.

use approx::assert_abs_diff_eq;
use pga_pomdp::format::{ModelOptions, read_model};
use pga_pomdp::model::row;

use super::support::{FACTORED, assert_same_model, edit, parse, shared_folder};

#[test]
fn variables_flatten_with_the_last_one_fastest() {
    let model = parse(FACTORED);
    assert_eq!(
        model.state_names().to_vec(),
        ["hall_open", "hall_shut", "lab_open", "lab_shut"]
    );
    assert_eq!(model.start(), [0.125, 0.375, 0.5, 0.0]);
    assert_eq!(
        row(model.transition(1), 0).collect::<Vec<_>>(),
        [(2, 0.5), (3, 0.5)]
    );
    assert_eq!(row(model.transition(1), 1).collect::<Vec<_>>(), [(1, 1.0)]);
}

#[test]
fn fully_observed_variables_join_every_observation() {
    let model = parse(FACTORED);
    assert_eq!(
        model.agents()[0].observations.to_vec(),
        ["hall_o0", "hall_o1", "lab_o0", "lab_o1"]
    );
    assert_eq!(
        row(model.observation(0), 2).collect::<Vec<_>>(),
        [(2, 0.25), (3, 0.75)]
    );
    let firsts: Vec<_> = model
        .first_observations()
        .iter()
        .map(|first| (&*first.name, &*first.states))
        .collect();
    assert_eq!(firsts, [("hall", &[0, 1][..]), ("lab", &[2])]);
}

#[test]
fn reward_functions_add_up_and_may_depend_on_the_outcome() {
    let model = parse(FACTORED);
    assert_eq!(model.reward().expected(1), [2.0, -1.0, 2.0, 2.0]);
    assert_eq!(model.reward().realised(1, 0, 2, 3), 7.0);
}

#[test]
fn the_declared_encoding_is_followed() {
    let clean = FACTORED.replace("hall", "entrée");
    let latin: Vec<u8> = edit(&clean, "UTF-8", "ISO-8859-1")
        .chars()
        .map(|letter| letter as u8)
        .collect();
    let utf16: Vec<u8> = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_be_bytes)
        .collect();
    for bytes in [
        latin,
        utf16,
        clean
            .replace('é', "&#233;")
            .replace('\n', "\r\n")
            .into_bytes(),
    ] {
        assert_same_model(&parse(bytes), &parse(&clean));
    }
}

#[test]
#[ignore = "needs PGA_SHARED"]
fn public_models_equal_their_flat_namesakes() {
    let shared = shared_folder();
    let read = |name: String| {
        read_model(shared.join("models").join(name), &ModelOptions::default()).unwrap()
    };
    for (factored, flat) in [
        ("Tiger", "tiger.95"),
        ("Hallway", "hallway"),
        ("Hallway2", "hallway2"),
    ] {
        let (a, b) = (
            read(format!("pomdpx/{factored}.pomdpx")),
            read(format!("pomdp/{flat}.pomdp")),
        );
        assert_abs_diff_eq!(a.start(), b.start(), epsilon = 1e-9);
        for action in 0..b.actions() {
            assert_eq!(
                a.transition(action).pattern(),
                b.transition(action).pattern()
            );
            assert_abs_diff_eq!(
                a.transition(action).values(),
                b.transition(action).values(),
                epsilon = 1e-9
            );
            assert_abs_diff_eq!(
                a.observation(action).values(),
                b.observation(action).values(),
                epsilon = 1e-9
            );
            assert_abs_diff_eq!(
                a.reward().expected(action),
                b.reward().expected(action),
                epsilon = 1e-6
            );
        }
    }
}

#[test]
fn several_counted_variables_keep_their_own_sizes() {
    let variables = r#"<Variable>
        <ActionVar vname="arm"><NumValues>3</NumValues></ActionVar>
        <ActionVar vname="leg"><NumValues>2</NumValues></ActionVar>"#;
    let model = parse(edit(FACTORED, "<Variable>", variables));
    assert_eq!(
        (model.actions(), model.action_name(11)),
        (12, "a2_a1_go".to_owned())
    );
}

/// So many switches that flip at random, with a reward function on these `parents`.
fn switches(count: usize, parents: &str) -> String {
    let each = |text: &str| -> String {
        (0..count)
            .map(|i| text.replace('#', &i.to_string()))
            .collect()
    };
    let table = |numbers: &str| {
        format!("<Parameter><Entry><Instance>- -</Instance>{numbers}</Entry></Parameter>")
    };
    format!(
        "<pomdpx><Variable>{}<ActionVar vname='a'><NumValues>3</NumValues></ActionVar><RewardVar vname='r'/></Variable>
         <StateTransitionFunction>{}</StateTransitionFunction>
         <RewardFunction><Func><Var>r</Var><Parent>{parents}</Parent>{}</Func></RewardFunction></pomdpx>",
        each("<StateVar vnamePrev='x#' vnameCurr='y#'><NumValues>2</NumValues></StateVar>"),
        each(&format!("<CondProb><Var>y#</Var><Parent>x#</Parent>{}</CondProb>", table("<ProbTable>0.75 0.25 0.25 0.75</ProbTable>"))),
        table("<ValueTable>1 2 3 4</ValueTable>"),
    )
}

#[test]
fn a_reward_on_the_next_state_has_an_entry_for_each_state_and_not_each_transition() {
    let model = parse(switches(6, "y0 y1"));
    assert_eq!(model.reward().entries().count(), 64);
    assert_abs_diff_eq!(model.reward().expected(2)[0], 1.75, epsilon = 1e-12);
    assert_eq!(model.reward().realised(1, 0, 63, 0), 4.0);
    let both = parse(switches(3, "x0 y1"));
    assert_abs_diff_eq!(both.reward().expected(2)[4], 3.25, epsilon = 1e-12);
}

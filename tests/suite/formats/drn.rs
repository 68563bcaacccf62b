//! Storm's explicit format.

use pga_pomdp::format::{ModelOptions, model_to_string, read_model};
use pga_pomdp::model::row;

use crate::suite::support::{assert_refused, assert_same_model, edit, parse, shared_folder};

pub const DOOR: &str = include_str!("../../data/door.drn");

#[test]
fn labels_become_actions_and_reward_models_costs() {
    let model = parse(DOOR);
    assert_eq!(
        model.agents()[0].actions.to_vec(),
        ["look", "left", "right", "left'", "__NOLABEL__"]
    );
    assert_eq!(
        row(model.transition(3), 2).collect::<Vec<_>>(),
        [(2, 0.75), (4, 0.25)]
    );
    assert_eq!(row(model.observation(0), 3).collect::<Vec<_>>(), [(2, 1.0)]);
    let allowed: Vec<usize> = (0..5)
        .filter(|&action| !model.is_forbidden(action, 2))
        .collect();
    assert_eq!(allowed, [1, 3]);
    let costs: Vec<_> = model
        .costs()
        .iter()
        .map(|cost| (&*cost.name, cost.budget))
        .collect();
    assert_eq!(costs, [("steps", f64::INFINITY), ("looks", f64::INFINITY)]);
    assert_eq!(
        model.costs()[0].payoff.expected(1),
        [1.0, 1.0, 1.5, 1.0, 0.0, 0.0]
    );
    assert_eq!(
        (model.stated_discount(), &model.start()[..3]),
        (Some(1.0), &[0.5, 0.5, 0.0][..])
    );
    assert_eq!(model.first_observations()[0].states, [0, 1]);
    assert_eq!(
        (&*model.labels()[1].name, &model.labels()[1].states[..]),
        ("key seen", &[2, 3][..])
    );
    let error = model.check_solvable().unwrap_err().to_string();
    assert!(
        error.contains("`steps`, `looks`") && error.contains("`won`"),
        "{error}"
    );
}

#[test]
fn an_mdp_sees_its_state_and_unnamed_rewards_are_numbered() {
    let text = (0..5).fold(DOOR.to_owned(), |text, seen| {
        text.replace(&format!(" {{{seen}}}"), "")
    });
    let model = parse(edit(
        &edit(&text, "POMDP", "MDP"),
        "steps looks ",
        " looks ",
    ));
    assert_eq!(row(model.observation(0), 5).collect::<Vec<_>>(), [(5, 1.0)]);
    assert_eq!(model.first_observations().len(), 2);
    assert_eq!(model.limit_names().collect::<Vec<_>>(), ["rew0", "looks"]);
    let unnamed = parse(edit(DOOR, "@reward_models\nsteps looks \n", ""));
    assert_eq!(unnamed.limit_names().collect::<Vec<_>>(), ["rew0", "rew1"]);
}

#[test]
fn an_observation_is_named_by_its_number_however_large() {
    let model = parse(edit(DOOR, "{2}", "{5000000}"));
    assert_eq!(
        model.agents()[0].observations.to_vec(),
        ["0", "1", "3", "4", "5000000"]
    );
    assert_eq!(row(model.observation(0), 3).collect::<Vec<_>>(), [(4, 1.0)]);
}

#[test]
fn other_spellings_give_the_same_model() {
    let placeholder = edit(
        DOOR,
        "@reward_models",
        "@placeholders\n$0 : 3/4\n@reward_models",
    );
    for text in [
        DOOR.replace('\n', "\r\n"),
        DOOR.replace('\n', "\r"),
        format!(
            "\u{feff}{}",
            DOOR.replace('\t', "    ")
                .replace(" : ", ":")
                .replace(", ", ",")
        ),
        DOOR.replace("state ", "State  ")
            .replace("POMDP", "pomdp")
            .replace("\taction", "//[x=1]\n\tACTION"),
        edit(DOOR, "@nr_states\n6", "@nr_states: 6"),
        edit(DOOR, "4 : 0.25", "4 : 1/8\n4 : 0.125\n5 : 0"),
        edit(&placeholder, "0.75", "$0"),
    ] {
        assert_same_model(&parse(text), &parse(DOOR));
    }
}

#[test]
fn mistakes_name_their_line_and_cause() {
    for (from, to, expected) in [
        ("POMDP", "CTMC", "line 2: the type `CTMC` is not supported"),
        (
            "double",
            "parametric",
            "line 3: values of type `parametric`",
        ),
        (
            "@parameters\n",
            "@parameters\np q",
            "line 5: the model has the parameters `p q`",
        ),
        (
            "@nr_states",
            "@nr_state",
            "line 8: unknown declaration `@nr_state`; the nearest is `@nr_states`",
        ),
        (
            "@nr_states\n6\n",
            "",
            "line 10: `@nr_states` must come before `@model`",
        ),
        ("\n6\n", "\n7\n", "`@nr_states` is 7, but the file lists 6"),
        ("\n6\n", "\n99999999999\n", "line 9: too many states"),
        (
            "\n12\n",
            "\n13\n",
            "`@nr_choices` is 13, but the file lists 12",
        ),
        (
            "state 1 ",
            "state 2 ",
            "line 21: expected state 1, found `2`",
        ),
        ("1 {0} ", "1 ", "line 21: state 1 needs an observation"),
        ("{1}", "{99999999999}", "line 29: too many observations"),
        (
            "look [0, 1]",
            "look [0]",
            "line 14: there are 1 rewards here, for 2 reward models",
        ),
        (
            "look [0, 1]",
            "look [0, 1",
            "line 14: the rewards lack their `]`",
        ),
        (
            "look [0, 1]",
            "look [0, nan]",
            "line 14: `nan` is not a finite number",
        ),
        ("2 : 0.5", "6 : 0.5", "line 15: unknown state `6`"),
        (
            "2 : 0.5",
            "2 : 0.4",
            "line 14: the probabilities of action `look` in state 0 sum to 0.9",
        ),
        ("2 : 0.5", "2 : -0.5", "line 15: -0.5 is not a probability"),
        ("2 : 0.5", "2 : [0.4, 0.6]", "line 15: intervals"),
        (
            "2 : 0.5",
            "2 0.5",
            "line 15: expected `state`, `action` or a transition",
        ),
        (
            "\taction look [0, 1]\n",
            "",
            "line 14: a transition must follow an `action`",
        ),
        ("seen\"", "seen", "line 29: a label lacks its closing quote"),
    ] {
        assert_refused(edit(DOOR, from, to), expected);
    }
    assert_refused(DOOR.replace(" init", ""), "no state has the label `init`");
    for end in 1..DOOR.len() - 1 {
        assert_refused(&DOOR[..end], "");
    }
}

#[test]
#[ignore = "needs PGA_SHARED"]
fn storms_own_files_are_read_and_converted() {
    for (name, states, costs) in [
        ("refuel-06", 208, 3),
        ("hallway", 61, 1),
        ("maze-mo", 15, 1),
        ("crypt-4", 1972, 0),
    ] {
        let path = shared_folder().join(format!("models/drn/{name}.drn.gz"));
        let model = read_model(path, &ModelOptions::default()).unwrap();
        assert_eq!((model.states(), model.costs().len()), (states, costs));
        let converted = parse(model_to_string(&model).unwrap());
        assert_same_model(&model, &converted);
        assert_eq!(model.labels(), converted.labels());
    }
}

//! An error quotes what was written, at its own line, and hints only at what is near.

use pga_pomdp::format::{ModelOptions, parse_model};

use crate::suite::support::{FACTORED, TEAM, TIGER, assert_refused, edit, parse};

fn message(text: String) -> String {
    parse_model(text, &ModelOptions::default())
        .unwrap_err()
        .to_string()
}

#[test]
fn an_unknown_statement_is_quoted_whole_with_no_far_hint() {
    for (statement, expected) in [
        ("costs: 0 1 3", "unknown statement `costs`"),
        ("label 0: quiet", "unknown statement `label 0`"),
        ("terminal reward: 3", "unknown statement `terminal reward`"),
        (
            "start includ: 0",
            "unknown statement `start includ`; the nearest is `start include`",
        ),
        ("T listen: identity", "a colon must follow `T`"),
    ] {
        let in_header = edit(TIGER, "start: uniform", statement);
        assert_eq!(message(in_header), format!("line 9: {expected}"));
        let among_entries = edit(TIGER, "R: listen", &format!("{statement}\nR: listen"));
        assert_eq!(message(among_entries), format!("line 20: {expected}"));
    }
}

#[test]
fn a_name_that_is_near_none_gets_the_choices() {
    assert_eq!(
        message(edit(TIGER, "R: listen", "R: hear")),
        "line 20: unknown action `hear`; the choices are `listen`, `open-left`, `open-right`"
    );
}

#[test]
fn an_empty_field_is_named() {
    assert_refused(
        format!("{TEAM}T: * : T :  : T : 1"),
        "the field for the next state is empty",
    );
    assert_refused(
        edit(TIGER, "R: listen : * :", "R: listen : :"),
        "line 20: the field for the state is empty",
    );
}

#[test]
fn a_count_in_place_of_names_is_blamed_where_it_stands() {
    let counted = edit(
        FACTORED,
        "<NumValues>2</NumValues>",
        "<ValueEnum>2</ValueEnum>",
    );
    let line = 1 + counted
        .lines()
        .position(|line| line.contains("<ValueEnum>2<"))
        .unwrap();
    assert_refused(&counted, &format!("line {line}: <ValueEnum> lists names"));
    assert_refused(&counted, "<NumValues>2</NumValues>");
}

#[test]
fn joined_names_never_collide() {
    let renamed = |names: [&str; 4]| {
        let old = ["hall", "lab", "open", "shut"];
        let text = (old.iter().zip(names)).fold(FACTORED.to_owned(), |text, (old, new)| {
            text.replace(old, new)
        });
        parse(text).state_names().to_vec()
    };
    assert_eq!(
        renamed(["x", "x_y", "y_z", "z"]),
        ["x+y_z", "x+z", "x_y+y_z", "x_y+z"]
    );
    assert_eq!(renamed(["+", "+_y", "y_z", "z"])[0], "+ y_z");
    assert_eq!(renamed(["x", "x_y", "v", "z"])[2], "x_y_v");
}

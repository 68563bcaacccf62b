//! A row that can never be used need not be given.

use approx::assert_abs_diff_eq;
use pga_pomdp::search::Options;
use pga_pomdp::task::Task;

use crate::suite::support::{assert_refused, edit, parse};

/// Pulling together always opens the door, so nothing says what is seen if it stays shut.
const DOOR: &str = "agents: 2 discount: 0.9 states: shut open start: shut
actions:\nwait pull\nwait pull\nobservations:\ndark light\ndark light
T: * * :\nidentity
T: pull pull : shut :\n0 1
O: * * : open : light light : 1
O: wait * : shut : dark dark : 1
O: pull wait : shut : dark dark : 1
R: * * : open : * : * : 1";

const LADDER: &str = "states: low high roof actions: climb fly observations: 1 start: low
T: climb : low : high 1  T: climb : high : high 1  O: climb : high : 0 1
R: fly : * : * : * -inf";

#[test]
fn observations_after_an_impossible_move_may_be_missing() {
    let solution = Task::new(parse(DOOR))
        .solve(&Options::default(), None, &())
        .unwrap();
    assert_abs_diff_eq!(solution.report.value, 9.0, epsilon = 1e-6);
    assert_refused(
        edit(DOOR, "0 1", "0.5 0.5"),
        "observation probabilities of action `pull pull` into state `shut` are missing",
    );
}

#[test]
fn unreachable_states_and_forbidden_actions_need_no_rows() {
    let model = parse(LADDER);
    assert!(model.is_forbidden(1, 0) && !model.is_forbidden(0, 0));
    assert_refused(
        edit(LADDER, "-inf", "-1"),
        "action `fly` from state `low` are missing",
    );
    assert_refused(
        edit(LADDER, "start: low", ""),
        "from state `roof` are missing",
    );
    assert_refused(edit(LADDER, "-inf", "-1e999"), "not a finite number");
}

#[test]
fn a_factored_model_needs_only_the_rows_that_it_uses() {
    let text = |start: &str| {
        let table = |variable: &str, parent: &str, instance: &str, numbers: &str| {
            format!(
                "<CondProb><Var>{variable}</Var><Parent>{parent}</Parent><Parameter><Entry>\
                 <Instance>{instance}</Instance><ProbTable>{numbers}</ProbTable></Entry></Parameter></CondProb>"
            )
        };
        format!(
            "<pomdpx><Variable><StateVar vnamePrev='x' vnameCurr='y'><NumValues>2</NumValues></StateVar>
             <ActionVar vname='a'><NumValues>1</NumValues></ActionVar></Variable>
             <InitialStateBelief>{}</InitialStateBelief>
             <StateTransitionFunction>{}</StateTransitionFunction></pomdpx>",
            table("x", "null", "-", start),
            table("y", "x", "s0 -", "1 0")
        )
    };
    assert_eq!(parse(text("1 0")).states(), 2);
    assert_refused(
        text("0.5 0.5"),
        "line 4: the probabilities of `y` given x = s1 sum to 0",
    );
}

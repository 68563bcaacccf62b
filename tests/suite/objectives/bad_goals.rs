//! Goals that make no sense get a message that names the cause.

use pga_pomdp::format::{ModelOptions, parse_model};
use pga_pomdp::model::Goals;
use pga_pomdp::{Options, solve};

use super::exact_values::TRIP;
use crate::suite::support::TIGER;

/// Requires that solving `text`, with the options that `change` makes, fails with each of the `words`.
#[track_caller]
fn assert_refused(text: &str, change: impl Fn(&mut ModelOptions, &mut Goals), words: &[&str]) {
    let (mut options, mut goals) = (ModelOptions::default(), Goals::default());
    change(&mut options, &mut goals);
    let model = parse_model(text, &ModelOptions { goals, ..options });
    let error = model
        .and_then(|model| solve(&model, &Options::default()))
        .unwrap_err()
        .to_string();
    assert!(words.iter().all(|word| error.contains(word)), "{error}");
}

#[test]
fn a_goal_that_cannot_be_reached() {
    let cut_off = TRIP.replace("0.5 0.3 0.2", "0.5 0 0.5");
    let words = ["`goal`", "cannot be reached"];
    assert_refused(
        &cut_off,
        |_, goals| goals.until = Some("goal".into()),
        &words,
    );
    assert_refused(
        &cut_off,
        |_, goals| goals.maximize = Some("reach:goal".into()),
        &words,
    );
    assert_refused(
        &cut_off,
        |_, goals| goals.reach.push(("goal".into(), 0.5)),
        &words,
    );
    assert_refused(
        TRIP,
        |_, goals| goals.until = Some("goal".into()),
        &["probability 1", "`pit`"],
    );
}

#[test]
fn a_total_that_is_unbounded() {
    assert_refused(
        &format!("{TRIP}R: spin : road : * : * -1"),
        |_, _| (),
        &["unbounded"],
    );
    assert_refused(
        &format!("{TIGER}R: listen : * : * : * inf"),
        |_, _| (),
        &["unbounded", "-inf"],
    );
}

#[test]
fn states_and_costs_that_do_not_exist() {
    assert_refused(
        TRIP,
        |_, goals| goals.until = Some("goal,z*".into()),
        &["--until", "`z*` matches no state"],
    );
    assert_refused(
        TRIP,
        |_, goals| goals.maximize = Some("reach:goel".into()),
        &["--maximize", "`goal`"],
    );
    assert_refused(
        TRIP,
        |_, goals| goals.minimize = Some("feul".into()),
        &["--minimize", "`fuel`"],
    );
    assert_refused(
        TRIP,
        |_, goals| goals.cost_discounts.push(("fuel".into(), 1.5)),
        &["--cost-discount fuel", "0 to 1"],
    );
    assert_refused(
        TRIP,
        |_, goals| goals.reach.push(("goal".into(), 1.5)),
        &["reach:goal", "0 to 1"],
    );
}

#[test]
fn a_state_whose_actions_are_all_forbidden() {
    let stuck = format!("{TRIP}R: * : pit : * : * inf");
    assert_refused(&stuck, |_, _| (), &["every action is forbidden", "`pit`"]);
}

#[test]
fn options_that_contradict_each_other() {
    let fuel = || Some("fuel".to_owned());
    assert_refused(
        TRIP,
        |_, goals| (goals.maximize, goals.minimize) = (fuel(), fuel()),
        &["not both"],
    );
    assert_refused(
        TRIP,
        |_, goals| (goals.average, goals.until) = (true, Some("goal".into())),
        &["--average", "--until"],
    );
    assert_refused(
        TRIP,
        |options, goals| (goals.average, options.horizon) = (true, Some(5)),
        &["--average", "horizon"],
    );
    assert_refused(
        TRIP,
        |options, goals| (goals.average, options.discount) = (true, Some(0.9)),
        &["--average", "--discount"],
    );
    assert_refused(
        TRIP,
        |_, goals| goals.avoid = vec![("pit".into(), 0.5), ("pit".into(), 0.6)],
        &["given twice"],
    );
}

#[test]
fn discounts_that_give_no_exact_total() {
    assert_refused(
        TIGER,
        |options, _| options.discount = Some(1.0),
        &["--until", "--average", "--horizon"],
    );
    assert_refused(
        TIGER,
        |options, _| options.discount = Some(1.0 - 1e-16),
        &["double precision"],
    );
    assert_refused(
        TIGER,
        |_, goals| goals.cost_discounts.push(("listens".into(), 1.0 - 1e-13)),
        &["double precision"],
    );
}

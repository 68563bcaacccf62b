//! The tolerance of a row follows the digits that were written.

use approx::assert_abs_diff_eq;

use crate::suite::support::{assert_refused, parse};

/// The places where a row of `count` equal numbers, each spelled `word`, can stand.
fn models_with_row(word: &str, count: usize) -> Vec<String> {
    let row = format!("{word} ").repeat(count);
    let flat = |statement: String| {
        format!(
            "states: {count} actions: 1 observations: {count} T: * identity O: * identity\n{statement}"
        )
    };
    let cells: String = (0..count)
        .map(|next| format!("T: 0 : 0 : {next} {word}\n"))
        .collect();
    vec![
        flat(format!("start: {row}")),
        flat(format!("T: 0 : 0 {row}")),
        flat(format!("O: 0 : 0 : * {word}")),
        flat(cells),
        format!(
            "<pomdpx><Variable><StateVar vnamePrev='x' vnameCurr='y'><NumValues>{count}</NumValues></StateVar>
             <ActionVar vname='a'><NumValues>1</NumValues></ActionVar></Variable>
             <StateTransitionFunction><CondProb><Var>y</Var><Parent>null</Parent><Parameter>
             <Entry><Instance>-</Instance><ProbTable>{row}</ProbTable></Entry>
             </Parameter></CondProb></StateTransitionFunction></pomdpx>"
        ),
    ]
}

#[test]
fn a_row_may_be_off_by_half_a_unit_of_each_last_digit() {
    for (word, count) in [
        ("0.001429", 700),
        ("1.429e-3", 700),
        ("0.0033", 300),
        ("0.0100", 100),
        ("0.0050", 201),
    ] {
        for text in models_with_row(word, count) {
            let model = parse(text);
            let sums = [
                model.start().iter().sum::<f64>(),
                model.transition(0).row(0).values().iter().sum(),
                model.observation(0).row(0).values().iter().sum(),
            ];
            assert_abs_diff_eq!(sums[..], [1.0; 3][..], epsilon = 1e-12);
        }
    }
}

#[test]
fn a_row_that_rounding_cannot_explain_is_refused() {
    for (word, count) in [
        ("0.001430", 700),
        ("0.0014290", 700),
        ("0.005", 201),
        ("0.45", 2),
        ("0.333", 3),
    ] {
        for text in models_with_row(word, count) {
            assert_refused(text, "not 1");
        }
    }
}

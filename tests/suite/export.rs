//! Pictures, and other solvers' files.

use approx::assert_abs_diff_eq;
use pga_pomdp::controller::{Controller, Node};
use pga_pomdp::format::PolicyFile;
use pga_pomdp::render::{ExportFormat, export, sweep_csv, sweep_svg};
use pga_pomdp::search::Options;
use pga_pomdp::task::{Policy, Task};
use quick_xml::events::Event;

use super::support::{TEAM, TIGER, edit, parse};

/// The optimal graph of the tiger problem without a budget: open after hearing a side twice more.
const GRAPH: &str = "0 1  2 2\n1 0  3 2\n2 0  1 4\n3 2  2 2\n4 0  2 0\n";
const ODD: &str = r#"<b>"x"&=1+1"#;

fn tiger() -> (Task, Policy) {
    let model = parse(TIGER).with_budget("listens", f64::INFINITY).unwrap();
    let policy = PolicyFile::parse(GRAPH).unwrap().policy(&model).unwrap();
    (Task::new(model), policy)
}

/// The names of the elements and all the text of a document, which must be well formed.
fn read_xml(xml: &str) -> (Vec<String>, String) {
    let (mut reader, mut elements) = (quick_xml::Reader::from_str(xml), Vec::new());
    let mut text = String::new();
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) => elements.push(String::from_utf8_lossy(tag.name().0).into_owned()),
            Event::Text(part) => text += &part.decode().unwrap(),
            Event::GeneralRef(name) => text += &format!("&{};", name.decode().unwrap()),
            Event::Eof => break,
            _ => {}
        }
    }
    (elements, quick_xml::escape::unescape(&text).unwrap().into())
}

#[test]
fn a_graph_starts_at_its_best_node_and_is_written_back_as_it_was() {
    let (task, policy) = tiger();
    // The published optimum of Kaelbling, Littman and Cassandra's problem at a discount of 0.95.
    let value = task.evaluate(&policy).unwrap().value;
    assert_abs_diff_eq!(value, 19.3714, epsilon = 1e-4);
    let written = export(task.model(), &policy, ExportFormat::Pg).unwrap();
    assert_eq!(written.text, GRAPH);
    assert!(written.warnings[0].ends_with("node 2"));
}

#[test]
fn a_bad_graph_is_refused_with_its_line() {
    for (from, to, expected) in [
        (
            "1 0  3 2",
            "1 0  3",
            "line 2: a policy graph for this model",
        ),
        (
            "1 0  3 2",
            "1 3  3 2",
            "line 2: `3` is none of the 3 actions",
        ),
        ("1 0  3 2", "1 0  5 2", "converged"),
        ("1 0  3 2", "0 0  3 2", "node 0 is listed twice"),
        (
            "1 0  3 2",
            "1 0  X 2",
            "observation `left`, which can follow",
        ),
    ] {
        let file = PolicyFile::parse(edit(GRAPH, from, to)).unwrap();
        let message = file.policy(&parse(TIGER)).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn value_vectors_hold_the_value_and_warn_of_budgets() {
    let (task, policy) = tiger();
    let numbers = |text: &str| -> Vec<f64> {
        (text.split_whitespace().map(|word| word.parse().unwrap())).collect()
    };
    let alpha = export(task.model(), &policy, ExportFormat::Alpha).unwrap();
    let entries = numbers(&alpha.text);
    assert_abs_diff_eq!(entries[6..9], [0.0, 19.3714, 19.3714][..], epsilon = 1e-4);
    assert_abs_diff_eq!(entries[2] - entries[1], 110.0, epsilon = 1e-9);

    let sarsop = export(task.model(), &policy, ExportFormat::Policy).unwrap();
    let (elements, text) = read_xml(&sarsop.text);
    assert_eq!(elements[..3], ["Policy", "AlphaVector", "Vector"]);
    assert_eq!(numbers(&text)[4..6], entries[7..9]);
    assert!(sarsop.warnings[0].contains("KEEP NO BUDGETS"));
}

#[test]
fn what_a_format_cannot_hold_is_refused() {
    let nodes = vec![Node::deterministic(0, [0, 0]); 2];
    let lottery = Controller::new(vec![vec![(0, 0.5), (1, 0.5)]], nodes).unwrap();
    let refusal = export(&parse(TIGER), &Policy::Single(lottery), ExportFormat::Pg);
    assert!(refusal.unwrap_err().to_string().contains("--deterministic"));

    let task = Task::new(parse(TEAM).with_horizon(2).unwrap());
    let team = task.solve(&Options::default(), None, &()).unwrap().policy;
    assert!(export(task.model(), &team, ExportFormat::Alpha).is_err());
    let (_, text) = read_xml(&export(task.model(), &team, ExportFormat::Svg).unwrap().text);
    assert!(text.contains("agent pilot") && text.contains("agent mate"));
}

#[test]
fn names_stay_text() {
    let text = TIGER.replace("open-left", ODD).replace("tiger-left", ODD);
    let task = Task::new(parse(text).with_horizon(4).unwrap());
    let task = task.avoiding(&[ODD], 1.0).unwrap();
    let policy = tiger().1;
    let report = task.solve(&Options::default(), None, &()).unwrap().report;
    let points = [report];
    let picture = export(task.model(), &policy, ExportFormat::Svg)
        .unwrap()
        .text;
    for svg in [picture, sweep_svg(1, &points).unwrap()] {
        let (elements, text) = read_xml(&svg);
        assert!(text.contains(ODD) && !elements.contains(&"b".to_owned()));
    }
    let dot = export(task.model(), &policy, ExportFormat::Dot)
        .unwrap()
        .text;
    assert!(dot.contains(r#"[label="0: <b>\"x\"&amp;=1+1\n"#), "{dot}");
    let table = sweep_csv(1, &points).unwrap();
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    assert_eq!(reader.headers().unwrap()[7], format!("cost:avoid:{ODD}"));
}

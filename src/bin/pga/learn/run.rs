//! `pga learn` in a build that has the feature.

use std::path::Path;
use std::process::ExitCode;

use pga_pomdp::Result;
use pga_pomdp::format::{SavedPolicy, write_text};
use pga_pomdp::learn::{
    CompressionErrors, CurvePoint, Estimate, ExactReport, Observer, Options, Stage, learn_model,
};
use pga_pomdp::render::learning_svg;
use pga_pomdp::search::{self, Status, Stop};
use pga_pomdp::task::Task;

use super::Args;
use crate::output::{Facts, against_budget, number, rounded};
use crate::verdict::{exit_status, status};
use crate::watch::Watch;

pub fn run(args: &Args) -> Result<ExitCode> {
    let options = Options {
        episodes: args.episodes,
        time_limit: args.time_limit,
        seed: args.seed,
    };
    options.check()?;
    args.model
        .check_outputs(args.file.iter().chain(&args.curve))?;
    let model = args.model.read()?;
    let learned = learn_model(&model, &options, &Watch::start(args.time_limit))?;
    let report = ExactReport::new(&model, &learned)?;
    let saved = args.file.as_ref().map_or(Ok(()), |path| {
        SavedPolicy::learned_on(&model, learned.policy, &report, args.model.delay)?.write(path)
    });
    let drawn = (args.curve.iter()).try_for_each(|path| save_curve(path, &learned.curve, &report));
    args.output
        .print(&report, || text(&Task::new(model), &report))?;
    saved.and(drawn)?;
    Ok(exit_status(report.learning.status == Status::Feasible))
}

impl Observer for Watch {
    fn progress(&self, point: &CurvePoint) {
        let stage = match point.stage {
            Stage::Networks => "training",
            Stage::Automata | Stage::Planner => "planning",
            Stage::Chosen => "evaluating",
        };
        let (episodes, value) = (point.episodes, rounded(point.value, 4));
        self.show(format!("{stage}: {episodes} episodes, value about {value}"));
    }

    fn interrupted(&self) -> bool {
        search::Observer::interrupted(self)
    }
}

fn save_curve(path: &Path, curve: &[CurvePoint], report: &ExactReport) -> Result<()> {
    let extension = path.extension().unwrap_or_default();
    let text = if extension.eq_ignore_ascii_case("svg") {
        learning_svg(curve, &report.learning.costs)?
    } else {
        serde_json::to_string(curve).map_err(std::io::Error::from)?
    };
    write_text(path, &text)
}

fn text(task: &Task, report: &ExactReport) -> String {
    let (learning, mut facts) = (&report.learning, Facts::default());
    let value = |exact, estimate| format!("{} ({})", number(exact), estimated(estimate));
    facts.add("status", status(learning.status));
    facts.add("value", value(report.value, learning.estimate));
    facts.add(
        "before planning",
        value(report.value_before, learning.estimate_before),
    );
    for (index, cost) in learning.costs.iter().enumerate() {
        let exact = against_budget(task, index, cost.value.unwrap_or(f64::NAN));
        let sureness = match 100.0 * cost.confidence {
            _ if cost.budget.is_infinite() => String::new(),
            99.9.. => ", over 99.9% sure to be within".to_owned(),
            percent => format!(", {percent:.1}% sure to be within"),
        };
        let line = format!("{exact} ({}{sureness})", estimated(cost.estimate));
        facts.add(format!("cost {}", cost.name), line);
    }
    let (common, private) = (learning.common_states, &learning.private_states);
    let reason = match learning.stop {
        Stop::TimeLimit => ", shortened by the time limit",
        Stop::Interrupted => ", when it was interrupted",
        _ => "",
    };
    facts
        .add(
            "learned states",
            format!("{common} common, {private:?} private"),
        )
        .add("estimated errors", errors(&learning.estimated_errors))
        .add("episodes", learning.episodes)
        .add(
            "stopped",
            format!("after {} s{reason}", rounded(learning.seconds, 3)),
        );
    facts.text()
}

fn estimated(estimate: Estimate) -> String {
    let (mean, error) = (
        rounded(estimate.mean, 5),
        rounded(estimate.standard_error, 2),
    );
    format!("estimated {mean} ± {error}")
}

fn errors(errors: &CompressionErrors) -> String {
    let show = |error: Option<f64>| error.map_or("unknown".to_owned(), |size| rounded(size, 2));
    format!(
        "epsilon_p {}, delta_p {}, epsilon_c {}, delta_c {}",
        show(errors.epsilon_p),
        show(errors.delta_p),
        show(errors.epsilon_c),
        show(errors.delta_c)
    )
}

//! The search on the public benchmark suite.

use pga_pomdp::format::{ModelOptions, read_model};
use pga_pomdp::model::Model;
use pga_pomdp::search::{Options, Status};

use super::optimum::{nodes, solved};
use super::support::shared_folder;

/// The fields of each row of one of the suite's tables.
fn rows(table: &str) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(shared_folder().join("suite").join(table)).unwrap();
    let lines = text.lines().skip(1);
    lines
        .map(|line| line.split('\t').map(str::to_owned).collect())
        .collect()
}

fn read(model: &str, costs: &str, options: ModelOptions) -> Model {
    let folder = shared_folder();
    let costs = Some(folder.join("suite/costs").join(costs));
    read_model(
        folder.join("models").join(model),
        &ModelOptions { costs, ..options },
    )
    .unwrap()
}

#[test]
#[ignore = "needs PGA_SHARED"]
fn constrained_rows_come_within_two_percent() {
    for row in rows("constrained.tsv") {
        let (model, target) = (
            read(&row[1], &row[2], ModelOptions::default()),
            row[3].parse::<f64>().unwrap(),
        );
        let near = target - 0.02 * target.abs();
        let report = solved(
            &model,
            &Options {
                target: Some(near),
                ..nodes(50)
            },
        )
        .report;
        assert!(
            report.status == Status::Feasible && report.value >= near,
            "{}: {report:?}",
            row[0]
        );
        assert!(report.bound.unwrap() >= target, "{}: {report:?}", row[0]);
    }
}

#[test]
#[ignore = "needs PGA_SHARED"]
fn horizon_rows_reach_their_optima() {
    for row in rows("horizon.tsv") {
        let budget = |pair: &str| {
            pair.split_once('=')
                .map(|(name, limit)| (name.to_owned(), limit.parse().unwrap()))
                .unwrap()
        };
        let budgets = row[3].split(' ').map(budget).collect();
        let options = ModelOptions {
            horizon: row[2].parse().ok(),
            discount: Some(1.0),
            budgets,
            ..ModelOptions::default()
        };
        let (report, optimum) = (
            solved(&read(&row[0], &row[1], options), &nodes(50)).report,
            row[4].parse::<f64>().unwrap(),
        );
        assert_eq!(report.status, Status::Feasible);
        approx::assert_relative_eq!(report.value, optimum, max_relative = 1e-3);
        assert!(
            report.bound.unwrap() >= optimum - 1e-6 * optimum.abs(),
            "{row:?}: {report:?}"
        );
    }
}

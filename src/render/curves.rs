//! A sweep as a table or a chart; a solve's progress and the projections' times as charts.

use super::chart::{Chart, ChartAxis, ChartLine, Stroke};
use super::words::rounded;
use crate::Result;
use crate::model::{AVOID, REACH};
use crate::run::{Progress, Report, Status};
use crate::search::bench::{Comparison, Timing};

/// One row for each of a sweep's `points`, whose budgets differ in the cost at `over`.
///
/// A cost's columns are `cost:NAME` and `price:NAME`, so no cell begins with a user's text.
pub fn sweep_csv(over: usize, points: &[Report]) -> Result<String> {
    let mut header = Vec::from(["budget", "status", "value", "bound", "nodes"].map(String::from));
    for cost in points.iter().take(1).flat_map(|point| &point.costs) {
        header.extend(["cost", "price"].map(|kind| format!("{kind}:{}", inert(&cost.name))));
    }
    let row = |point: &Report| {
        let status = serde_json::to_value(point.status).unwrap_or_default();
        let mut row = vec![
            point.costs[over].budget.to_string(),
            status.as_str().unwrap_or_default().to_owned(),
            point.value.to_string(),
            point.bound.map_or(String::new(), |bound| bound.to_string()),
            point.nodes.to_string(),
        ];
        let costs = point.costs.iter().flat_map(|cost| [cost.value, cost.price]);
        row.extend(costs.map(|number| number.to_string()));
        row
    };
    crate::format::written(|out| {
        let mut writer = csv::Writer::from_writer(out);
        for record in std::iter::once(header).chain(points.iter().map(row)) {
            writer.write_record(record).map_err(std::io::Error::from)?;
        }
        Ok(writer.flush()?)
    })
}

/// `name` with an apostrophe wherever a spreadsheet that splits on semicolons, tabs or spaces would
/// begin a cell with a formula. Quotes do not prevent that, since they are not at the start of its cell.
fn inert(name: &str) -> String {
    let (mut text, mut begins_cell) = (String::new(), false);
    for letter in name.chars() {
        if begins_cell && matches!(letter, '=' | '+' | '-' | '@') {
            text.push('\'');
        }
        text.push(letter);
        begins_cell = letter == ';' || letter.is_whitespace() || begins_cell && letter == '"';
    }
    text
}

/// The value, the bound and the price against the budget, for the points that are feasible.
pub fn sweep_svg(over: usize, points: &[Report]) -> Result<String> {
    let name = points.first().map_or("", |point| &point.costs[over].name);
    let label = match (name.strip_prefix(AVOID), name.strip_prefix(REACH)) {
        (Some(states), _) => format!("limit on the probability of entering {states}"),
        (_, Some(states)) => format!("least probability of entering {states}"),
        _ => format!("budget of {name}"),
    };
    let mut feasible: Vec<&Report> = points.iter().collect();
    feasible.retain(|point| point.status == Status::Feasible);
    feasible.sort_by(|a, b| a.costs[over].budget.total_cmp(&b.costs[over].budget));
    let line = |name, stroke, y: &dyn Fn(&Report) -> Option<f64>| {
        let point = |report: &&Report| Some((report.costs[over].budget, y(report)?));
        ChartLine::new(name, stroke, feasible.iter().filter_map(point))
    };
    let values = vec![
        line("value", Stroke::Marked, &|point| Some(point.value)),
        line("proven bound", Stroke::Dashed, &|point| point.bound),
    ];
    let prices = line("price", Stroke::Marked, &|p| Some(p.costs[over].price));
    let remark = match (points.len() - feasible.len(), feasible.len()) {
        (0, _) => None,
        (_, 0) => Some("No policy within the budgets was found at any point".to_owned()),
        (missed, _) => Some(format!(
            "No policy within the budgets was found at {missed} of {} points",
            points.len()
        )),
    };
    Chart::new("What the budget buys", ChartAxis::linear(&label))
        .remark(remark)
        .panel(ChartAxis::linear("value"), values)
        .panel(ChartAxis::linear("price"), vec![prices])
        .to_svg()
}

/// The best value, the bound and the gap between them against time, up to `seconds`.
pub fn convergence_svg(history: &[Progress], seconds: f64) -> Result<String> {
    let end = history.last().map(|&last| Progress { seconds, ..last });
    let line = |name, y: &dyn Fn(&Progress) -> Option<f64>| {
        let moments = history.iter().chain(&end);
        let points = moments.filter_map(|moment| Some((moment.seconds, y(moment)?)));
        ChartLine::new(name, Stroke::Steps, points)
    };
    let values = vec![
        line("best value", &|moment| moment.value),
        line("proven bound", &|moment| moment.bound),
    ];
    let gap = line("gap", &|moment| Some((moment.bound? - moment.value?).abs()));
    let found = history.iter().any(|moment| moment.value.is_some());
    let remark = format!(
        "No policy within the budgets was found in {} s",
        rounded(seconds, 3)
    );
    let axis = if found { "value" } else { "proven bound" };
    Chart::new("Convergence", ChartAxis::log("seconds"))
        .remark((!found).then_some(remark))
        .panel(ChartAxis::linear(axis), values)
        .panel(ChartAxis::log("gap"), vec![gap])
        .to_svg()
}

/// The time of each projection against the size of θ, with a panel for each number of budgets.
pub fn projections_svg(rows: &[Comparison]) -> Result<String> {
    let mut chart = Chart::new("Time of one projection", ChartAxis::log("variables"));
    for rows in rows.chunk_by(|a, b| a.budgets == b.budgets) {
        let line = |(index, timing): (usize, &Timing)| {
            let points = rows
                .iter()
                .map(|row| (row.variables as f64, row.projections[index].median_seconds));
            ChartLine::new(&timing.name.to_string(), Stroke::Marked, points)
        };
        let axis = ChartAxis::log(&format!("seconds (budgets: {})", rows[0].budgets));
        chart = chart.panel(
            axis,
            rows[0].projections.iter().enumerate().map(line).collect(),
        );
    }
    chart.to_svg()
}

//! ChartLine charts as SVG.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, ValueFormatter};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use super::words::{printable, rounded};
use crate::{Error, Result};

const WIDTH: u32 = 720;
const FIRST_HEIGHT: u32 = 380;
const OTHER_HEIGHT: u32 = 190;
const FONT: &str = "sans-serif";
/// Colours that readers with any common colour blindness tell apart (Okabe and Ito).
const COLOURS: [RGBColor; 6] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
];

/// Panels of lines, one above the other, over one x axis.
#[derive(Clone, Debug)]
pub(super) struct Chart {
    title: String,
    x: ChartAxis,
    panels: Vec<ChartPanel>,
    /// Says why something is missing.
    remark: Option<String>,
}

#[derive(Clone, Debug)]
struct ChartPanel {
    y: ChartAxis,
    lines: Vec<ChartLine>,
}

/// The label and the scale of an axis. Its range follows the data.
#[derive(Clone, Debug)]
pub(super) struct ChartAxis {
    label: String,
    log: bool,
}

/// A named series of (x, y) points. Those that its axes cannot show are left out.
#[derive(Clone, Debug)]
pub(super) struct ChartLine {
    name: String,
    stroke: Stroke,
    points: Vec<(f64, f64)>,
}

/// How a [`ChartLine`] joins its points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stroke {
    /// Straight from point to point.
    #[cfg(feature = "learn")]
    Solid,
    /// Straight, with a dot at each point.
    Marked,
    /// Straight and dashed.
    Dashed,
    /// Level until the next point.
    Steps,
}

impl ChartAxis {
    /// An evenly divided axis.
    pub fn linear(label: &str) -> Self {
        let label = printable(label);
        Self { label, log: false }
    }

    /// A logarithmic axis.
    pub fn log(label: &str) -> Self {
        let label = printable(label);
        Self { label, log: true }
    }

    fn shows(&self, value: f64) -> bool {
        value.is_finite() && (value > 0.0 || !self.log)
    }

    /// The scale that holds `values` with a margin.
    fn scale(&self, values: impl Iterator<Item = f64>) -> AxisScale {
        let places = values.map(|value| if self.log { value.log10() } else { value });
        let span = places.fold(None, |span: Option<Range<f64>>, place| {
            Some(span.map_or(place..place, |s| s.start.min(place)..s.end.max(place)))
        });
        let Range { start, end } = span.unwrap_or(0.0..1.0);
        let size = start.abs().max(end.abs());
        let margin = match end - start {
            width if width > 1e-5 * size => 0.04 * width,
            _ if self.log || size == 0.0 => 1.0,
            _ => 0.01 * size,
        };
        AxisScale {
            places: start - margin..end + margin,
            log: self.log,
        }
    }
}

impl ChartLine {
    /// A line through `points`, in their order.
    pub fn new(name: &str, stroke: Stroke, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self {
            name: printable(name),
            stroke,
            points: points.into_iter().collect(),
        }
    }

    fn path(&self) -> Vec<(f64, f64)> {
        let mut path: Vec<(f64, f64)> = Vec::new();
        for &(x, y) in &self.points {
            if let (Stroke::Steps, Some(&(_, level))) = (self.stroke, path.last()) {
                path.push((x, level));
            }
            path.push((x, y));
        }
        path
    }
}

impl Chart {
    /// A chart with no panel yet.
    pub fn new(title: &str, x: ChartAxis) -> Self {
        Self {
            title: printable(title),
            x,
            panels: Vec::new(),
            remark: None,
        }
    }

    /// Adds a panel below the others, unless it would be empty. The first is the tallest.
    #[must_use]
    pub fn panel(mut self, y: ChartAxis, mut lines: Vec<ChartLine>) -> Self {
        for line in &mut lines {
            (line.points).retain(|point| self.x.shows(point.0) && y.shows(point.1));
        }
        lines.retain(|line| !line.points.is_empty());
        if !lines.is_empty() {
            self.panels.push(ChartPanel { y, lines });
        }
        self
    }

    /// Puts a `remark`, if there is one, under the title.
    #[must_use]
    pub fn remark(self, remark: Option<String>) -> Self {
        Self { remark, ..self }
    }

    /// Draws the chart.
    pub fn to_svg(&self) -> Result<String> {
        let mut svg = String::new();
        let drawn = self.draw(&mut svg);
        drawn.map_err(|error| Error::Invalid(format!("cannot draw the chart: {error}")))?;
        Ok(svg)
    }

    fn draw(&self, svg: &mut String) -> Drawn {
        let below = self.panels.len().saturating_sub(1) as u32;
        let panels = if self.panels.is_empty() {
            20
        } else {
            FIRST_HEIGHT + below * OTHER_HEIGHT
        };
        let size = (
            WIDTH,
            panels + 40 + if self.remark.is_some() { 24 } else { 0 },
        );
        let root = SVGBackend::with_string(svg, size).into_drawing_area();
        root.fill(&WHITE)?;
        let mut body = root.margin(10, 0, 0, 0).titled(&self.title, (FONT, 20))?;
        if let Some(remark) = &self.remark {
            body = body.titled(remark, (FONT, 16).into_font().color(&COLOURS[1]))?;
        }
        let breaks: Vec<u32> = (0..below)
            .map(|index| FIRST_HEIGHT + index * OTHER_HEIGHT - 20)
            .collect();
        let areas = body.split_by_breakpoints([0u32; 0], breaks);
        let x = (self.x).scale(self.panels.iter().flat_map(ChartPanel::points).map(|p| p.0));
        for (index, (panel, area)) in self.panels.iter().zip(&areas).enumerate() {
            let label = (index as u32 == below).then_some(self.x.label.as_str());
            panel.draw(area, x.clone(), label)?;
        }
        root.present()
    }
}

type Drawn = std::result::Result<(), DrawingAreaErrorKind<std::io::Error>>;

impl ChartPanel {
    fn points(&self) -> impl Iterator<Item = (f64, f64)> {
        self.lines.iter().flat_map(|line| &line.points).copied()
    }

    fn draw(
        &self,
        area: &DrawingArea<SVGBackend, Shift>,
        x: AxisScale,
        label: Option<&str>,
    ) -> Drawn {
        let y = self.y.scale(self.points().map(|point| point.1));
        let corner = self.emptiest_corner(&x, &y);
        let mut chart = ChartBuilder::on(area)
            .margin(10)
            .margin_right(24)
            .x_label_area_size(if label.is_some() { 44 } else { 22 })
            .y_label_area_size(76)
            .build_cartesian_2d(x, y)?;
        (chart.configure_mesh())
            .x_desc(label.unwrap_or_default())
            .y_desc(&self.y.label)
            .y_labels(area.dim_in_pixel().1 as usize / 40)
            .label_style((FONT, 15))
            .light_line_style(TRANSPARENT)
            .bold_line_style(BLACK.mix(0.08))
            .axis_style(BLACK.mix(0.5))
            .draw()?;
        for (line, colour) in self.lines.iter().zip(COLOURS.iter().cycle()) {
            let style = colour.stroke_width(2);
            let series = match line.stroke {
                Stroke::Dashed => {
                    chart.draw_series(DashedLineSeries::new(line.path(), 6, 5, style))
                }
                _ => chart.draw_series(LineSeries::new(line.path(), style)),
            };
            (series?.label(&line.name))
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
            if line.stroke == Stroke::Marked || line.points.len() == 1 {
                let dot = |&point| Circle::new(point, 3, colour.filled());
                chart.draw_series(line.points.iter().map(dot))?;
            }
        }
        if self.lines.len() > 1 {
            (chart.configure_series_labels())
                .position(corner)
                .label_font((FONT, 15))
                .background_style(WHITE.mix(0.85))
                .draw()?;
        }
        Ok(())
    }

    /// The place for the legend that is farthest from any point.
    fn emptiest_corner(&self, x: &AxisScale, y: &AxisScale) -> SeriesLabelPosition {
        let corners = [
            (SeriesLabelPosition::UpperLeft, 0.1, 0.9),
            (SeriesLabelPosition::UpperRight, 0.9, 0.9),
            (SeriesLabelPosition::MiddleRight, 0.9, 0.5),
            (SeriesLabelPosition::LowerLeft, 0.1, 0.1),
            (SeriesLabelPosition::LowerRight, 0.9, 0.1),
        ];
        let room = |&(_, across, up): &(SeriesLabelPosition, f64, f64)| {
            let distance = |p: (f64, f64)| (x.share(p.0) - across).hypot(y.share(p.1) - up);
            self.points().map(distance).fold(1.0, f64::min)
        };
        let best = (corners.into_iter()).max_by(|a, b| room(a).total_cmp(&room(b)));
        best.map_or(SeriesLabelPosition::LowerRight, |corner| corner.0)
    }
}

/// A linear or logarithmic range, as one type.
#[derive(Clone)]
struct AxisScale {
    /// The values at its ends, or their logarithms.
    places: Range<f64>,
    log: bool,
}

impl AxisScale {
    /// How far along the axis `value` lies, from 0 to 1.
    fn share(&self, value: f64) -> f64 {
        let place = if self.log { value.log10() } else { value };
        (place - self.places.start) / (self.places.end - self.places.start)
    }
}

impl Ranged for AxisScale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        from + (self.share(*value) * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let Range { start, end } = self.places;
        if hint.weight().allow_light_points() {
            return Vec::new();
        } else if !self.log || end - start < 1.0 {
            return RangedCoordf64::from(self.range()).key_points(hint);
        }
        let digits: &[f64] = if end - start < 3.0 {
            &[1.0, 2.0, 5.0]
        } else {
            &[1.0]
        };
        let stride = 1 + (end - start) as usize / hint.max_num_points().max(1);
        let powers = (start.floor() as i32..=end as i32).step_by(stride);
        let ticks = powers.flat_map(|power| digits.iter().map(move |d| d * 10f64.powi(power)));
        ticks.filter(|tick| self.range().contains(tick)).collect()
    }

    fn range(&self) -> Range<f64> {
        let value = |place| if self.log { 10f64.powf(place) } else { place };
        value(self.places.start)..value(self.places.end)
    }
}

impl ValueFormatter<f64> for AxisScale {
    fn format_ext(&self, value: &f64) -> String {
        let noise = !self.log && value.abs() < 1e-9 * (self.places.end - self.places.start);
        rounded(if noise { 0.0 } else { *value }, 7)
    }
}

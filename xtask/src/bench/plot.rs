//! Results as SVG.

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::compare::{Comparison, comparisons, grouped, median};
use super::report::{label, title};
use super::row::Row;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

const WIDTH: u32 = 860;
/// The height of a line of text, and about the width of one of its letters.
const LINE: i32 = 20;
const LETTER: i32 = 7;
const GRID: RGBColor = RGBColor(225, 225, 225);
const INK: RGBColor = RGBColor(40, 40, 40);

/// The palette of Okabe and Ito, which stays apart for the colour-blind.
fn colour(index: usize) -> RGBColor {
    let all = [0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0xd55e00, 0x000000, 0xc8bc20];
    let [_, red, green, blue] = u32::to_be_bytes(all[index % all.len()]);
    RGBColor(red, green, blue)
}

/// A bar for each case and MPI, from 1 to its ratio to the peer. `None` if nothing has a peer.
pub fn ratios(rows: &[Row]) -> Result<Option<String>> {
    let panels = grouped(comparisons(rows), |c| (&c.row.suite, c.row.ranks));
    let stacks = grouped(rows, |row| row.context.stack());
    let mpis: Vec<&str> = stacks.iter().map(|(stack, _)| stack.as_str()).collect();
    let pitch = LINE.max(6 * mpis.len() as i32 + 6);
    let height = |all: &[Comparison]| grouped(all, |c| label(c)).len() as i32 * pitch + 4 * LINE;
    let heights: Vec<i32> = panels.iter().map(|(_, all)| height(all)).collect();
    document(&mpis, &heights, |index, area| {
        let ((suite, ranks), all) = &panels[index];
        heading(area, &title(suite, *ranks))?;
        ratio_panel(area, all, &mpis, pitch)
    })
}

fn ratio_panel(area: &Area, all: &[Comparison], mpis: &[&str], pitch: i32) -> Result<()> {
    // The names of a sweep's options would leave the bars no room.
    let cases = grouped(all, |c| label(c).replace("RANKWIRE_", ""));
    let longest = cases.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
    let (left, right) = ((longest as i32 * LETTER + 20).clamp(150, 560), WIDTH as i32 - 60);
    let (top, bottom) = (LINE * 3 / 2, LINE * 3 / 2 + cases.len() as i32 * pitch);

    // The axis is logarithmic, so that twice as fast and half as fast look alike.
    let goal = |c: &Comparison| {
        let allowed = c.own_margins().map(|(t, _)| t.factor + t.slack / c.peer_seconds);
        allowed.map(f64::recip).reduce(f64::max)
    };
    let shown = all.iter().flat_map(|c| [Some(c.ratio), goal(c)]).flatten().map(f64::log2);
    let shown = shown.filter(|power| power.is_finite());
    let (low, high) = shown.fold((-0.5_f64, 1.0_f64), |(low, high), p| (low.min(p), high.max(p)));
    let (low, high) = (low.floor(), high.ceil());
    let x = |ratio: f64| {
        left + ((ratio.log2().clamp(low, high) - low) / (high - low) * f64::from(right - left))
            as i32
    };
    for power in low as i32..=high as i32 {
        let (ratio, colour) = (2_f64.powi(power), if power == 0 { INK } else { GRID });
        area.draw(&PathElement::new([(x(ratio), top), (x(ratio), bottom)], colour))?;
        let tick = if power < 0 { format!("1/{}", ratio.recip()) } else { ratio.to_string() };
        text(area, &tick, (x(ratio), bottom + LINE / 2), HPos::Center)?;
    }
    let targets = all.iter().any(|c| goal(c).is_some());
    let caption = if targets { " (black marks are targets)" } else { "" };
    let middle = ((left + right) / 2, bottom + LINE * 3 / 2);
    text(area, &format!("times as fast as the peer{caption}"), middle, HPos::Center)?;

    let thickness = (pitch - 6) / mpis.len() as i32;
    for (line, (name, cells)) in (0..).zip(&cases) {
        let y = top + line * pitch;
        text(area, name, (left - 8, y + pitch / 2), HPos::Right)?;
        for cell in cells {
            let mpi = mpis.iter().position(|&mpi| mpi == cell.row.context.stack()).unwrap_or(0);
            let from = y + 3 + mpi as i32 * thickness;
            let (start, end) = (x(cell.ratio.min(1.0)), x(cell.ratio.max(1.0)));
            let corners = [(start, from), (end.max(start + 1), from + thickness)];
            area.draw(&Rectangle::new(corners, colour(mpi).filled()))?;
            if let Some(goal) = goal(cell) {
                let ends = [(x(goal), from), (x(goal), from + thickness)];
                area.draw(&PathElement::new(ends, BLACK.stroke_width(2)))?;
            }
        }
        let lowest = cells.iter().map(|cell| cell.ratio).fold(f64::MAX, f64::min);
        let figure = format!("{}{lowest:.2}", if cells.len() > 1 { "≥" } else { "" });
        text(area, &figure, (WIDTH as i32 - 6, y + pitch / 2), HPos::Right)?;
    }
    Ok(())
}

/// A panel for each case, with each method's time on each rank. `None` if no row has those.
pub fn rank_times(rows: &[Row]) -> Result<Option<String>> {
    let rows = || rows.iter().filter(|row| !row.rank_seconds.is_empty());
    let methods: Vec<&str> = grouped(rows(), |row| &*row.method).into_iter().map(|g| g.0).collect();
    let panels = grouped(rows(), |row| (&row.case, row.context.stack()));
    document(&methods, &vec![12 * LINE; panels.len()], |index, area| {
        let ((case, mpi), rows) = &panels[index];
        heading(area, &format!("{case}, {mpi}"))?;
        let lines = grouped(rows, |row| &*row.method).into_iter().map(|(method, launches)| {
            let of_rank = |rank: usize| {
                median(
                    launches
                        .iter()
                        .filter_map(|row| row.rank_seconds.get(rank))
                        .map(|s| s * 1e3)
                        .collect(),
                )
            };
            let index = methods.iter().position(|&name| name == method).unwrap_or(0);
            (index, (0..launches[0].rank_seconds.len()).map(of_rank).collect())
        });
        rank_panel(area, &lines.collect::<Vec<_>>())
    })
}

fn rank_panel(area: &Area, lines: &[(usize, Vec<f64>)]) -> Result<()> {
    let ranks = lines.iter().map(|(_, times)| times.len()).max().unwrap_or(1);
    let longest = lines.iter().flat_map(|(_, times)| times).copied().fold(1e-6, f64::max);
    let mut chart = ChartBuilder::on(area)
        .margin_top(LINE * 3 / 2)
        .margin_bottom(LINE / 2)
        .margin_left(14)
        .margin_right(30)
        .x_label_area_size(2 * LINE)
        .y_label_area_size(70)
        .build_cartesian_2d(-0.5..ranks as f64 - 0.5, 0.0..longest * 1.05)?;
    let whole =
        |rank: &f64| if rank.fract() == 0.0 { format!("{:.0}", rank.abs()) } else { String::new() };
    let mut mesh = chart.configure_mesh();
    mesh.disable_x_mesh().max_light_lines(0).bold_line_style(GRID).label_style(font());
    mesh.x_labels(ranks.clamp(2, 12)).x_label_formatter(&whole).y_labels(5);
    mesh.x_desc("rank").y_desc("milliseconds").draw()?;
    for (method, times) in lines {
        let points = || times.iter().enumerate().map(|(rank, &time)| (rank as f64, time));
        chart.draw_series([PathElement::new(points().collect::<Vec<_>>(), colour(*method))])?;
        if ranks <= 64 {
            chart.draw_series(points().map(|point| Circle::new(point, 4, marker(*method))))?;
        }
    }
    Ok(())
}

/// Filled for the first round of colours, and hollow for the next.
fn marker(index: usize) -> ShapeStyle {
    ShapeStyle { filled: index % 16 < 8, ..colour(index).stroke_width(2) }
}

/// A legend, and under it panels of the given heights.
fn document(
    legend: &[&str],
    heights: &[i32],
    mut panel: impl FnMut(usize, &Area) -> Result<()>,
) -> Result<Option<String>> {
    if heights.is_empty() {
        return Ok(None);
    }
    let mut places = Vec::new();
    let (mut x, mut y) = (16, LINE * 3 / 4);
    for name in legend {
        let width = name.chars().count() as i32 * (LETTER + 1) + 36;
        if x > 16 && x + width > WIDTH as i32 {
            (x, y) = (16, y + LINE);
        }
        places.push((x, y));
        x += width;
    }

    let mut svg = String::new();
    {
        let size = (WIDTH, (y + LINE + heights.iter().sum::<i32>()) as u32);
        let root = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        root.fill(&WHITE)?;
        for (index, (name, (x, y))) in legend.iter().zip(places).enumerate() {
            root.draw(&Circle::new((x, y), 5, marker(index)))?;
            text(&root, name, (x + 10, y), HPos::Left)?;
        }
        let mut rest = root.split_vertically(y + LINE).1;
        for (index, &height) in heights.iter().enumerate() {
            let area;
            (area, rest) = rest.split_vertically(height);
            panel(index, &area)?;
        }
        root.present()?;
    }
    Ok(Some(svg))
}

fn font() -> TextStyle<'static> {
    ("sans-serif", 15).into_font().color(&INK)
}

fn heading(area: &Area, words: &str) -> Result<()> {
    let bold = ("sans-serif", 18, FontStyle::Bold).into_font().color(&INK);
    Ok(area.draw_text(&legal(words), &bold, (10, 4))?)
}

fn text(area: &Area, words: &str, at: (i32, i32), anchor: HPos) -> Result<()> {
    Ok(area.draw_text(&legal(words), &font().pos(Pos::new(anchor, VPos::Center)), at)?)
}

/// The backend escapes markup, but XML has no way at all to write some characters.
fn legal(words: &str) -> String {
    words.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::super::compare::tests::row;
    use super::*;

    #[test]
    fn labels_stay_text_in_both_plots() {
        let name = "<script>&\u{1b}";
        let own = Row { rank_seconds: vec![1.0, 2.0], ..row(name, 1, "rankwire", 2.0) };
        let rows = [own, Row { rank_seconds: vec![4.0, 3.0], ..row(name, 1, name, 4.0) }];
        for svg in [ratios(&rows), rank_times(&rows)] {
            let svg = svg.unwrap().unwrap();
            assert!(svg.contains("&lt;script&gt;&amp;\u{fffd}"), "{svg}");
            assert!(!svg.contains("<script") && !svg.contains('\u{1b}'));
        }
    }
}

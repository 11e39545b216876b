//! Aligned tables for the terminal, which are Markdown too.

/// Lays out `rows`, of which the first is the heading.
pub fn render(rows: &[Vec<String>]) -> String {
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).filter_map(width).collect();
    let line = |cells: &[String]| {
        let cells = cells.iter().zip(&widths).map(|(cell, width)| format!("| {cell:width$} "));
        cells.collect::<String>() + "|\n"
    };
    let rule: Vec<String> = widths.iter().map(|&width| "-".repeat(width)).collect();
    let (heading, body) = rows.split_at(rows.len().min(1));
    heading.iter().chain([&rule]).chain(body).map(|row| line(row)).collect()
}

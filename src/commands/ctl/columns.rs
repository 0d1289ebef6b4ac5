//! Text in columns.

#[derive(Default)]
pub struct Columns {
    rows: Vec<Vec<String>>,
}

impl Columns {
    pub fn headed(headings: &[&str]) -> Self {
        let mut columns = Self::default();
        columns.row(headings);
        columns
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl ToString>) {
        self.rows.push(cells.into_iter().map(|cell| cell.to_string()).collect());
    }

    /// A column whose cells below the first row are all numbers is set to the right.
    pub fn text(&self) -> String {
        let count = self.rows.iter().map(Vec::len).max().unwrap_or(0);
        let cells = |column: usize| self.rows.iter().filter_map(move |row| row.get(column));
        let is_number = |cell: &String| cell.chars().all(|c| c.is_ascii_digit() || c == '-');
        let shape = |column| (cells(column).map(String::len).max().unwrap_or(0), cells(column).skip(1).all(is_number));
        let shapes: Vec<(usize, bool)> = (0..count).map(shape).collect();
        let line = |row: &Vec<String>| {
            let padded = row.iter().zip(&shapes).map(|(cell, &(width, right))| match right {
                true => format!("{cell:>width$}"),
                false => format!("{cell:<width$}"),
            });
            padded.collect::<Vec<_>>().join("  ").trim_end().to_owned()
        };
        self.rows.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

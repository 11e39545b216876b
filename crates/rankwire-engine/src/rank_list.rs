//! Ranks in a log line.

use std::fmt;

/// Prints ranks as `rank 3` or `ranks 0-2, 7`. Only the first few runs are printed, unless the
/// alternate form `{:#}` asks for all.
#[derive(Clone, Copy, Debug)]
pub struct RankList<'a>(pub &'a [usize]);

impl fmt::Display for RankList<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MOST_RUNS: usize = 8;
        f.write_str(match self.0 {
            [] => "no rank",
            [_] => "rank",
            _ => "ranks",
        })?;
        let mut printed = 0;
        for (index, run) in self.0.chunk_by(|a, b| a.checked_add(1) == Some(*b)).enumerate() {
            if index == MOST_RUNS && !f.alternate() {
                return write!(f, " and {} more", self.0.len() - printed);
            }
            write!(f, "{} {}", if index == 0 { "" } else { "," }, run[0])?;
            if let [_, .., last] = run {
                write!(f, "-{last}")?;
            }
            printed += run.len();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::RankList;

    #[test]
    fn runs_are_joined_and_long_lists_are_cut() {
        assert_eq!(RankList(&[3]).to_string(), "rank 3");
        assert_eq!(RankList(&[0, 1, 2, 7, 5, 6]).to_string(), "ranks 0-2, 7, 5-6");
        let even: Vec<usize> = (0..1000).step_by(2).collect();
        assert_eq!(RankList(&even).to_string(), "ranks 0, 2, 4, 6, 8, 10, 12, 14 and 492 more");
        assert!(format!("{:#}", RankList(&even)).ends_with("996, 998"));
    }
}

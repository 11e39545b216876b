//! Reductions of one number, and exact sums.

use rankwire_engine::{Error, ExactSum, Float, Number, Op, Operation, Real, Reduction};

use crate::group::Group;

impl Group {
    /// The sum of all members' `value`s, as [`all_reduce`](Self::all_reduce) gives it. Collective.
    ///
    /// ```no_run
    /// # fn step(world: &rankwire_group::Group, r: &[f64], dt: f64) -> anyhow::Result<()> {
    /// let residual = world.sum(r.iter().map(|r| r * r).sum::<f64>())?.sqrt();
    /// let (dt, limiting_rank) = world.min_with_rank(dt)?;
    /// # Ok(()) }
    /// ```
    #[inline]
    pub fn sum<T: Number>(&self, value: T) -> Result<T, Error> {
        self.reduce_one("sum", value, Op::Sum)
    }

    /// The smallest of all members' `value`s, or NaN if one is. Collective.
    ///
    /// # Errors
    ///
    /// For a complex number.
    #[inline]
    pub fn min<T: Number>(&self, value: T) -> Result<T, Error> {
        self.reduce_one("min", value, Op::Min)
    }

    /// The largest of all members' `value`s, or NaN if one is. Collective.
    ///
    /// # Errors
    ///
    /// For a complex number.
    #[inline]
    pub fn max<T: Number>(&self, value: T) -> Result<T, Error> {
        self.reduce_one("max", value, Op::Max)
    }

    /// [`min`](Self::min), and the lowest rank that has it. Collective.
    pub fn min_with_rank<T: Real>(&self, value: T) -> Result<(T, usize), Error> {
        Operation::begin(self, "min_with_rank")?.locate(value, Op::Min)
    }

    /// [`max`](Self::max), and the lowest rank that has it. Collective.
    pub fn max_with_rank<T: Real>(&self, value: T) -> Result<(T, usize), Error> {
        Operation::begin(self, "max_with_rank")?.locate(value, Op::Max)
    }

    /// The correctly rounded sum of all members' `terms`. Collective.
    ///
    /// It has the same bits on any number of ranks, however the terms are split and ordered. See
    /// [`ExactSum::value`] for infinities and NaN.
    ///
    /// ```no_run
    /// # fn dot(world: &rankwire_group::Group, x: &[f64], y: &[f64]) -> anyhow::Result<()> {
    /// let dot = world.sum_exact(x.iter().zip(y).map(|(x, y)| x * y))?;
    /// # Ok(()) }
    /// ```
    pub fn sum_exact<T: Float>(&self, terms: impl IntoIterator<Item = T>) -> Result<T, Error> {
        let mut sums = [ExactSum::from_iter(terms)];
        Operation::begin(self, "sum_exact")?.merge_exact(&mut sums)?;
        Ok(sums[0].value())
    }

    /// Merges all members' `sums`, item by item, on every member, in one call. Collective.
    ///
    /// ```no_run
    /// # fn norms(world: &rankwire_group::Group, x: &[f64]) -> anyhow::Result<()> {
    /// use rankwire_group::ExactSum;
    ///
    /// let mut sums: [ExactSum; 2] = [x.iter().copied().sum(), x.iter().map(|x| x * x).sum()];
    /// world.all_reduce_exact(&mut sums)?;
    /// let [total, squares] = sums.map(|sum| sum.value());
    /// # Ok(()) }
    /// ```
    pub fn all_reduce_exact<T: Float>(&self, sums: &mut [ExactSum<T>]) -> Result<(), Error> {
        Operation::begin(self, "all_reduce_exact")?.merge_exact(sums)
    }

    #[inline(always)]
    fn reduce_one<T: Number>(&self, name: &'static str, value: T, op: Op) -> Result<T, Error> {
        let mut data = [value];
        Operation::begin(self, name)?.reduce(Reduction::ToAll, &mut data, op).map(|()| data[0])
    }
}

//! One type for the errors of all crates.

macro_rules! any_of {
    ($($(#[$condition:meta])* $variant:ident($module:ident)),* $(,)?) => {
        /// The error of any rankwire crate. It prints as that error does.
        #[derive(Debug, thiserror::Error)]
        #[non_exhaustive]
        pub enum Error {$(
            #[doc = concat!("From [`", stringify!($module), "`](mod@crate::", stringify!($module), ").")]
            $(#[$condition])*
            #[error(transparent)]
            $variant(#[from] crate::$module::Error),
        )*}
    };
}

any_of! {
    Checkpoint(checkpoint),
    Codec(codec),
    Datatype(datatype),
    Dispatch(dispatch),
    File(file),
    Format(format),
    Group(group),
    Layout(layout),
    Report(report),
    Sieve(sieve),
    #[cfg(feature = "hdf5")]
    Hdf5(hdf5),
}

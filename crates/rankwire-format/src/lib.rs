//! The bytes of rankwire messages: product metadata and message heads.

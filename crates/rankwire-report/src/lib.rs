//! Per-rank timings gathered into tables, CSV and JSON.

//! Hearing the library's `tracing` events. The dispatcher's tests use this too.

use std::fmt::{Debug, Write};
use std::sync::mpsc::{Sender, channel};

use anyhow::Result;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber, field::Field};

/// The fields of each event that `work` emits, as one line. `on_event` runs within the subscriber.
pub fn events(on_event: fn(), work: impl FnOnce() -> Result<()>) -> Result<Vec<String>> {
    let (sender, lines) = channel();
    tracing::subscriber::with_default(Lines(sender, on_event), work)?;
    Ok(lines.try_iter().collect())
}

/// It sends each event as a line, and then calls the function.
pub struct Lines(pub Sender<String>, pub fn());

impl Subscriber for Lines {
    fn event(&self, event: &Event<'_>) {
        let mut line = String::new();
        event.record(&mut |field: &Field, value: &dyn Debug| {
            write!(line, "{field}={value:?} ").unwrap()
        });
        self.0.send(line.trim_end().replace('"', "")).unwrap();
        self.1();
    }
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "rankwire"
    }
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}

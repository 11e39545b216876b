//! Switches, and the limits of small collectives, from the environment.

use crate::error::ErrorKind;
use crate::progress::stall::read_variable;

fn read_switch(variable: &str) -> Result<Option<bool>, ErrorKind> {
    read_variable(variable, "1 or 0", |text| match text {
        "1" | "true" | "on" | "yes" => Some(true),
        "0" | "false" | "off" | "no" => Some(false),
        _ => None,
    })
}

/// The value of a switch that is off unless it is set.
pub(crate) fn is_on(variable: &str) -> Result<bool, ErrorKind> {
    Ok(read_switch(variable)? == Some(true))
}

/// What a process asks for. The members of a group take the smallest value of each.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) shared_memory: bool,
    /// For how many groups at once this process has slots.
    pub(crate) shared_groups: usize,
    /// The most bytes that travel with an agreement.
    pub(crate) fused_bytes: usize,
    /// How many ranks of a host combine their records in one step.
    pub(crate) fan_in: usize,
}

impl Settings {
    pub(crate) const DEFAULT: Self =
        Self { shared_memory: true, shared_groups: 32, fused_bytes: 4096, fan_in: 8 };

    pub(crate) fn from_environment() -> Result<Self, ErrorKind> {
        let number = |variable: &str, least: usize, most: usize, default: usize| {
            let expected = format!("a whole number from {least} to {most}");
            let parse = |text: &str| text.parse().ok().filter(|n| (least..=most).contains(n));
            read_variable(variable, &expected, parse).map(|value| value.unwrap_or(default))
        };
        let Self { shared_memory, shared_groups, fused_bytes, fan_in } = Self::DEFAULT;
        Ok(Self {
            shared_memory: read_switch("RANKWIRE_SHARED_MEMORY")?.unwrap_or(shared_memory),
            shared_groups: number("RANKWIRE_SHARED_GROUPS", 0, 255, shared_groups)?,
            fused_bytes: number("RANKWIRE_FUSED_BYTES", 64, 1 << 20, fused_bytes)?,
            fan_in: number("RANKWIRE_FAN_IN", 2, 1024, fan_in)?,
        })
    }
}

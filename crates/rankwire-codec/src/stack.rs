//! Where the stack stands, so that decoding can stop before it overflows.

/// The stack pointer itself, since AddressSanitizer keeps locals elsewhere.
#[cfg(all(target_arch = "x86_64", not(miri)))]
#[inline(always)]
pub(crate) fn position() -> usize {
    let pointer: usize;
    // SAFETY: this only copies a register.
    unsafe {
        std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags));
    }
    pointer
}

/// The address of a local. Miri has no stack.
#[cfg(not(all(target_arch = "x86_64", not(miri))))]
#[inline(always)]
pub(crate) fn position() -> usize {
    let local = 0_u8;
    if cfg!(miri) { 0 } else { (&raw const local).addr() }
}
